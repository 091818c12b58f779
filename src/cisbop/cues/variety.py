"""The cue variety: the covariance of local colour, contrast and position.

It says how much each of them varies over the picture, and which vary together: whether the
light parts are the yellow ones, the busy ones, or those at the top.
"""

from itertools import combinations_with_replacement

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.pooling import (
    colour_planes,
    gradients,
    joint,
    normalised,
    positions,
    second_derivatives,
    window,
)

# Each local measure, and its standard deviation within a typical photograph.
MEASURES = {
    "lum": 0.2,
    "rg": 0.06,
    "yb": 0.07,
    "lumspot": 0.15,
    "rgspot": 0.045,
    "ybspot": 0.055,
    "across": 0.1,
    "down": 0.1,
    "detail": 0.15,
    "depth": 0.3,
    "radius": 0.15,
}
SPREAD = 0.3
FLOOR = 0.05
HALF = 1.0

_TYPICAL = np.array([*MEASURES.values()], dtype=np.float32)[:, None]
_ROWS, _COLUMNS = np.triu_indices(len(MEASURES))
# An entry off the diagonal stands for its mirror image too.
_MIRRORED = np.where(_ROWS == _COLUMNS, 1, np.sqrt(2))


def local_measures(planes: Floats) -> Floats:
    """The `MEASURES` at each point, shape (11, height, width)."""
    spots = np.add(*second_derivatives(planes))
    contrasts = np.sqrt(np.abs([*gradients(planes[0]), spots[0]]))
    x, y = np.meshgrid(*map(positions, spots.shape[:0:-1]), copy=False)
    return np.concatenate([planes[:, 1:-1, 1:-1], spots, contrasts, [y, np.sqrt(x * x + y * y)]])


def variety(planes: Floats) -> Floats:
    """The upper triangle of the covariance's matrix logarithm, normalised.

    After the logarithm, a straight-line distance compares variances by their ratio.
    """
    maps = local_measures(planes)
    weights = window(maps.shape[1:], SPREAD)
    measures = maps.reshape(len(maps), -1) / _TYPICAL
    measures -= (measures @ weights)[:, None]
    variances, axes = np.linalg.eigh(joint(measures, measures * weights).astype(np.float64))
    logarithm = (axes * np.log(variances + FLOOR)) @ axes.T
    return normalised(logarithm[_ROWS, _COLUMNS] * _MIRRORED, HALF)


def _compute(batch: Batch) -> list[Floats]:
    return [variety(planes) for planes in batch.shared(colour_planes)]


VARIETY = Cue(
    "variety",
    len(_ROWS),
    _compute,
    version=2,
    title="variety",
    meaning="how colour and contrast vary across the picture",
    bins=["_".join(pair) for pair in combinations_with_replacement(MEASURES, 2)],
    dtype="float16",
    trim=True,
)
