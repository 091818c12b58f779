"""What the engine ranks: rows of vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.colour.display import LINEARISED, Display
from cisbop.memo import Memo
from cisbop.search.bounds import Bounds
from cisbop.search.terms import Term

SAMPLE_SIZE = 1000
_DERIVED_KEPT = 2


class Exemplar(NamedTuple):
    """An example picture as vectors, and the row that holds the same content, if one does."""

    vectors: Mapping[str, Floats]
    row: int | None = None


@dataclass(frozen=True)
class Collection:
    """The vectors of some pictures, each cue as an array (rows, length).

    Attributes:
        vectors: By the cue's name.
        sample: The rows with the smallest content hashes, smallest first. It holds one more
            than the reference sample needs, to stand in for the query.
        bounds: By the cue's name, for those cues that have them.
        display: The display that the vectors were computed for.
    """

    vectors: Mapping[str, Vectors]
    sample: Ints
    bounds: Mapping[str, Bounds] = field(default_factory=dict)
    display: Display = LINEARISED
    _sampled: dict[str, Floats] = field(default_factory=dict, init=False, repr=False, compare=False)
    derived: Memo = field(default_factory=lambda: Memo(_DERIVED_KEPT), init=False, compare=False)
    """What learned metrics compute from the vectors."""

    @classmethod
    def of(cls, vectors: Mapping[str, Floats], hashes: Sequence[bytes]) -> "Collection":
        """A collection in memory, with the sample that a library of these pictures would draw."""
        row_of = {content: row for row, content in enumerate(hashes)}
        sample = [row_of[content] for content in sorted(row_of)[: SAMPLE_SIZE + 1]]
        return cls(vectors, np.array(sample, dtype=np.intp))

    def __len__(self) -> int:
        return len(next(iter(self.vectors.values()), ()))

    def exemplar(self, row: int) -> Exemplar:
        """One of the collection's own pictures, as an example."""
        return Exemplar({name: vectors[row] for name, vectors in self.vectors.items()}, row)

    def bounds_of(self, term: Term) -> Bounds | None:
        """Those of a cue serve only its default filter and metric."""
        return self.bounds.get(term.cue.name) if term.is_default else None

    def sampled(self, cue: str) -> Floats:
        """The sample's vectors side by side, where reading them is several times quicker."""
        if cue not in self._sampled:
            self._sampled[cue] = self.vectors[cue][self.sample]
        return self._sampled[cue]

    def reference(self, without: int | None = None) -> Ints:
        """The rows against which distances become z-values (thesis 4.5)."""
        return self.sample[self.reference_places(without)]

    def reference_places(self, without: int | None = None) -> Ints:
        """Where in the sample those rows are."""
        return np.flatnonzero(self.sample != (-1 if without is None else without))[:SAMPLE_SIZE]
