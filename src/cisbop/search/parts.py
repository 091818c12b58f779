"""What the parts of a query share. Each turns distances into z-values (thesis 4.5)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.cues.cue import METRICS
from cisbop.search import threads
from cisbop.search.collection import Collection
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
    seen, metric = term.view(query), METRICS[term.metric]
    return in_chunks(lambda vectors: metric(seen, term.view(vectors)))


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


BOUND_MARGIN = 1e-4
"""Bounds are summed in float32. Loosening them by this share more than covers its rounding."""


class Breakdown(NamedTuple):
    """A score taken apart. `distances` and `z` have the shape (labels, rows)."""

    labels: list[str]
    weights: list[float]
    distances: Floats
    z: Floats


class Part(Protocol):
    """One thing that a query asks for, calibrated on a collection and weighted."""

    def scores(self, rows: Ints) -> Floats:
        """What the part adds to the score of each of `rows`."""

    def breakdown(self, rows: Ints) -> Breakdown:
        """The distances and z-values behind those scores."""

    def lower_bounds(self) -> Floats | float:
        """What its scores cannot undercut: a new float32 array for all rows, or one number."""


class DistancePart:
    """A part that is a single distance, never below 0, to the stored vectors of one cue."""

    def __init__(
        self, label: str, collection: Collection, cue: str, measure: Measure, weight: float
    ) -> None:
        self.label, self.weight = label, weight
        vectors = [collection.vectors[cue]]
        sample = measured([measure], [collection.sampled(cue)], collection.reference_places())
        self.calibration = Calibration.of([measure], vectors, sample)

    def scores(self, rows: Ints) -> Floats:
        scores: Floats = self.weight * self.calibration.z(self.calibration.distances(rows))[0]
        return scores

    def breakdown(self, rows: Ints) -> Breakdown:
        distances = self.calibration.distances(rows)
        return Breakdown([self.label], [self.weight], distances, self.calibration.z(distances))

    def lower_bounds(self) -> Floats | float:
        """The score at distance 0. A subclass that can bound its distances does better."""
        at_zero = -self.weight * self.calibration.means.item() * self.calibration.scales.item()
        return float(at_zero * (1 + BOUND_MARGIN))


_ROWS_A_THREAD = 8192


class BoundedPart(DistancePart, ABC):
    """The kernel only rules rows out, so results are the same with it and without."""

    is_compiled: bool

    @abstractmethod
    def bound_distances(self, vectors: Floats, out: Floats) -> None:
        """Fill `out` with numbers that the distances to these stored vectors cannot undercut."""

    def lower_bounds(self) -> Floats | float:
        at_zero = super().lower_bounds()
        if not self.is_compiled:
            return at_zero
        vectors = np.asarray(self.calibration.vectors[0])
        bounds = np.empty(len(vectors), np.float32)
        shares = threads.shares(len(bounds), _ROWS_A_THREAD)
        threads.in_parallel(lambda rows: self.bound_distances(vectors[rows], bounds[rows]), shares)
        bounds *= self.weight * self.calibration.scales.item()
        bounds += at_zero
        return bounds
