"""A distance that NumPy measures exactly, and that a kernel bounds for all rows first."""

from abc import ABC, abstractmethod

import numpy as np

from cisbop.arrays import Floats
from cisbop.search import threads
from cisbop.search.parts import DistancePart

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
        workers = threads.threads_for(len(bounds), _ROWS_A_THREAD)
        pieces = zip(np.array_split(vectors, workers), np.array_split(bounds, workers), strict=True)
        threads.in_parallel(lambda piece: self.bound_distances(*piece), pieces)
        bounds *= self.weight * self.calibration.scales.item()
        bounds += at_zero
        return bounds
