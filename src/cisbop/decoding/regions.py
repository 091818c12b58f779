"""Cutting a box out of a picture."""

import math

from PIL import Image

from cisbop.decoding.decode import ENOUGH_PIXELS, decode
from cisbop.query import Box


def cut_region(picture: bytes | Image.Image, box: Box) -> Image.Image:
    """A box of a decoded image, or of a file, which is decoded as large as the box needs."""
    if isinstance(picture, bytes):
        # No picture is wider than this, and a tiny box must not overflow the size.
        picture = decode(picture, math.ceil(min(ENOUGH_PIXELS / min(box[2:]), 1e6))).image
    left, right = _pixels(box.x, box.width, picture.width)
    top, bottom = _pixels(box.y, box.height, picture.height)
    return picture.crop((left, top, right, bottom))


def _pixels(start: float, size: float, side: int) -> tuple[int, int]:
    first = min(round(start * side), side - 1)
    return first, min(max(round((start + size) * side), first + 1), side)
