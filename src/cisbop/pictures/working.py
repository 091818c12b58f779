"""The small pictures made from a decoded one: the working picture, and previews."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cisbop.pictures.decode import decode

_LONGEST_SIDE = 1024


def working_picture(image: Image.Image, short_side: int = 128) -> NDArray[np.uint8]:
    """The pixels that cues see, shaped (height, width, 3), from a decoded `image`."""
    scale = short_side / min(image.size)
    width, height = (min(round(side * scale), _LONGEST_SIDE) for side in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))


def preview(data: bytes, long_side: int, enlarge: bool = False) -> bytes:
    """An upright sRGB JPEG of the picture in `data`, without metadata."""
    image = decode(data, long_side).image
    scale = long_side / max(image.size)
    if scale < 1 or enlarge:
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()
