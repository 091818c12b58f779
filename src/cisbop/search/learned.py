"""Searching by a learned metric, at about the cost of the cues that it joins.

Its squared distance is that of the joined cues, plus what the learned axes add or take away. The
cues have their kernels and codes, and each row's coordinates on the axes are computed only once.
"""

from functools import partial

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors, chunks
from cisbop.search import threads
from cisbop.search.bounds import BLOCK, add_scans
from cisbop.search.collection import Collection
from cisbop.search.parts import BOUND_MARGIN, measured, term_measure
from cisbop.search.terms import Term, joined

_ROWS_AT_ONCE = 128
_ROWS_A_THREAD = 8 * BLOCK


class LearnedDistance:
    """From one query to a collection's rows. It is a `Measure` of that collection's vectors."""

    def __init__(self, collection: Collection, term: Term, query: Floats, compiled: bool) -> None:
        metric = term.learned
        assert metric
        self._collection, self._inputs, self._compiled = collection, term.inputs, compiled
        scales = [each.scale for each in metric.inputs]
        self._joined, self._scales = joined(term.label, term.inputs, scales), np.array(scales)
        self._axes, self._weights = metric.axes, np.square(metric.gains) - 1
        self._queries = np.split(query, np.cumsum([each.cue.length for each in term.inputs])[:-1])
        # Shares are joined by their roots, which the cue's own metric does not compare.
        plain = (t if t.metric == "euclidean" else joined("", [t], [1]) for t in term.inputs)
        self._measures = [*map(partial(term_measure, compiled=compiled), plain, self._queries)]
        with threads.one_blas_thread:
            rows = collection.per_row(metric, len(self._axes) + 1, self._rows_on_axes)
            centre = self._on_axes(query[None])[0]
        self._coordinates, self._squares = rows[:, :-1], rows[:, -1]
        self._centre, self._square = centre[:-1], float(centre[-1])

    def __call__(self, _: Vectors, rows: Ints, out: Floats) -> None:
        vectors = [each.read(self._collection.vectors) for each in self._inputs]
        plain = np.square(measured(self._measures, vectors, rows) * self._scales[:, None])
        along = np.subtract(self._coordinates[rows], self._centre, dtype=float)
        squares = sum(plain) + np.vecdot(np.square(along), self._weights)
        out[:] = np.sqrt(np.maximum(squares, 0)).astype(np.float32)

    def bound(self, out: Floats) -> None:
        """Fill `out` (blocks, BLOCK) with numbers that the distances cannot undercut."""
        scans = [
            (scale**2 * (1 - BOUND_MARGIN), found.coder.scan(query), found.codes)
            for each, scale, query in zip(self._inputs, self._scales, self._queries, strict=True)
            if (found := self._collection.bounds_of(each)) and each.metric == "euclidean"
        ]
        add_scans(scans, self._square, out, compiled=self._compiled, squared=True)
        factors = (-2 * self._weights * self._centre).astype(np.float32)
        squares = out.reshape(-1)[: len(self._collection)]

        def finish(rows: slice) -> None:
            own = squares[rows]
            own += np.vecdot(self._coordinates[rows], factors) + self._squares[rows]
            np.sqrt(np.maximum(own, 0), out=own, where=own > -np.inf)

        threads.in_parallel(finish, threads.shares(len(squares), _ROWS_A_THREAD))

    def _rows_on_axes(self, rows: Ints) -> Floats:
        vectors = self._collection.vectors
        stored = self._joined.read(
            {cue.name: np.asarray(vectors[cue.name]) for cue in self._joined.cues}
        )
        parts = chunks(rows, _ROWS_AT_ONCE)
        return np.concatenate(threads.in_parallel(lambda some: self._on_axes(stored[some]), parts))

    def _on_axes(self, vectors: Floats) -> Floats:
        """Each one's coordinates, and then a little less than the weighted sum of their squares.

        Rounding to float32 hides the order of the sums, so a picture lies at 0 from itself.
        """
        coordinates = (self._joined.view(vectors) @ self._axes.T).astype(np.float32)
        lowered = self._weights - BOUND_MARGIN * np.abs(self._weights)
        squares = np.square(coordinates, dtype=float) @ lowered
        return np.column_stack([coordinates, squares]).astype(np.float32)
