"""A space in which colours are near when people would give them one name.

It is Oklab (Ottosson 2020), with two changes. A little flare keeps the darkest shades together,
as they are on a real screen. Chroma is stretched near grey and compressed far from it, so that
the green of a forest lies nearer to pure green than to grey.
"""

import numpy as np
from numpy.typing import ArrayLike

from cisbop.arrays import Floats
from cisbop.colour.display import DISPLAYS

_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OPPONENTS = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_LIGHT = DISPLAYS["srgb"].light()
_FLARE = 0.02
_CHROMA_GAIN, _CHROMA_KNEE = 3.0, 0.15


def from_srgb(codes: ArrayLike) -> Floats:
    """From code values (3, n) to (lightness, green to red, blue to yellow), shape (3, n).

    Black and white are about 0.73 apart, and grey is about 0.25 from a pure colour.
    """
    light = _LIGHT[np.rint(codes).astype(np.intp)]
    points: Floats = _TO_OPPONENTS @ np.cbrt(_TO_CONES @ light + _FLARE)
    points[1:] *= _CHROMA_GAIN / (1 + np.hypot(*points[1:]) / _CHROMA_KNEE)
    return points


def to_srgb(points: Floats) -> Floats:
    """The inverse of `from_srgb`, clipped to the gamut and not rounded."""
    lightness, *opponents = points
    gain = _CHROMA_GAIN - np.hypot(*opponents) / _CHROMA_KNEE
    cones = np.linalg.solve(_TO_OPPONENTS, [lightness, *(opponents / gain)]) ** 3
    codes: Floats = np.interp(np.linalg.solve(_TO_CONES, cones - _FLARE), _LIGHT, np.arange(256))
    return codes
