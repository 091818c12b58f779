"""From a file's bytes to an upright sRGB picture."""

import io
from typing import NamedTuple

from PIL import Image, ImageOps

from cisbop.errors import PictureError


class Decoded(NamedTuple):
    """A picture as it is meant to be seen, and what the catalogue keeps about it."""

    image: Image.Image
    width: int
    height: int
    captured: str | None


def decode(data: bytes, at_least: int = 240) -> Decoded:
    """Decode at the smallest size on offer whose short side is `at_least` pixels or more."""
    try:
        image = Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP"])
        width, height = image.size
        image.draft("RGB", (at_least, at_least))
        if image.getexif().get(0x112, 1) > 4:
            width, height = height, width
        return from_image(image)._replace(width=width, height=height)
    except OSError as error:
        raise PictureError("not a picture that can be decoded") from error


def from_image(image: Image.Image) -> Decoded:
    """Take a user's picture through the same steps as a file."""
    image = ImageOps.exif_transpose(image).convert("RGB")
    image.info = {}
    return Decoded(image, *image.size, None)
