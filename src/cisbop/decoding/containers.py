"""Loading AVIF, HEIF and JPEG XL, whose files are rows of boxes."""

import io

from PIL import Image

from cisbop.decoding.boxes import boxes
from cisbop.decoding.jpeg import load_jpeg
from cisbop.decoding.loader import CUT_OFF, Loaded, Need, Size, check_size, load_reduced
from cisbop.decoding.metadata import read_metadata
from cisbop.errors import PictureError, import_extra

# ISO/IEC 18181-1: the widths of a size field, and the aspect ratios that stand in for a width.
_JXL_SIZE_BITS = (9, 13, 18, 30)
_JXL_RATIOS = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)
_MANY_ZEROS = bytes(1 << 16)  # More than the padding at the end of any EXIF.


def load_avif(data: bytes, need: Need) -> Loaded:
    """The primary picture, or the first frame."""
    _check_whole(data)
    return load_reduced(Image.open(io.BytesIO(data), formats=["AVIF"]), need)


def load_heif(data: bytes, need: Need) -> Loaded:
    """The primary picture, through its thumbnail where that is large enough."""
    from pillow_heif import HeifImageFile

    _check_whole(data)
    # Not through Image.open, which would mean registering the plugin for the whole program.
    return load_reduced(HeifImageFile(io.BytesIO(data)), need)  # type: ignore[no-untyped-call]


def load_jxl(data: bytes, need: Need) -> Loaded:
    """The first frame. A repacked JPEG is unpacked, and so gives just what the JPEG gave."""
    check_size(_jxl_size(data))
    decoder = import_extra("pillow_jxl", extra="jxl").Decoder(num_threads=1)
    is_jpeg, header, pixels, profile, blocks = decoder(data)
    if is_jpeg:
        return load_jpeg(bytes(pixels), need)
    mode = header.mode.replace("F;16", "F")  # Half floats arrive widened.
    image = Image.frombytes(mode, (header.width, header.height), pixels)
    image.info["icc_profile"] = bytes(profile)
    for box in blocks:
        if box.box_type == b"Exif":
            # The standard puts an offset first, which the plugin's own encoder leaves out.
            image.info["exif"] = bytes(box.data).removeprefix(bytes(4))
    # The decoder has turned the pixels already, whatever EXIF says.
    return Loaded(image, image.size, read_metadata(image)._replace(turn=None))


def _check_whole(data: bytes) -> None:
    """A cut-off file's thumbnail may well decode, and so may an unfinished download's zeros."""
    for kind, start, end in boxes(data):
        if kind == b"mdat" and (end > len(data) or data.endswith(_MANY_ZEROS, start, end)):
            raise PictureError(CUT_OFF)


def _jxl_size(data: bytes) -> Size:
    """Read from the header, as the plugin tells the size only after decoding every pixel."""
    start = 0
    if not data.startswith(b"\xff\x0a"):
        offsets = {b"jxlc": 0, b"jxlp": 4}
        start = next((at + offsets[kind] for kind, at, _ in boxes(data) if kind in offsets), 0)
    bits = int.from_bytes(data[start + 2 : start + 12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    small = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if small else take(_JXL_SIZE_BITS[take(2)]) + 1

    height, ratio = side(), take(3)
    return int(height * _JXL_RATIOS[ratio - 1]) if ratio else side(), height
