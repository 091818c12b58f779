"""Making a picture of the channels of a file that Pillow has no mode for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops


def image_of_channels(
    mode: str, channels: Sequence[NDArray[Any]], *, is_inverted: bool = False
) -> Image.Image:
    """From the colours of `mode`, and perhaps the opacity, which only grey and RGB keep."""
    bands = [Image.fromarray(_eight_bits(channel)) for channel in channels]
    image = Image.merge(mode, bands[: len(mode)])
    image = ImageChops.invert(image) if is_inverted else image
    if len(bands) > len(mode) and mode in ("L", "RGB"):
        image.putalpha(bands[len(mode)])
    return image


def _eight_bits(channel: NDArray[Any]) -> NDArray[np.uint8]:
    if channel.dtype.kind == "f":
        return np.asarray(np.rint(np.nan_to_num(channel).clip(0, 1) * 255), np.uint8)
    return np.asarray(channel >> 8 * (channel.itemsize - 1), np.uint8)
