"""Users' arrays of pixels: NumPy's or a framework's, bytes or floats, channels first or last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cisbop.arrays import Pixels
from cisbop.errors import PictureError

_CHANNELS = (1, 3, 4)
_ROUNDING = 0.5 / 255


def is_array(given: object) -> bool:
    """Whether it is a NumPy array or a tensor."""
    return hasattr(given, "__array__") and hasattr(given, "ndim")


def image_of_array(given: Any) -> Image.Image:
    """One picture's grey, RGB or RGBA pixels as a PIL image."""
    # A PyTorch tensor may need gradients, or lie on a GPU.
    pixels = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    channels_last = _as_bytes(_with_channels_last(pixels))
    return Image.fromarray(channels_last[..., 0] if channels_last.shape[2] == 1 else channels_last)


def _with_channels_last(pixels: NDArray[Any]) -> NDArray[Any]:
    shape = pixels.shape
    if pixels.size and pixels.ndim == 2:
        return pixels[..., None]
    if pixels.size and pixels.ndim == 3:
        # Where either end could be the channels, the picture is tiny, and taken as NumPy's are.
        if shape[2] in _CHANNELS:
            return pixels
        if shape[0] in _CHANNELS:
            return np.moveaxis(pixels, 0, 2)
    raise PictureError(
        "pixels have the shape (height, width), or that with 1, 3 or 4 channels before or after "
        f"it, not {shape}"
    )


def _as_bytes(pixels: NDArray[Any]) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind != "f":
        raise PictureError(f"pixels are uint8, or floats from 0 to 1, not {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    if not (low >= -_ROUNDING and high <= 1 + _ROUNDING):
        raise PictureError(
            f"float pixels run from 0 to 1, and these from {low:.3g} to {high:.3g}: "
            "undo any normalisation, and clip them"
        )
    return np.asarray(np.rint(pixels.astype(np.float32).clip(0, 1) * 255), np.uint8)
