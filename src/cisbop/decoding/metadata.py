"""What EXIF says about a picture: which way is up, and its colour space."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base, Interop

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
