"""From a file's bytes to an upright sRGB picture."""

import io
import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from PIL import Image

from cisbop import limits
from cisbop.decoding.common_formats import (
    load_avif,
    load_bmp,
    load_heif,
    load_jpeg,
    load_png,
    load_webp,
    load_with_pillow,
)
from cisbop.decoding.formats import HEAD_BYTES, format_of
from cisbop.decoding.loader import CUT_OFF, Loaded, Need, check_size, pillow_settings, read_metadata
from cisbop.decoding.other_formats import load_jxl, load_psd, load_raw, load_tiff
from cisbop.decoding.srgb import flattened, to_srgb
from cisbop.errors import CisbopError, LimitError, PictureError

ENOUGH_PIXELS = 240
"""The short side that is enough for any cue."""

# The other allowed formats need nothing but Pillow's own plugin.
_LOADERS: dict[str, Callable[[bytes, Need], Loaded]] = {
    "AVIF": load_avif,
    "BMP": load_bmp,
    "HEIF": load_heif,
    "JPEG": load_jpeg,
    "JXL": load_jxl,
    "PNG": load_png,
    "PSD": load_psd,
    "RAW": load_raw,
    "TIFF": load_tiff,
    "WEBP": load_webp,
}
_OUT_OF_MEMORY = re.compile("MemoryError|out of memory|bad_alloc", re.IGNORECASE)
_SIDEWAYS = {
    Image.Transpose.ROTATE_90,
    Image.Transpose.ROTATE_270,
    Image.Transpose.TRANSPOSE,
    Image.Transpose.TRANSVERSE,
}

# These log what they also raise. Without a handler, Python would print it, with no file's name.
for _reader in ("PIL.TiffImagePlugin", "psd_tools", "tifffile"):
    logging.getLogger(_reader).addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    """A picture as it is meant to be seen, and its full size.

    `image` is in mode RGB: upright, sRGB, opaque and without metadata. It may be smaller than
    `width` and `height`, which are those of the full upright picture.
    """

    image: Image.Image
    width: int
    height: int


def decode(data: bytes, at_least: int = ENOUGH_PIXELS, *, keep_alpha: bool = False) -> Decoded:
    """Decode at the smallest size on offer whose short side is `at_least` pixels or more.

    With `keep_alpha`, a picture that has transparency comes in mode RGBA.
    Raises `PictureError` with the reason, `LimitError`, or `MissingExtraError`.
    """
    return _decode(data, lambda _: at_least, keep_alpha)


def decode_to_span(data: bytes, long_side: int) -> Decoded:
    """As `decode`, but it is the long side that has to reach `long_side`."""
    return _decode(data, lambda size: math.ceil(long_side * min(size) / max(size)))


def from_image(image: Image.Image, *, keep_alpha: bool = False) -> Decoded:
    """Take a user's picture through the same steps as a file, and leave it as it is."""
    with decoding("picture"):
        if data := unread_file(image):
            return decode(data, keep_alpha=keep_alpha)
        check_size(image.size)
        pixels = image.copy()
        return _finish(Loaded(pixels, pixels.size, read_metadata(image)), keep_alpha)


def _decode(data: bytes, need: Need, keep_alpha: bool = False) -> Decoded:
    limits.check(len(data), limits.FILE_BYTES, "bytes")
    name = format_of(data)
    if name is None:
        raise PictureError("not a picture in a supported format" if data else "the file is empty")
    with decoding(f"{name} file"):
        load = _LOADERS.get(name, partial(load_with_pillow, name))
        return _finish(load(data, need), keep_alpha)


def _finish(loaded: Loaded, keep_alpha: bool) -> Decoded:
    image, (width, height), metadata = loaded
    if not width or not height:
        raise PictureError("the picture has no pixels")
    image, alpha = to_srgb(image, metadata.adobe_rgb)
    if alpha is not None and keep_alpha:
        image.putalpha(alpha)
    elif alpha is not None:
        image = flattened(image, alpha)
    if metadata.turn is not None:
        image = image.transpose(metadata.turn)
    if metadata.turn in _SIDEWAYS:
        width, height = height, width
    # A bare image on the same pixels: an opened file would keep its bytes, tags and other frames.
    image = image._new(image.im)
    image.info = {}
    return Decoded(image, width, height)


def unread_file(image: Image.Image) -> bytes | None:
    """The file behind an image that is opened but not loaded, and so cannot have been edited."""
    file = getattr(image, "fp", None)
    if file is None or image._im is not None or image.tell() != 0:
        return None
    position = file.tell()
    try:
        file.seek(0)
        if format_of(file.read(HEAD_BYTES)) is None:
            return None
        limits.check(file.seek(0, io.SEEK_END), limits.FILE_BYTES, "bytes")
        file.seek(0)
        return bytes(file.read())
    finally:
        file.seek(position)


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Decoders raise nearly every kind of exception on a bad file; callers see only ours."""
    try:
        with pillow_settings:
            yield
    except CisbopError:
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(f"the picture is past the limit of {limits.PIXELS:,} pixels") from error
    except Exception as error:
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(repr(error)):
            # Indexing tells by this cause that the file is worth another try.
            cause = f"there is not enough memory to decode this {what}"
            raise PictureError(cause) from MemoryError()
        if "truncated" in str(error).lower():
            raise PictureError(CUT_OFF) from error
        raise PictureError(f"the {what} is damaged, or of a kind that is not supported") from error
