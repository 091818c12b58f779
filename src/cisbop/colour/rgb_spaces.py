"""RGB spaces that a file names without embedding a profile, and their conversion to sRGB."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from PIL import ImageFilter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_Chromaticity = tuple[float, float]


class Space(NamedTuple):
    """An RGB space with a D65 white. Without a `gamma` it has the tone curve of sRGB."""

    primaries: tuple[_Chromaticity, _Chromaticity, _Chromaticity]
    gamma: float | None = None


ADOBE_RGB = Space(((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), gamma=563 / 256)
_SRGB = Space(((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)))
_D65 = (0.3127, 0.3290)
# The codes of ITU-T H.273 for BT.2020 and Display P3, and for the PQ and HLG tone curves.
_NCLX_SPACES = {
    9: Space(((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))),
    12: Space(((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))),
}
_HDR_CURVES = {16, 18}
_GRID = 52  # A node at every fifth level.


def nclx_space(nclx: Mapping[str, int]) -> Space | None:
    """The wide-gamut space that a HEIF file's `nclx` box names, if it names one."""
    if nclx["transfer_characteristics"] in _HDR_CURVES:
        return None
    return _NCLX_SPACES.get(nclx["color_primaries"])


@cache
def conversion(space: Space) -> ImageFilter.Color3DLUT:
    """A filter from `space` to sRGB, which clips the colours that sRGB lacks."""
    import numpy as np

    levels = np.linspace(0, 1, _GRID)
    if space.gamma:
        light = levels**space.gamma
    else:
        light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    # Pillow wants red to change fastest.
    grid = np.stack(np.meshgrid(light, light, light, indexing="ij")[::-1], axis=-1)
    light = (grid @ np.linalg.solve(_to_xyz(_SRGB), _to_xyz(space)).T).clip(0, 1)
    table = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(_GRID, table.astype(np.float32))


def _to_xyz(space: Space) -> "NDArray[np.float64]":
    import numpy as np

    *primaries, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*space.primaries, _D65))
    columns = np.array(primaries, np.float64).T
    return np.asarray(columns * np.linalg.solve(columns, white), np.float64)
