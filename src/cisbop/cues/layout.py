"""The cue layout: colour and the direction of edges in a coarse grid."""

from itertools import product

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.pooling import colour_planes, grid, luminance_levels, normalised, structure_tensor
from cisbop.cues.tones import compressed

CELLS = 4
MID_GREY = 0.45
_FAINT_SLOPE = 0.01
MAPS = ("lum", "rg", "yb", "upright", "rising")
GAINS = np.array([1, 0.7, 0.7, 0.6, 0.6], dtype=np.float32)[:, None, None]
HALF = 0.4
LEAST_ROOM = 1e-3  # What no normalised vector's squared length comes within of 1.


def layout(planes: Floats, level: Floats) -> Floats:
    """Five maps of 4×4 cells, flattened. A mid-grey picture gives zeros."""
    tensor = structure_tensor(level)
    # Weighted by slope and not by its square, so that one strong edge does not decide a cell.
    edges = grid(tensor / np.sqrt(tensor[0] + 1e-12), CELLS)
    directions = edges[1:] / (edges[0] + _FAINT_SLOPE)
    colours = colour_maps(grid(compressed(planes), CELLS))
    return normalised(np.concatenate([colours, GAINS[3:] * directions]).ravel(), HALF)


def colour_maps(cells: Floats) -> Floats:
    """The first three maps, from each cell's mean compressed colour (3, 4, 4)."""
    maps: Floats = GAINS[:3] * (cells - np.array([MID_GREY, 0, 0], np.float32)[:, None, None])
    return maps


def unnormalised(vectors: Floats) -> Floats:
    """Stored vectors (n, 80) as they were before normalisation, which lets edges change colours."""
    stored = np.asarray(vectors, dtype=np.float64)
    room = np.fmax(1 - np.square(stored).sum(axis=1, keepdims=True), LEAST_ROOM)
    maps: Floats = stored * (HALF / np.sqrt(room))
    return maps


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
