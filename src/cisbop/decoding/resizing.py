"""The small pictures made from a decoded one: the working picture, and previews."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cisbop.decoding.decode import decode_to_span

_MOST_ELONGATED = 8  # Long side over short side: 1024 px for the working picture.
_LONGEST_JPEG = 65_500


def working_picture(image: Image.Image, short_side: int = 128) -> NDArray[np.uint8]:
    """The pixels that cues see, shaped (height, width, 3), from a decoded `image`.

    A panorama is squeezed to eight times `short_side`. Its own output comes back unchanged.
    """
    scale = short_side / min(image.size)
    width, height = (min(round(side * scale), _MOST_ELONGATED * short_side) for side in image.size)
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.array(image)


def preview(data: bytes, long_side: int, enlarge: bool = False) -> bytes:
    """An upright sRGB JPEG of the picture in `data`, without metadata.

    Its long side is `long_side`, or that of the picture if that is less and `enlarge` is off.
    """
    image = decode_to_span(data, long_side).image
    scale = min(long_side, _LONGEST_JPEG) / max(image.size)
    if scale < 1 or enlarge:
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    jpeg = io.BytesIO()
    # Colour is what these pictures are judged by, so it keeps its full resolution.
    image.save(jpeg, "JPEG", quality=88, subsampling="4:4:4")
    return jpeg.getvalue()
