"""Reading a picture as a sketch: which colour is painted where, and where nothing is."""

import numpy as np
from PIL import Image, ImageChops

from cisbop.arrays import Pixels
from cisbop.decoding.decode import decode, from_image, image_of_array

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
