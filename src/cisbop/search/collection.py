"""What the engine ranks: rows of vectors."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask, Vectors
from cisbop.colour.display import LINEARISED, Display
from cisbop.memo import Memo
from cisbop.search.bounds import Bounds
from cisbop.search.terms import Term

SAMPLE_SIZE = 1000
_DERIVED_KEPT = 4
_ROWS_AT_ONCE = 1 << 14


class Exemplar(NamedTuple):
    """An example picture as vectors, and the row that holds the same content, if one does."""

    vectors: Mapping[str, Floats]
    row: int | None = None


class Origin(NamedTuple):
    """While the `version` stays the same, rows are only added and `gaps` only filled."""

    derived: Memo
    version: Hashable = None
    gaps: Ints = np.empty(0, np.intp)


@dataclass
class _Derived:
    values: Floats
    is_known: Mask
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class Collection:
    """The vectors of some pictures, each cue as an array (rows, length).

    Attributes:
        vectors: By the cue's name.
        sample: The rows with the smallest content hashes, smallest first. It holds one more
            than the reference sample needs, to stand in for the query.
        bounds: By the cue's name, for those cues that have them.
        display: The display that the vectors were computed for.
        origin: What it shares with the other revisions of its library.
    """

    vectors: Mapping[str, Vectors]
    sample: Ints
    bounds: Mapping[str, Bounds] = field(default_factory=dict)
    display: Display = LINEARISED
    origin: Origin = field(default_factory=lambda: Origin(Memo(_DERIVED_KEPT)))
    _sampled: dict[str, Floats] = field(default_factory=dict, init=False, repr=False, compare=False)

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

    def per_row(self, key: Hashable, width: int, compute: Callable[[Ints], Floats]) -> Floats:
        """Numbers that follow from each row's vectors, as float32 (rows, width), and 0 in a gap.

        `compute` is asked only for the rows of which no revision has kept them under this `key`.
        """
        size, (derived, version, gaps) = len(self), self.origin
        kept = derived.get(
            (key, version), lambda: _Derived(np.zeros((0, width), "f4"), np.zeros(0, bool))
        )
        with kept.lock:
            if (more := size - len(kept.is_known)) > 0:
                more += size // 64  # So that one more row does not copy all.
                kept.values = np.pad(kept.values, ((0, more), (0, 0)))
                kept.is_known = np.pad(kept.is_known, (0, more))
            is_wanted = ~kept.is_known[:size]
            is_wanted[gaps] = False
            rows = np.flatnonzero(is_wanted)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                kept.values[some], kept.is_known[some] = compute(some), True
            return kept.values[:size]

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
