"""Laying a partly transparent picture over a ground that shows it."""

import numpy as np
from PIL import Image

_WHITE, _DARK = (255, 255, 255), (64, 64, 64)
_JUDGED_AT = 256
# White is how most programs flatten a picture, so the dark ground has to show this much more.
_PREFERENCE_FOR_WHITE = 3


def flattened(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """An RGB `image`, changed in place: over white, or over dark grey if white would hide it."""
    size = min(image.width, _JUDGED_AT), min(image.height, _JUDGED_AT)
    small = image.resize(size, Image.Resampling.NEAREST)
    small.putalpha(alpha.resize(size, Image.Resampling.NEAREST))
    is_hidden = _contrast(small, _DARK) > _PREFERENCE_FOR_WHITE * _contrast(small, _WHITE)
    image.paste(_DARK if is_hidden else _WHITE, mask=alpha.point(lambda level: 255 - level))
    return image


def _contrast(image: Image.Image, ground: tuple[int, int, int]) -> int:
    """The summed steps between neighbouring pixels, with the RGBA `image` laid over `ground`."""
    flat = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    planes = np.array([np.asarray(band) for band in flat.split()[:3]], np.int16)
    return sum(int(np.abs(np.diff(planes, axis=axis)).max(axis=0).sum()) for axis in (1, 2))
