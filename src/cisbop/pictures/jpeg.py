"""Loading JPEG files, and telling a whole one from one that was cut off."""

import io

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.errors import PictureError
from cisbop.pictures.loaded import CUT_OFF, Loaded, Need, load_reduced

_END_MARKER = b"\xff\xd9"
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
        # An interrupted download may be filled up with zeros, which would decode as stripes.
        return _load_if_whole(data.rstrip(b"\0"), need)
    if _ends_in_padding(image) and data.endswith(_END_MARKER):
        return _load_if_whole(data.removesuffix(_END_MARKER), need)
    return loaded


def _open(data: bytes) -> JpegImageFile:
    image = JpegImageFile(io.BytesIO(data))
    image.decodermaxblock = len(data)  # One call of the decoder, on bytes that are not copied.
    return image


def _ends_in_padding(image: Image.Image) -> bool:
    """libjpeg paints mid-grey, without complaint, whatever an early end marker left out."""
    return image.getpixel((-1, -1)) in (128, (128, 128, 128))


def _load_if_whole(body: bytes, need: Need) -> Loaded:
    """If noise after the last byte changes any pixel, the decoder was still short of data."""
    plain, noisy = (load_reduced(_open(body + end + _END_MARKER), need) for end in (b"", _NOISE))
    if plain.image.tobytes() != noisy.image.tobytes():
        raise PictureError(CUT_OFF)
    return plain
