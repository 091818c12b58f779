"""What a cue is, and the batch of pictures that it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cisbop.errors import QueryError
from cisbop.vision.arrays import Floats, Pixels
from cisbop.vision.display import LINEARISED, Display
from cisbop.vision.metrics import METRICS, Metric

WORKING_SIZE = 128
LARGEST_SIZE = 240

T = TypeVar("T")


class Batch(list[Pixels]):
    """A list of pictures with one short side, and the display that they are seen on."""

    def __init__(self, pictures: Sequence[Pixels], display: Display = LINEARISED) -> None:
        super().__init__(pictures)
        self.display = display
        self._results: dict[Callable[[Batch], Any], Any] = {}

    def shared(self, step: Callable[["Batch"], T]) -> T:
        """``step(self)``, computed once for all the cues that ask."""
        if step not in self._results:
            self._results[step] = step(self)
        result: T = self._results[step]
        return result


@dataclass(frozen=True)
class Cue:
    """One aspect of how a picture looks, as a vector.

    Attributes:
        name: How queries name it.
        length: The numbers in a vector.
        compute: From a batch of n pictures to n vectors.
        version: Change it whenever `compute` gives other numbers; libraries then compute anew.
        size: The short side, in pixels, of the pictures that `compute` is given.
        metric: The default distance. ``intersection`` declares that the vectors are shares,
            and that its filters keep them so.
        filters: Maps from (..., length) to (..., any length), applied before comparing.
            The one named ``default`` applies when a query names none.
        title: The cue in a plain word or two.
        meaning: The cue in one plain phrase.
        bins: A name for each of the numbers, if they have names.
        dtype: How vectors are stored.
        model: Whether it runs a model: if so, it is computed only on request, and in one process.
        ranks: False for vectors that only palette search or copy detection compare.
    """

    name: str
    length: int
    compute: Callable[[Batch], ArrayLike]
    version: int | str = 1
    size: int = WORKING_SIZE
    metric: Metric = "euclidean"
    filters: Mapping[str, Callable[[Floats], Floats]] = field(default_factory=dict)
    title: str = ""
    meaning: str = ""
    bins: Sequence[str] = ()
    dtype: Literal["float16", "float32"] = "float32"
    model: bool = False
    ranks: bool = True

    def __post_init__(self) -> None:
        if not (self.name.isascii() and self.name.isidentifier()):
            raise QueryError(f"a cue's name has letters, digits and _ only, not {self.name!r}")
        if self.length < 1 or not 1 <= self.size <= LARGEST_SIZE:
            raise QueryError(f"{self.name} needs a length above 0 and a size up to {LARGEST_SIZE}")
        if self.metric not in METRICS:
            raise QueryError(f"no metric {self.metric!r}: choose from {', '.join(METRICS)}")

    def describe(self, batch: Batch) -> Floats:
        """Float32 vectors (pictures, length), checked against what the cue declares."""
        vectors = np.asarray(self.compute(batch), dtype=np.float32)
        if vectors.shape != (len(batch), self.length):
            expected = (len(batch), self.length)
            raise QueryError(f"the cue {self.name} returned shape {vectors.shape}, not {expected}")
        if not (np.abs(vectors) <= np.finfo(self.dtype).max).all():
            raise QueryError(f"the cue {self.name} returned NaN, or a number past {self.dtype}")
        if self.metric == "intersection" and not _are_shares(vectors):
            raise QueryError(f"the cue {self.name} needs shares that sum to 1 for intersection")
        return vectors


def _are_shares(vectors: Floats) -> bool:
    return bool((vectors >= 0).all() and (np.abs(vectors.sum(axis=-1) - 1) < 1e-3).all())
