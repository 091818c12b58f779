"""Loading the formats that Pillow reads, and telling a whole file from one that was cut off."""

import io
import re
import struct

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.decoding.formats import boxes
from cisbop.decoding.loader import (
    CUT_OFF,
    ExifHints,
    Loaded,
    Need,
    check_memory,
    check_size,
    ignoring_damage,
    load_reduced,
)
from cisbop.errors import PictureError

_BMP_BIT_FIELDS = 3
_LARGEST_WEBP = (16_383, 16_383)


def load_with_pillow(kind: str, data: bytes, need: Need) -> Loaded:
    """The first frame, by the one plugin that is named."""
    return load_reduced(Image.open(io.BytesIO(data), formats=[kind]), need)


def load_png(data: bytes, need: Need) -> Loaded:
    loaded = load_with_pillow("PNG", data, need)
    if codes := png_colour_codes(data):
        names = ("color_primaries", "transfer_characteristics")
        loaded.image.info["nclx_profile"] = dict(zip(names, codes, strict=True))
    return loaded


def png_colour_codes(data: bytes) -> bytes:
    """Pillow passes over the chunk `cICP`, by which a PNG says that it is HDR or wide in gamut."""
    codes = re.search(rb"\0\0\0\x04cICP(..)", data[: data.find(b"IDAT")], re.DOTALL)
    return codes[1] if codes else b""


def load_webp(data: bytes, need: Need) -> Loaded:
    """libwebp fails in the same way on a cut-off file, a damaged one and too little memory."""
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise PictureError(CUT_OFF)
    try:
        image = Image.open(io.BytesIO(data), formats=["WEBP"])
    except OSError:
        check_memory(_LARGEST_WEBP)
        raise
    return load_reduced(image, need)


def load_bmp(data: bytes, need: Need) -> Loaded:
    """Pillow knows only the common ways to lay out a pixel's bits; imagecodecs knows all."""
    try:
        return load_with_pillow("BMP", data, need)
    except OSError:
        start, _, width, height, _, bits, compression = struct.unpack_from("<IIiiHHI", data, 10)
        if compression != _BMP_BIT_FIELDS:
            raise
    from imagecodecs import bmp_decode

    check_size((width, abs(height)))
    if start + (width * bits + 31) // 32 * 4 * abs(height) > len(data):
        raise PictureError(CUT_OFF)
    image = Image.fromarray(bmp_decode(data))
    return Loaded(image, image.size, ExifHints())


_END_MARKER = b"\xff\xd9"
_PADDING = (128, (128, 128, 128), (127, 127, 127, 127))  # In grey, RGB and CMYK.
_NOISE = bytes(range(1, 255))


def load_jpeg(data: bytes, need: Need) -> Loaded:
    """The first picture in `data`. One that lacks only its end marker counts as whole."""
    image = _open(data)
    try:
        loaded = load_reduced(image, need)
    except OSError:
        # A progressive file has pixels everywhere long before it is complete.
        if image.info.get("progressive"):
            raise
        return _load_if_whole(data, need)
    return _load_if_whole(data, need) if _may_be_padded(data, image) else loaded


def _open(data: bytes) -> JpegImageFile:
    image = JpegImageFile(io.BytesIO(data))
    image.decodermaxblock = len(data)  # One call of the decoder, on bytes that are not copied.
    return image


def _may_be_padded(data: bytes, image: Image.Image) -> bool:
    """libjpeg complains of neither of the two ways in which a cut-off file gets an ending.

    After a recovery tool's end marker it paints mid-grey, and from a download's zeros, stripes.
    """
    if data.endswith(_END_MARKER):
        return image.getpixel((-1, -1)) in _PADDING
    return data.endswith(bytes(64)) and not data.rstrip(b"\0").endswith(_END_MARKER)


def _load_if_whole(data: bytes, need: Need) -> Loaded:
    """If noise after the last byte changes any pixel, the decoder was still short of data."""
    body = data.rstrip(b"\0").removesuffix(_END_MARKER)
    if body.endswith(b"\xff"):
        body += b"\0"  # This zero was data: it keeps the byte before it from starting a marker.
    plain, noisy = (load_reduced(_open(body + end + _END_MARKER), need) for end in (b"", _NOISE))
    if plain.image.tobytes() != noisy.image.tobytes():
        raise PictureError(CUT_OFF)
    return plain


_MANY_ZEROS = bytes(1 << 16)  # More than the padding at the end of any EXIF.


def load_heif(data: bytes, need: Need) -> Loaded:
    """The primary picture, through its thumbnail where that is large enough."""
    from pillow_heif import HeifImageFile

    _check_whole(data)
    # Not through Image.open, which would mean registering the plugin for the whole program.
    return load_reduced(HeifImageFile(io.BytesIO(data)), need)  # type: ignore[no-untyped-call]


def load_avif(data: bytes, need: Need) -> Loaded:
    """The primary picture, or the first frame.

    Pillow decodes it, but reports neither its crop nor its colour space. libheif has no decoder
    for it, but reads both. It refuses some animations, which then go without.
    """
    from pillow_heif import open_heif

    _check_whole(data)
    image, _, metadata = load_reduced(Image.open(io.BytesIO(data), formats=["AVIF"]), need)
    with ignoring_damage():
        file = open_heif(data)
        primary = file[file.primary_index]
        image.info["nclx_profile"] = primary.info.get("nclx_profile")
        for kind, *numbers in primary._c_image.transformations:
            if kind == "clap":
                left, top, right, bottom = (max(border, 0) for border in numbers[:4])
                image = image.crop((left, top, image.width - right, image.height - bottom))
    return Loaded(image, image.size, metadata)


def _check_whole(data: bytes) -> None:
    """A cut-off file's thumbnail may well decode, and so may an unfinished download's zeros."""
    for kind, start, end in boxes(data):
        if kind == b"mdat" and (end > len(data) or data.endswith(_MANY_ZEROS, start, end)):
            raise PictureError(CUT_OFF)
