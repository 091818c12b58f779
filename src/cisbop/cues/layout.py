"""The cue layout: colour and the direction of edges in a coarse grid."""

from itertools import product

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.pooling import grid, normalised
from cisbop.cues.scales import colour_planes, luminance_levels, structure
from cisbop.cues.tones import compressed

CELLS = 4
MID_GREY = 0.45
FAINT_SLOPE = 0.01
MAPS = ("lum", "rg", "yb", "upright", "rising")
GAINS = np.array([1, 0.7, 0.7, 0.6, 0.6], dtype=np.float32)[:, None, None]
HALF = 0.4


def layout(planes: Floats, level: Floats) -> Floats:
    """Five maps of 4×4 cells, flattened. A mid-grey picture gives zeros."""
    colours = grid(compressed(planes), CELLS)
    colours[0] -= MID_GREY
    tensor = structure(level)
    # Weighted by slope and not by its square, so that one strong edge does not decide a cell.
    edges = grid(tensor / np.sqrt(tensor[0] + 1e-12), CELLS)
    directions = edges[1:] / (edges[0] + FAINT_SLOPE)
    return normalised((GAINS * np.concatenate([colours, directions])).ravel(), HALF)


def _compute(batch: Batch) -> list[Floats]:
    pictures = zip(batch.shared(colour_planes), batch.shared(luminance_levels), strict=True)
    return [layout(planes, coarse) for planes, (_, coarse) in pictures]


LAYOUT = Cue(
    "layout",
    len(MAPS) * CELLS**2,
    _compute,
    version=2,
    title="layout",
    meaning="where the colours and edges lie",
    bins=["{}_row{}_column{}".format(*name) for name in product(MAPS, *[range(CELLS)] * 2)],
    dtype="float16",
    trim=True,
)
