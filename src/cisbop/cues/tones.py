"""The cues tones and centre: soft histograms of lightness and colour together.

Unlike `chroma`, they tell light green from dark green, and near colours share their bins.
"""

from itertools import product

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.pooling import colour_planes, joint, soft_bins, window

LIGHTNESSES, STEPS = 5, 7
HALF_SATURATION = 0.25
REACH = 0.6
_WHOLE, _MIDDLE = 0.5, 0.125
_SURROUND = 0.5
BIN_NAMES = [
    f"lum{lum}_rg{rg - STEPS // 2:+}_yb{yb - STEPS // 2:+}"
    for lum, rg, yb in product(range(LIGHTNESSES), range(STEPS), range(STEPS))
]


def compressed(planes: Floats) -> Floats:
    """lum, rg and yb with saturation s turned into s / (s + ¼), and the hue kept.

    Most colours in photographs are dull, and the eye tells those apart best.
    """
    lum, rg, yb = planes
    gain = 1 / (np.sqrt(rg * rg + yb * yb) + HALF_SATURATION)
    return np.array([lum, rg * gain, yb * gain])


def _tone_shares(planes: Floats) -> Floats:
    """Each bin's share of the whole picture and of its middle, shape (2, bins)."""
    lum, rg, yb = compressed(planes)
    lightness = soft_bins(lum, 0.05, 0.95, LIGHTNESSES)
    redness, yellowness = (soft_bins(axis, -REACH, REACH, STEPS) for axis in (rg, yb))
    regions = np.array([window(lum.shape, spread) for spread in (_WHOLE, _MIDDLE)])
    rows = (regions[:, None] * lightness).reshape(-1, lum.size)
    columns = (redness[:, None] * yellowness).reshape(-1, lum.size)
    return joint(rows, columns).reshape(len(regions), -1)


def _amounts(batch: Batch) -> Floats:
    # The cube root lets a small patch of a distinct colour count.
    return np.cbrt([_tone_shares(planes) for planes in batch.shared(colour_planes)])


def _centre(batch: Batch) -> Floats:
    amounts = batch.shared(_amounts)
    return amounts[:, 1] - _SURROUND * amounts[:, 0]


TONES = Cue(
    "tones",
    len(BIN_NAMES),
    lambda batch: batch.shared(_amounts)[:, 0],
    version=2,
    title="tones",
    meaning="which light and dark colours there are",
    bins=BIN_NAMES,
    dtype="float16",
    trim=True,
)
CENTRE = Cue(
    "centre",
    len(BIN_NAMES),
    _centre,
    version=2,
    title="centre",
    meaning="which colours stand out in the middle",
    bins=BIN_NAMES,
    dtype="float16",
    trim=True,
)
