"""Searching by a learned metric, at about the cost of the cues that it joins.

Its squared distance is that of the joined cues, plus what the learned axes add or take away. The
cues have their kernels and codes, and each row's coordinates on the axes are computed only once.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.search import threads
from cisbop.search.bounds import BLOCK, add_scans
from cisbop.search.collection import Collection
from cisbop.search.parts import BOUND_MARGIN, measured, term_measure
from cisbop.search.terms import Term, joined

_ROWS_AT_ONCE = 128
_ROWS_A_THREAD = 8 * BLOCK


class _OnAxes(NamedTuple):
    """Some rows' `coordinates`, and a little less than the weighted sum of their `squares`."""

    coordinates: Floats
    squares: Floats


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
            self._rows = collection.derived.get(metric, self._all_on_axes)
            self._query = self._on_axes(query)

    def __call__(self, _: Vectors, rows: Ints, out: Floats) -> None:
        vectors = [each.read(self._collection.vectors) for each in self._inputs]
        plain = np.square(measured(self._measures, vectors, rows) * self._scales[:, None])
        along = np.subtract(self._rows.coordinates[rows], self._query.coordinates, dtype=float)
        squares = sum(plain) + np.vecdot(np.square(along), self._weights)
        out[:] = np.sqrt(np.maximum(squares, 0)).astype(np.float32)

    def bound(self, out: Floats) -> None:
        """Fill `out` (blocks, BLOCK) with numbers that the distances cannot undercut."""
        scans = [
            (scale**2 * (1 - BOUND_MARGIN), found.coder.scan(query), found.codes)
            for each, scale, query in zip(self._inputs, self._scales, self._queries, strict=True)
            if (found := self._collection.bounds_of(each)) and each.metric == "euclidean"
        ]
        add_scans(scans, float(self._query.squares), out, compiled=self._compiled, squared=True)
        factors = (-2 * self._weights * self._query.coordinates).astype(np.float32)
        squares = out.reshape(-1)[: len(self._collection)]

        def finish(rows: slice) -> None:
            own = squares[rows]
            own += np.vecdot(self._rows.coordinates[rows], factors) + self._rows.squares[rows]
            np.sqrt(np.maximum(own, 0), out=own, where=own > -np.inf)

        threads.in_parallel(finish, threads.shares(len(squares), _ROWS_A_THREAD))

    def _all_on_axes(self) -> _OnAxes:
        size, whole = len(self._collection), self._collection.vectors
        stored = self._joined.read(
            {cue.name: np.asarray(whole[cue.name]) for cue in self._joined.cues}
        )
        found = _OnAxes(np.empty((size, len(self._axes)), np.float32), np.empty(size, np.float32))

        def fill(share: slice) -> None:
            for start in range(share.start, share.stop, _ROWS_AT_ONCE):
                rows = np.arange(start, min(start + _ROWS_AT_ONCE, share.stop))
                found.coordinates[rows], found.squares[rows] = self._on_axes(stored[rows])

        threads.in_parallel(fill, threads.shares(size, _ROWS_A_THREAD))
        return found

    def _on_axes(self, vectors: Floats) -> _OnAxes:
        """Rounding to float32 hides the order of the sums, so a picture lies at 0 from itself."""
        coordinates = (self._joined.view(vectors) @ self._axes.T).astype(np.float32)
        lowered = self._weights - BOUND_MARGIN * np.abs(self._weights)
        return _OnAxes(coordinates, np.square(coordinates, dtype=float) @ lowered)
