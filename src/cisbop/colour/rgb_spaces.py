"""RGB spaces that a file names without embedding a profile, and their conversion to sRGB."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import ImageFilter

from cisbop.arrays import Floats
from cisbop.colour import tone_curves

_Chromaticity = tuple[float, float]
_Primaries = tuple[_Chromaticity, _Chromaticity, _Chromaticity]


class Space(NamedTuple):
    """An RGB space with a D65 white. `curve` turns its code values into light."""

    primaries: _Primaries
    curve: Callable[[Floats], Floats]

    @property
    def is_hdr(self) -> bool:
        return self.curve in (tone_curves.pq, tone_curves.hlg)


def _power(gamma: float) -> Callable[[Floats], Floats]:
    return lambda codes: codes**gamma


ADOBE_RGB = Space(((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), _power(563 / 256))
_SRGB = Space(((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)), tone_curves.srgb)
_D65 = (0.3127, 0.3290)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
# By the codes of ITU-T H.273. The others that occur are those of video, which are close to sRGB's.
_PRIMARIES = {9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_CURVES = {4: _power(2.2), 5: _power(2.8), 8: _power(1), 16: tone_curves.pq, 18: tone_curves.hlg}
_GRID = 52  # A node at every fifth level.


def coded_space(primaries: int, curve: int) -> Space | None:
    """The space that two codes of ITU-T H.273 name, or None if that is sRGB."""
    space = Space(_PRIMARIES.get(primaries, _SRGB.primaries), _CURVES.get(curve, _SRGB.curve))
    return None if space == _SRGB else space


@cache
def conversion(space: Space) -> ImageFilter.Color3DLUT:
    """A filter from `space` to sRGB, which tone-maps HDR and clips the colours that sRGB lacks."""
    levels = np.linspace(0, 1, _GRID)
    # Pillow wants red to change fastest.
    codes = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    light = np.fmax(space.curve(codes) @ np.linalg.solve(_to_xyz(_SRGB), _to_xyz(space)).T, 0)
    light = tone_curves.tone_mapped(light) if space.is_hdr else np.fmin(light, 1)
    return ImageFilter.Color3DLUT(_GRID, tone_curves.srgb_codes(light).astype(np.float32))


def _to_xyz(space: Space) -> Floats:
    *primaries, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*space.primaries, _D65))
    columns = np.array(primaries, np.float64).T
    return np.asarray(columns * np.linalg.solve(columns, white), np.float64)
