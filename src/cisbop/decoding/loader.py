"""What every format's loader takes and gives, and the steps and settings that they share."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFile, PngImagePlugin
from PIL.ExifTags import IFD, Base, Interop

from cisbop import limits
from cisbop.settings import SharedSetting

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_UNCALIBRATED = 0xFFFF


class ExifHints(NamedTuple):
    """The defaults stand for a picture without EXIF."""

    turn: Image.Transpose | None = None
    adobe_rgb: bool = False


@contextmanager
def ignoring_damage() -> Iterator[None]:
    """Parsers raise nearly every kind of exception on damaged metadata, which spoils no picture."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        return


def read_metadata(image: Image.Image) -> ExifHints:
    """The metadata of `image`, once it is loaded: HEIF and TIFF turn themselves as they load.

    `ImageOps.exif_transpose` reads the orientation in the same way, but it also writes all the
    EXIF back, which is slow and fails on tags of the wrong type.
    """
    return from_exif(image.getexif)


def from_exif(read: Callable[[], Image.Exif]) -> ExifHints:
    """As much as makes sense of what `read` returns."""
    turn, adobe_rgb = ExifHints()
    with ignoring_damage():
        exif = read()
        turn = _TURNS.get(exif.get(Base.Orientation, 1))
        # A camera set to Adobe RGB embeds no profile; this pair of tags is all that it writes.
        if exif.get_ifd(IFD.Exif).get(Base.ColorSpace) == _UNCALIBRATED:
            adobe_rgb = exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03"
    return ExifHints(turn, adobe_rgb)


Size = tuple[int, int]
Need = Callable[[Size], int]
"""From the size of a full picture to the least short side that will do."""

CUT_OFF = "the file is cut off"
_BYTES_A_PIXEL = 12  # About the most that a decoder takes.


class Loaded(NamedTuple):
    """Pixels as the file has them, perhaps reduced from `full_size`, and not yet turned."""

    image: Image.Image
    full_size: Size
    metadata: ExifHints


def check_size(size: Size) -> None:
    """Refuse a picture before any memory is set aside for it."""
    limits.check(size[0] * size[1], limits.PIXELS, "pixels")


def check_memory(size: Size) -> None:
    """Raise `MemoryError` if a picture of this size may not fit. No memory is actually touched."""
    np.empty((*size, _BYTES_A_PIXEL), np.uint8)


def load_reduced(image: Image.Image, need: Need) -> Loaded:
    """Decode a freshly opened `image` at the smallest size on offer that meets the `need`."""
    full_size = image.size
    check_size(full_size)
    side = max(1, need(full_size))
    reduced = image.draft(None, (side, side))
    try:
        image.load()
    except Exception:
        check_memory(full_size)  # Most decoders report too little memory as a damaged file.
        raise
    # Some formats know their true size only now.
    return Loaded(image, full_size if reduced else image.size, read_metadata(image))


@contextmanager
def _our_settings() -> Iterator[None]:
    pads, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    text, pixels = PngImagePlugin.MAX_TEXT_CHUNK, Image.MAX_IMAGE_PIXELS
    # Photoshop's editing history often passes the usual 1 MB.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    if pixels is not None:
        # Pillow refuses at twice this figure.
        Image.MAX_IMAGE_PIXELS = max(pixels, limits.PIXELS // 2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL|pillow_")
        yield
    ImageFile.LOAD_TRUNCATED_IMAGES = pads
    PngImagePlugin.MAX_TEXT_CHUNK, Image.MAX_IMAGE_PIXELS = text, pixels


pillow_settings = SharedSetting(_our_settings)
