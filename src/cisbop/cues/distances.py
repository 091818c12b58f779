"""The two distances of thesis 4.4, from one vector (length,) to many (..., length)."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from cisbop.arrays import Floats

Metric: TypeAlias = Literal["euclidean", "intersection"]


def euclidean(query: Floats, vectors: Floats) -> Floats:
    """The straight-line distance."""
    difference = np.subtract(vectors, query, dtype=np.float64)
    distance: Floats = np.sqrt(np.einsum("...i,...i->...", difference, difference))
    return distance


def intersection(query: Floats, vectors: Floats) -> Floats:
    """1 − Σ min(x, y), in [0, 1], for shares that sum to 1 (Swain & Ballard 1991).

    It is computed as ½ Σ |x − y|, which is the same number, and stays exactly 0 between
    equal vectors when storage has rounded their sum away from 1.
    """
    difference = np.subtract(vectors, query, dtype=np.float64)
    distance: Floats = np.minimum(np.abs(difference, out=difference).sum(axis=-1) / 2, 1.0)
    return distance


METRICS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "euclidean": euclidean,
    "intersection": intersection,
}
