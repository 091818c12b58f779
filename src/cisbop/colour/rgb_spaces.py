"""The colour spaces that a file names or implies without a profile, and their way to sRGB.

A transfer curve takes RGB code values in [0, 1], shaped (..., 3), and gives light where white is 1.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageFilter

from cisbop.arrays import Floats
from cisbop.colour.display import srgb

_WHITE_NITS = 203  # The white of paper in an HDR picture (ITU-R BT.2408).
_HLG_PEAK_NITS, _HLG_GAMMA = 1000, 1.2
_BT2020_LUMINANCE = (0.2627, 0.6780, 0.0593)
_KNEE = 0.75

# Paper, C, M, CM, Y, CY, MY and CMY: first alone, and then under solid black.
_WITHOUT_BLACK = "#ffffff #00aeef #ec008c #2e3192 #fff200 #00a651 #ed1c24 #363639"
_WITH_BLACK = "#231f20 #00141e #230000 #000000 #1c1900 #001200 #220000 #000000"


def _srgb_codes(light: Floats) -> Floats:
    """The inverse of `srgb`."""
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def _pq(codes: Floats) -> Floats:
    """The perceptual quantiser of ITU-R BT.2100."""
    power = codes ** (1 / 78.84375)
    ratio = np.fmax(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    light: Floats = ratio ** (16384 / 2610) * (10_000 / _WHITE_NITS)
    return light


def _hlg(codes: Floats) -> Floats:
    """Hybrid log-gamma, as ITU-R BT.2100 shows it on a display of 1,000 cd/m²."""
    bright = (np.exp((codes - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(codes <= 0.5, codes**2 / 3, bright)
    gain = (scene @ _BT2020_LUMINANCE)[..., None] ** (_HLG_GAMMA - 1)
    light: Floats = scene * gain * (_HLG_PEAK_NITS / _WHITE_NITS)
    return light


def _tone_mapped(light: Floats) -> Floats:
    """Light of any strength brought to about 1 at most. It is unchanged up to ¾.

    The three channels are scaled together, which keeps the hue.
    """
    # Nearly the strongest channel, but smooth across the greys, so that a table can follow it.
    cubes, squares = ((light**power).sum(axis=-1, keepdims=True) for power in (3, 2))
    strongest = np.fmax(cubes / np.fmax(squares, 1e-12), _KNEE)
    above = (strongest - _KNEE) / (1 - _KNEE)
    mapped: Floats = light * (_KNEE + (1 - _KNEE) * above / (1 + above)) / strongest
    return mapped


_Chromaticity = tuple[float, float]
_Primaries = tuple[_Chromaticity, _Chromaticity, _Chromaticity]


class Space(NamedTuple):
    """An RGB space with a D65 white. `curve` turns its code values into light."""

    primaries: _Primaries
    curve: Callable[[Floats], Floats]

    @property
    def is_hdr(self) -> bool:
        return self.curve in (_pq, _hlg)


def _power(gamma: float) -> Callable[[Floats], Floats]:
    return lambda codes: codes**gamma


ADOBE_RGB = Space(((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), _power(563 / 256))
_SRGB = Space(((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)), srgb)
_D65 = (0.3127, 0.3290)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
# By the codes of ITU-T H.273. The others that occur are those of video, which are close to sRGB's.
_PRIMARIES = {9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_CURVES = {4: _power(2.2), 5: _power(2.8), 8: _power(1), 16: _pq, 18: _hlg}
_GRID = 52  # A node at every fifth level.


def coded_space(primaries: int, curve: int) -> Space | None:
    """The space that two codes of ITU-T H.273 name, or None if that is sRGB."""
    space = Space(_PRIMARIES.get(primaries, _SRGB.primaries), _CURVES.get(curve, _SRGB.curve))
    return None if space == _SRGB else space


@cache
def srgb_filter(space: Space) -> ImageFilter.Color3DLUT:
    """A filter from `space` to sRGB, which tone-maps HDR and clips the colours that sRGB lacks."""
    levels = np.linspace(0, 1, _GRID)
    # Pillow wants red to change fastest.
    codes = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    light = np.fmax(space.curve(codes) @ np.linalg.solve(_to_xyz(_SRGB), _to_xyz(space)).T, 0)
    light = _tone_mapped(light) if space.is_hdr else np.fmin(light, 1)
    return ImageFilter.Color3DLUT(_GRID, _srgb_codes(light).astype(np.float32))


def _to_xyz(space: Space) -> Floats:
    *primaries, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*space.primaries, _D65))
    columns = np.array(primaries, np.float64).T
    return np.asarray(columns * np.linalg.solve(columns, white), np.float64)


def cmyk_to_srgb(image: Image.Image) -> Image.Image:
    """CMYK without a profile, as a press prints it on coated paper.

    This is Neugebauer's model: a tint is a mixture of the colours of the solid inks and their
    overprints. Those are set to the usual sRGB values for SWOP, which design programs assume.
    """
    *colours, black = image.split()
    inks = Image.merge("RGB", colours)
    return Image.composite(_mixed(inks, _WITH_BLACK), _mixed(inks, _WITHOUT_BLACK), black)


def _mixed(inks: Image.Image, solids: str) -> Image.Image:
    table = [level / 255 for solid in solids.split() for level in ImageColor.getrgb(solid)]
    return inks.filter(ImageFilter.Color3DLUT(2, table))
