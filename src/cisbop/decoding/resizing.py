"""The small pictures made from a decoded one: working pictures, previews, regions and sketches."""

import io
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from cisbop import limits
from cisbop.arrays import Pixels
from cisbop.decoding.arrays import image_of_array
from cisbop.decoding.decode import ENOUGH_PIXELS, decode, decode_to_span, from_image
from cisbop.query import Box

SMALL_PREVIEW_SIDE = 360
_MOST_ELONGATED = 8  # Long side over short side: 1024 px for the working picture.


def working_picture(image: Image.Image, short_side: int = 128) -> NDArray[np.uint8]:
    """The pixels that cues see, shaped (height, width, 3), from a decoded `image`.

    A panorama is squeezed to eight times `short_side`. Its own output comes back unchanged.
    """
    scale = short_side / min(image.size)
    width, height = (min(round(side * scale), _MOST_ELONGATED * short_side) for side in image.size)
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.array(image)


def preview(data: bytes, long_side: int) -> bytes:
    """An upright sRGB JPEG of the picture in `data`, without metadata.

    Its long side is `long_side`, or that of the picture if that is less.
    """
    image = decode_to_span(data, long_side).image
    scale = min(long_side, limits.JPEG_SIDE) / max(image.size)
    if scale < 1:
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    jpeg = io.BytesIO()
    # Colour is what these pictures are judged by, so it keeps its full resolution.
    image.save(jpeg, "JPEG", quality=88, subsampling="4:4:4")
    return jpeg.getvalue()


def small_preview(image: Image.Image) -> bytes:
    """A JPEG of a decoded `image`, cheap enough in time and bytes to keep of every picture."""
    # A whole factor is several times quicker than an exact size, and is often 1.
    small = image.reduce(max(1, round(max(image.size) / SMALL_PREVIEW_SIDE)))
    small.save(jpeg := io.BytesIO(), "JPEG", quality=75)
    return jpeg.getvalue()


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


SIDE = 48
_WHITE_FROM = 250
_CANVAS_SHARE = 0.25  # A sketch with this much white along its edges was made on a white canvas.


def read_sketch(picture: bytes | Image.Image | Pixels) -> Pixels:
    """A sketch as sRGB with alpha, squeezed to (48, 48, 4). Alpha is 0 where nothing is painted.

    In a picture without transparency, that is where a paint program's white canvas shows.
    """
    if isinstance(picture, bytes):
        image = decode(picture, keep_alpha=True).image
    else:
        given = picture if isinstance(picture, Image.Image) else image_of_array(picture)
        image = from_image(given, keep_alpha=True).image
    if image.mode == "RGB":
        image.putalpha(_painted(image))
    return np.array(image.resize((SIDE, SIDE), Image.Resampling.BOX))


def _painted(image: Image.Image) -> Image.Image | int:
    red, green, blue = image.split()
    darkest = ImageChops.darker(ImageChops.darker(red, green), blue)
    is_white = np.asarray(darkest) >= _WHITE_FROM
    edges = np.concatenate([is_white[0], is_white[-1], is_white[:, 0], is_white[:, -1]])
    if edges.mean() < _CANVAS_SHARE or is_white.all():
        return 255
    return Image.fromarray(~is_white)
