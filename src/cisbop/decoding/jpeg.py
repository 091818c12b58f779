"""Loading JPEG files, and telling a whole one from one that was cut off."""

import io

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.decoding.loader import CUT_OFF, Loaded, Need, load_reduced
from cisbop.errors import PictureError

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
