"""What a cue is, the batch of pictures that it is given, and the distances of thesis 4.4."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cisbop.arrays import Floats, Pixels
from cisbop.colour.display import LINEARISED, Display
from cisbop.errors import QueryError

Metric: TypeAlias = Literal["euclidean", "intersection"]
CueFilter: TypeAlias = slice | Callable[[Floats], Floats]
T = TypeVar("T")

WORKING_SIZE = 128
LARGEST_SIZE = 240
# For float32, the square of a distance must be a float32 too.
_LARGEST = {"float16": 65504.0, "float32": 1e15}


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
            and that its filter functions keep them so.
        filters: What a query may apply before comparing: a slice of the numbers, or a function
            from (..., length) to (..., any length). The one named ``default`` applies unasked.
        title: The cue in a plain word or two.
        meaning: The cue in one plain phrase.
        bins: A name for each of the numbers, if they have names.
        dtype: How vectors are stored.
        model: Whether it runs a model: if so, it is computed only on request, and in one process.
        ranks: False for vectors that only palette search or copy detection compare.
        trim: Whether `compute` is given the pictures without their plain margins.
        is_prepared: Only a built-in model has this. It says whether it runs without a download.
    """

    name: str
    length: int
    compute: Callable[[Batch], ArrayLike]
    version: int | str = 1
    size: int = WORKING_SIZE
    metric: Metric = "euclidean"
    filters: Mapping[str, CueFilter] = field(default_factory=dict)
    title: str = ""
    meaning: str = ""
    bins: Sequence[str] = ()
    dtype: Literal["float16", "float32"] = "float32"
    model: bool = False
    ranks: bool = True
    trim: bool = False
    is_prepared: Callable[[], bool] | None = None

    def __post_init__(self) -> None:
        if not (self.name.isascii() and self.name.isidentifier()):
            raise QueryError(f"a cue's name has letters, digits and _ only, not {self.name!r}")
        if self.length < 1 or not 1 <= self.size <= LARGEST_SIZE:
            raise QueryError(f"{self.name} needs a length above 0 and a size up to {LARGEST_SIZE}")
        if self.metric not in METRICS:
            raise QueryError(f"no metric {self.metric!r}: choose from {', '.join(METRICS)}")

    @property
    def bin_names(self) -> Sequence[str]:
        """`bins`, or else the numbers' places."""
        return self.bins or [str(place) for place in range(self.length)]

    def describe(self, batch: Batch) -> Floats:
        """Float32 vectors (pictures, length)."""
        return self.checked(self.compute(batch), (len(batch), self.length))

    def checked(self, numbers: ArrayLike, shape: tuple[int, ...]) -> Floats:
        """`numbers` as float32, if they have this shape and are what the cue declares."""
        vectors = np.asarray(numbers, dtype=np.float32)
        if vectors.shape != shape:
            raise QueryError(f"vectors of {self.name} have the shape {vectors.shape}, not {shape}")
        if not np.abs(vectors).max() <= _LARGEST[self.dtype]:
            raise QueryError(f"a vector of {self.name} holds NaN, or a number that is too large")
        if self.metric == "intersection" and not _are_shares(vectors):
            raise QueryError(f"intersection needs shares that sum to 1, and {self.name}'s do not")
        return vectors


def _are_shares(vectors: Floats) -> bool:
    return bool(vectors.min() >= 0 and np.abs(vectors.sum(axis=-1) - 1).max() < 1e-3)
