"""Distances from one query to any rows, and the z-values that they stand for (thesis 4.5)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.search.terms import Term

NO_SPREAD = 1e-6
"""Distances that vary by less than this share of their mean differ only by rounding."""

_CHUNK_NUMBERS = 1 << 16

Measure: TypeAlias = Callable[[Vectors, Ints, Floats], None]
"""Takes vectors and some of their rows, and fills its third argument with their distances."""


class Calibration(NamedTuple):
    """One query's distance measures, each with its mean and spread over the reference sample."""

    measures: Sequence[Measure]
    vectors: Sequence[Vectors]
    means: Floats
    """Shape (measures, 1)."""
    scales: Floats
    """One over each standard deviation, or 0 if there is no spread. Shape (measures, 1)."""

    @classmethod
    def of(
        cls, measures: Sequence[Measure], vectors: Sequence[Vectors], sample: Floats
    ) -> "Calibration":
        """`sample` holds the distances to the reference sample, as (measures, rows)."""
        count = sample.shape[1]
        means = sample.sum(axis=1, keepdims=True) / max(count, 1)
        centred = sample - means
        deviations = np.sqrt(np.vecdot(centred, centred)[:, None] / max(count - 1, 1))
        deviations[deviations <= NO_SPREAD * means] = np.inf
        return cls(measures, vectors, means, 1 / deviations)

    def distances(self, rows: Ints) -> Floats:
        """Shape (measures, rows)."""
        return measured(self.measures, self.vectors, rows)

    def z(self, distances: Floats) -> Floats:
        # Adding 0 turns the -0.0 of a measure without spread into 0.0.
        return (distances - self.means) * self.scales + 0.0


def measured(measures: Sequence[Measure], vectors: Sequence[Vectors], rows: Ints) -> Floats:
    """Each measure on these rows of its own vectors, as (measures, rows)."""
    distances = np.empty((len(measures), len(rows)))
    for index, measure in enumerate(measures):
        measure(vectors[index], rows, distances[index])
    return distances


def term_measure(term: Term, query: Floats, *, compiled: bool) -> Measure:
    """The distance from `query` in one term, by a kernel if allowed and if one fits its filter."""
    if compiled and isinstance(term.filter, slice) and term.filter.step is None:
        from cisbop.search import kernels

        return kernels.measure(term.metric, query, term.filter)
    return in_chunks(partial(term.distances, query))


def in_chunks(distances: Callable[[Floats], Floats]) -> Measure:
    """`distances` on as many rows at a time as stay in the cache.

    Rounding to float32 hides the order in which sums were taken, so that equal distances are
    ties, here and in the kernels alike.
    """

    def measure(vectors: Vectors, rows: Ints, out: Floats) -> None:
        step = max(1, _CHUNK_NUMBERS // vectors.shape[1])
        for start in range(0, len(rows), step):
            chunk = slice(start, start + step)
            out[chunk] = distances(vectors[rows[chunk]]).astype(np.float32)

    return measure
