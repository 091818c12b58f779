"""What the parts of a query have in common. Each gives z-values, so that any can be combined."""

from typing import NamedTuple, Protocol

from cisbop.arrays import Floats, Ints
from cisbop.search.calibration import Calibration, Measure, measured
from cisbop.search.collection import Collection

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
