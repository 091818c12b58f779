"""Loading the formats that Pillow reads with little or no help."""

import io
import re
import struct

from PIL import Image

from cisbop.decoding.loader import CUT_OFF, Loaded, Need, check_memory, check_size, load_reduced
from cisbop.decoding.metadata import ExifHints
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
