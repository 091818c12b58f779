"""Loading RAW, TIFF, Photoshop and JPEG XL files, which need more than Pillow."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from PIL.ExifTags import Base

from cisbop.arrays import Floats
from cisbop.decoding.common_formats import load_jpeg, load_with_pillow
from cisbop.decoding.formats import boxes, first_page_tags, is_raw_tiff
from cisbop.decoding.loader import (
    CUT_OFF,
    ExifHints,
    Loaded,
    Need,
    Size,
    check_memory,
    check_size,
    from_exif,
    ignoring_damage,
    load_reduced,
    read_metadata,
)
from cisbop.errors import PictureError, import_extra

if TYPE_CHECKING:
    from rawpy import RawPy

# LibRaw's `flip`.
_TURNS = {
    1: Image.Transpose.FLIP_LEFT_RIGHT,
    2: Image.Transpose.FLIP_TOP_BOTTOM,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.TRANSPOSE,
    5: Image.Transpose.ROTATE_90,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
}


def load_raw(data: bytes, need: Need) -> Loaded:
    """The camera's own preview where that is large enough, or else the developed sensor data."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except rawpy.LibRawUnsufficientMemoryError as error:
            raise MemoryError from error
        except rawpy.LibRawError as error:
            raise PictureError("the RAW file is damaged, or from an unknown camera") from error
        sizes = raw.sizes
        size, turn = (sizes.width, sizes.height), _TURNS.get(sizes.flip)
        check_size(size)
        side = min(need(size), *size)
        preview = _preview(raw, side)
        if preview is None or min(preview.size) < side:
            return Loaded(_develop(raw, min(size) // 2 >= side), size, ExifHints(turn))
    if sizes.flip >= 4 and (preview.width > preview.height) != (sizes.width > sizes.height):
        size, turn = size[::-1], None  # This preview was stored upright.
    return Loaded(preview, size, ExifHints(turn))


def _preview(raw: "RawPy", side: int) -> Image.Image | None:
    import rawpy

    try:
        stored = raw.extract_thumb().data
        if isinstance(stored, bytes):
            return load_jpeg(stored, lambda _: side).image
        return _from_array(stored)
    except rawpy.LibRawUnsufficientMemoryError as error:
        raise MemoryError from error
    except (rawpy.LibRawError, PictureError, OSError, SyntaxError):
        return None


def _develop(raw: "RawPy", halve: bool) -> Image.Image:
    """With the camera's white balance, and not turned."""
    return _from_array(raw.postprocess(half_size=halve, use_camera_wb=True, user_flip=0))


def _from_array(pixels: "NDArray[np.generic]") -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


_FLOAT, _PLANAR, _WHITE_IS_ZERO = 3, 2, 0
_TIFF_MODES = {_WHITE_IS_ZERO: "L", 1: "L", 2: "RGB", 5: "CMYK", 8: "LAB"}
_PREMULTIPLIED, _ALPHA = 1, 2  # Any other extra sample is a selection, a spot colour or infrared.


def load_tiff(data: bytes, need: Need) -> Loaded:
    """The first page, unless that is only the thumbnail of a RAW file."""
    from PIL.TiffImagePlugin import TiffImageFile

    if is_raw_tiff(data):
        return load_raw(data, need)
    tags = first_page_tags(data)
    mode = _TIFF_MODES.get(tags.get(Base.PhotometricInterpretation, -1))
    extras = np.atleast_1d(tags.get(Base.ExtraSamples, ())).tolist()
    is_float = _FLOAT in np.atleast_1d(tags.get(Base.SampleFormat, 1))
    is_rgba = mode == "RGB" and extras in ([_PREMULTIPLIED], [_ALPHA])
    if mode and ((extras and not is_rgba) or (is_float and mode == "RGB")):
        return _load_channels(data, tags, mode, extras)
    image = TiffImageFile(io.BytesIO(data))
    check_size(image.size)
    if image.use_load_libtiff:
        _check_whole(data, tags)
    return load_reduced(image, need)


def _check_whole(data: bytes, tags: Image.Exif) -> None:
    """libtiff would find this out too, but writes to standard error when it does."""
    starts = tags.get(Base.StripOffsets) or tags.get(Base.TileOffsets, ())
    lengths = tags.get(Base.StripByteCounts) or tags.get(Base.TileByteCounts, ())
    ends = map(sum, zip(np.atleast_1d(starts), np.atleast_1d(lengths), strict=False))
    if max(ends, default=0) > len(data):
        raise PictureError(CUT_OFF)


def _load_channels(data: bytes, tags: Image.Exif, mode: str, extras: list[int]) -> Loaded:
    """Pillow has no mode for most of these."""
    from tifffile import imread

    check_size((tags[Base.ImageWidth], tags[Base.ImageLength]))
    _check_whole(data, tags)
    samples, profile = (
        imread(io.BytesIO(data), key=0, maxworkers=1),
        tags.get(Base.InterColorProfile),
    )
    if tags.get(Base.PlanarConfiguration) == _PLANAR:
        samples = np.moveaxis(samples, 0, -1)
    is_float, bits = samples.dtype.kind == "f", np.max(tags.get(Base.BitsPerSample, 1))
    if bits % 8:  # Such as 12, which come in 16.
        samples = samples / np.float32(2**bits - 1)
    colours = samples[..., : len(mode)]
    opacity = [
        (kind, samples[..., at])
        for at, kind in enumerate(extras, len(mode))
        if kind in (_PREMULTIPLIED, _ALPHA)
    ]
    if is_float:
        colours = np.nan_to_num(colours.astype(np.float32), copy=False, posinf=0, neginf=0)
    if opacity and opacity[0][0] == _PREMULTIPLIED:
        colours = np.divide(colours, np.fmax(opacity[0][1], 1e-6)[..., None], dtype=np.float32)
    if is_float:
        colours, profile = _in_srgb(colours, profile), None
    if mode == "LAB":  # TIFF's a and b have signs, where Pillow's have an offset.
        colours[..., 1:] ^= 1 << (8 * colours.itemsize - 1)
    channels = [*np.moveaxis(colours, -1, 0), *(alpha for _, alpha in opacity[:1])]
    is_inverted = tags[Base.PhotometricInterpretation] == _WHITE_IS_ZERO
    image = _image_of_channels(mode, channels, is_inverted=is_inverted)
    image.info["icc_profile"] = profile
    metadata = from_exif(lambda: tags)
    return Loaded(
        image, image.size, metadata._replace(adobe_rgb=metadata.adobe_rgb and not is_float)
    )


def _in_srgb(colours: Floats, profile: bytes | None) -> Floats:
    """The profile is applied to the floats, since linear light needs more than 8 bits."""
    from imagecodecs import CMS, cms_profile, cms_transform

    if profile:
        with ignoring_damage():
            return cms_transform(
                np.ascontiguousarray(colours),
                profile,
                cms_profile("srgb"),
                colorspace="rgb",
                outcolorspace="rgb",
                intent=CMS.INTENT.RELATIVE_COLORIMETRIC,
            )
    return colours / max(1.0, float(colours.max()))


_PSD_MODES = {1: "L", 3: "RGB", 4: "CMYK", 8: "L", 9: "LAB"}  # A duotone is stored as grey.
_SAMPLES = {8: "u1", 16: ">u2", 32: ">f4"}
_ICC_PROFILE = 1039
_MERGED_TRANSPARENCY = (b"Mtrn", b"Mt16", b"Mt32")


def load_psd(data: bytes, need: Need) -> Loaded:
    """Pillow is quicker, but reads only 8 bits and takes any fourth channel for transparency."""
    from psd_tools.psd import PSD
    from psd_tools.psd.header import FileHeader

    header = FileHeader.read(io.BytesIO(data))
    mode = _PSD_MODES.get(header.color_mode)
    if not mode or (header.depth, header.channels) == (8, len(mode)):
        return load_with_pillow("PSD", data, need)
    check_size((header.width, header.height))
    psd = PSD.read(io.BytesIO(data))
    planes, shape = psd.image_data.get_data(header), (header.height, header.width)
    kept = cast("list[bytes]", planes)[: len(mode) + _has_transparency(psd)]
    channels = [np.frombuffer(each, _SAMPLES[header.depth]).reshape(shape) for each in kept]
    profile = psd.image_resources.get_data(_ICC_PROFILE)
    if header.depth == 32:  # Linear light, for which 8 bits would be too few.
        channels[: len(mode)] = [each.clip(0) ** (1 / 2.2) for each in channels[: len(mode)]]
        profile = None
    # Photoshop stores how little ink there is.
    image = _image_of_channels(mode, channels, is_inverted=mode == "CMYK")
    image.info["icc_profile"] = profile
    return Loaded(image, image.size, ExifHints())


def _has_transparency(psd: Any) -> bool:
    """Otherwise the first channel after the colours is a saved selection, like any later one."""
    section = psd.layer_and_mask_information
    is_marked = any(key in (section.tagged_blocks or ()) for key in _MERGED_TRANSPARENCY)
    return is_marked or (section.layer_info is not None and section.layer_info.layer_count < 0)


def _image_of_channels(
    mode: str, channels: Sequence[NDArray[Any]], *, is_inverted: bool = False
) -> Image.Image:
    """From the colours of `mode`, and perhaps the opacity, which only grey and RGB keep."""
    bands = [Image.fromarray(_eight_bits(channel)) for channel in channels]
    image = Image.merge(mode, bands[: len(mode)])
    image = ImageChops.invert(image) if is_inverted else image
    if len(bands) > len(mode) and mode in ("L", "RGB"):
        image.putalpha(bands[len(mode)])
    return image


def _eight_bits(channel: NDArray[Any]) -> NDArray[np.uint8]:
    if channel.dtype.kind == "f":
        return np.asarray(np.rint(np.nan_to_num(channel).clip(0, 1) * 255), np.uint8)
    return np.asarray(channel >> 8 * (channel.itemsize - 1), np.uint8)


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
