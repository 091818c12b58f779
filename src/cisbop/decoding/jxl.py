"""Loading JPEG XL files, through pillow-jxl-plugin's decoder."""

from PIL import Image

from cisbop.decoding.common_formats import load_jpeg
from cisbop.decoding.formats import boxes
from cisbop.decoding.loader import Loaded, Need, Size, check_memory, check_size, read_metadata
from cisbop.errors import PictureError, import_extra

_RATIOS = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)  # These may stand in for the width.
_HEADER_BYTES = 2048


def load_jxl(data: bytes, need: Need) -> Loaded:
    """The first frame. A repacked JPEG is unpacked, and so gives just what the JPEG gave."""
    header = _Header(data)
    check_size(header.size)
    decoder = import_extra("pillow_jxl", extra="jxl").Decoder(num_threads=1)
    check_memory(header.size)  # Where it runs out, this decoder ends the process.
    is_jpeg, found, pixels, profile, blocks = decoder(data)
    if is_jpeg:
        return load_jpeg(bytes(pixels), need)
    if bytes(profile[16:20]) == b"CMYK":
        raise PictureError("the decoder of JPEG XL leaves out CMYK's black: save the file as RGB")
    mode = found.mode.replace("F;16", "F")  # Half floats arrive widened.
    mode = mode.replace("A", "a") if header.is_premultiplied else mode
    image = Image.frombytes(mode, (found.width, found.height), pixels)
    image.info["icc_profile"] = bytes(profile)
    for block in blocks:
        if block.box_type == b"Exif":
            # The standard puts an offset first, which the plugin's own encoder leaves out.
            image.info["exif"] = bytes(block.data).removeprefix(bytes(4))
    # The decoder has turned the pixels already, whatever EXIF says.
    return Loaded(image, image.size, read_metadata(image)._replace(turn=None))


class _Header:
    """Two facts from the start of the codestream (ISO/IEC 18181-1, annex D).

    The decoder tells the size only after decoding every pixel, and the kind of alpha never.
    """

    def __init__(self, data: bytes) -> None:
        start = 0
        if not data.startswith(b"\xff\x0a"):
            offsets = {b"jxlc": 0, b"jxlp": 4}
            start = next((at + offsets[kind] for kind, at, _ in boxes(data) if kind in offsets), 0)
        self._bits = int.from_bytes(data[start + 2 : start + _HEADER_BYTES], "little")
        self.size = self._size()
        self.is_premultiplied = not self._take(1) and self._has_premultiplied_alpha()

    def _take(self, count: int) -> int:
        self._bits, value = divmod(self._bits, 1 << count)
        return value

    def _field(self, *widths: int) -> int:
        """A field whose first two bits choose its width."""
        return self._take(widths[self._take(2)])

    def _size(self) -> Size:
        is_small = self._take(1)

        def side() -> int:
            return 8 * (self._take(5) + 1) if is_small else self._field(9, 13, 18, 30) + 1

        height, ratio = side(), self._take(3)
        return int(height * _RATIOS[ratio - 1]) if ratio else side(), height

    def _has_premultiplied_alpha(self) -> bool:
        if self._take(1):
            self._skip_optional_fields()
        self._skip_bit_depth()
        self._take(1)
        extra_channels = self._take(2)
        self._take((0, 0, 4, 12)[extra_channels])
        # No extra channel, or the first is straight alpha by default, or it is no alpha at all.
        if not extra_channels or self._take(1) or self._take(2):
            return False
        self._skip_bit_depth()
        self._field(0, 0, 0, 3)
        name_form = self._take(2)
        self._take(8 * ((0, 0, 16, 48)[name_form] + self._take((0, 4, 5, 10)[name_form])))
        return bool(self._take(1))

    def _skip_bit_depth(self) -> None:
        is_float = self._take(1)
        self._field(0, 0, 0, 6)
        self._take(4 * is_float)

    def _skip_optional_fields(self) -> None:
        """The orientation, and any size to show it at, preview's size and animation's speed."""
        self._take(3)
        if self._take(1):
            self._size()
        if self._take(1):
            widths = (0, 0, 5, 9) if self._take(1) else (6, 8, 10, 12)
            self._field(*widths)
            if not self._take(3):
                self._field(*widths)
        if self._take(1):
            for widths in ((0, 0, 10, 30), (0, 0, 8, 10), (0, 3, 16, 32)):
                self._field(*widths)
            self._take(1)
