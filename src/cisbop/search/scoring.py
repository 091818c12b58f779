"""Exact scores: the sum of the weighted z-values of a query's parts (thesis 4.5)."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search import compilation, threads
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.example_part import ExamplePart
from cisbop.search.parts import Breakdown, Part
from cisbop.search.terms import Term

_CHUNK_ROWS = 1 << 14
_ROWS_A_THREAD = 400


class Scorer:
    """One query, calibrated on one collection. A row's score never depends on the others asked.

    `is_compiled` says that the parts run in kernels, which several threads can share.
    `examples` is the one among them that compares example pictures, if there is one.
    """

    def __init__(
        self,
        collection: Collection,
        parts: Sequence[Part],
        is_compiled: bool = False,
        examples: ExamplePart | None = None,
    ) -> None:
        self.examples = examples
        self.collection, self.parts, self._is_compiled = collection, parts, is_compiled

    @classmethod
    def of_example(cls, collection: Collection, terms: Sequence[Term], like: Exemplar) -> "Scorer":
        """The plainest query: one example."""
        compiled = compilation.use_kernels(len(collection))
        part = ExamplePart(collection, terms, [like], compiled=compiled)
        return cls(collection, [part], compiled, part)

    def scores(self, rows: Ints | None = None) -> Floats:
        """The score of each of `rows`, by default all. Lower is nearer."""
        rows = np.arange(len(self.collection)) if rows is None else rows
        workers = threads.threads_for(len(rows), _ROWS_A_THREAD) if self._is_compiled else 1
        chunks = max(workers, -(-len(rows) // _CHUNK_ROWS))
        if chunks == 1:
            return self._scores(rows)
        return np.concatenate(threads.in_parallel(self._scores, np.array_split(rows, chunks)))

    def breakdown(self, rows: Ints) -> Breakdown:
        """The distances and z-values behind the scores of `rows`, part after part."""
        labels, weights, distances, z = zip(
            *(part.breakdown(rows) for part in self.parts), strict=True
        )
        return Breakdown(
            [label for some in labels for label in some],
            [weight for some in weights for weight in some],
            np.concatenate(distances),
            np.concatenate(z),
        )

    def lower_bounds(self) -> Floats:
        """For each row a number that its score cannot undercut, or -inf if none is known."""
        lower = reduce(np.add, (part.lower_bounds() for part in self.parts))
        if isinstance(lower, np.ndarray):
            return lower
        return np.full(len(self.collection), -np.inf, dtype=np.float32)

    def _scores(self, rows: Ints) -> Floats:
        total: Floats = reduce(np.add, (part.scores(rows) for part in self.parts))
        return total
