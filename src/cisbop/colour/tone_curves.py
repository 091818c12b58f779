"""From code values to light, for the transfer curves that picture files name.

Each takes RGB code values in [0, 1], shaped (..., 3), and gives light in which white is 1.
"""

import numpy as np

from cisbop.arrays import Floats

_WHITE_NITS = 203  # The white of paper in an HDR picture (ITU-R BT.2408).
_HLG_PEAK_NITS, _HLG_GAMMA = 1000, 1.2
_BT2020_LUMINANCE = (0.2627, 0.6780, 0.0593)
_KNEE = 0.75


def srgb(codes: Floats) -> Floats:
    """IEC 61966-2-1."""
    return np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)


def srgb_codes(light: Floats) -> Floats:
    """The inverse of `srgb`."""
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def pq(codes: Floats) -> Floats:
    """The perceptual quantiser of ITU-R BT.2100."""
    power = codes ** (1 / 78.84375)
    ratio = np.fmax(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    light: Floats = ratio ** (16384 / 2610) * (10_000 / _WHITE_NITS)
    return light


def hlg(codes: Floats) -> Floats:
    """Hybrid log-gamma, as ITU-R BT.2100 shows it on a display of 1,000 cd/m²."""
    bright = (np.exp((codes - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(codes <= 0.5, codes**2 / 3, bright)
    gain = (scene @ _BT2020_LUMINANCE)[..., None] ** (_HLG_GAMMA - 1)
    light: Floats = scene * gain * (_HLG_PEAK_NITS / _WHITE_NITS)
    return light


def tone_mapped(light: Floats) -> Floats:
    """Light of any strength brought to about 1 at most. It is unchanged up to ¾.

    The three channels are scaled together, which keeps the hue.
    """
    # Nearly the strongest channel, but smooth across the greys, so that a table can follow it.
    cubes, squares = ((light**power).sum(axis=-1, keepdims=True) for power in (3, 2))
    strongest = np.fmax(cubes / np.fmax(squares, 1e-12), _KNEE)
    above = (strongest - _KNEE) / (1 - _KNEE)
    mapped: Floats = light * (_KNEE + (1 - _KNEE) * above / (1 + above)) / strongest
    return mapped
