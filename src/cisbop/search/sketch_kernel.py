"""A lower bound of a sketch's distance in Numba: the same formula, less a margin for rounding."""

from typing import Any

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.layout import HALF, LEAST_ROOM
from cisbop.search.intrinsics import number
from cisbop.search.kernels import bits, kernel

_SKETCH_MARGIN = 1e-5


def bound_sketch(wanted: Floats, weights: Floats, vectors: Floats, out: Floats) -> None:
    """Fill `out` with a number just below each of the stored vectors' distances."""
    _bound_sketch(wanted, weights, bits(vectors), out)


@kernel
def _bound_sketch(wanted: Floats, weights: Floats, vectors: Any, out: Floats) -> None:
    vector = np.empty(vectors.shape[1])
    for row in range(len(vectors)):
        for column in range(len(vector)):
            vector[column] = number(vectors[row, column])
        room, total = 1.0, 0.0
        for column in range(len(vector)):
            room -= vector[column] ** 2
        scale = HALF / np.sqrt(max(room, LEAST_ROOM))
        for column in range(len(wanted)):
            total += weights[column] * (vector[column] * scale - wanted[column]) ** 2
        out[row] = np.sqrt(total) - _SKETCH_MARGIN
