"""Exact scores: the weighted mean of z-values, over a query's examples and palette (thesis 4.5)."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Literal, NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search import threads
from cisbop.search.calibration import Probe, in_chunks, measured, term_measure
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.terms import Term

UNLIKE_WEIGHT = 0.5
_CHUNK_ROWS = 1 << 14
_ROWS_A_THREAD = 400


class Parts(NamedTuple):
    """A score taken apart. `distances` and `z` have the shape (labels, rows)."""

    labels: list[str]
    weights: list[float]
    distances: Floats
    z: Floats


class ProbedExample(NamedTuple):
    """An example, its vector for each term, and its probe in those terms."""

    exemplar: Exemplar
    queries: list[Floats]
    probe: Probe


class Scorer:
    """One query, calibrated on one collection. A row's score never depends on the others asked."""

    def __init__(
        self,
        collection: Collection,
        terms: Sequence[Term],
        like: Sequence[Exemplar],
        *,
        match: Literal["all", "any"] = "all",
        unlike: Sequence[Exemplar] = (),
        palette: str | None = None,
    ) -> None:
        self.collection, self.terms, self.match = collection, terms, match
        self.compiled = threads.use_kernels(len(collection))
        self.weights = np.array([term.weight for term in terms])[:, None]
        self.like = [self._example(exemplar) for exemplar in like]
        self.unlike = [self._example(exemplar) for exemplar in unlike]
        self.palette = self._palette_probe(palette) if palette else None
        self.like_weight = 0.5 if palette and like else float(bool(like))

    def scores(self, rows: Ints | None = None) -> Floats:
        """The score of each of `rows`, by default all. Lower is nearer."""
        rows = np.arange(len(self.collection)) if rows is None else rows
        workers = threads.threads_for(len(rows), _ROWS_A_THREAD) if self.compiled else 1
        chunks = max(workers, -(-len(rows) // _CHUNK_ROWS))
        if chunks == 1:
            return self._scores(rows)
        return np.concatenate(threads.in_parallel(self._scores, np.array_split(rows, chunks)))

    def parts(self, rows: Ints) -> Parts:
        """Each term's distance and z-value: the examples' mean, or for `any` the best one's."""
        if not self.palette:
            return self._like_parts(rows)
        distances = self.palette.distances(rows)
        own = Parts(["palette"], [1 - self.like_weight], distances, self.palette.z(distances))
        if not self.like:
            return own
        like = self._like_parts(rows)
        return Parts(
            like.labels + own.labels,
            like.weights + own.weights,
            np.concatenate([like.distances, own.distances]),
            np.concatenate([like.z, own.z]),
        )

    def distances(self, term: Term, exemplar: Exemplar, rows: Ints) -> Floats:
        """From an example to `rows`, in a term that need not be one of the query's."""
        measure = term_measure(term, self._query(term, exemplar), compiled=self.compiled)
        return measured([measure], [self.collection.vectors[term.cue.name]], rows).ravel()

    def _query(self, term: Term, exemplar: Exemplar) -> Floats:
        """Rounded as the collection's vectors are, so that a picture lies at 0 from itself."""
        stored = self.collection.vectors[term.cue.name]
        return exemplar.vectors[term.cue.name].astype(stored.dtype).astype(np.float64)

    def _example(self, exemplar: Exemplar) -> ProbedExample:
        collection, cues = self.collection, [term.cue.name for term in self.terms]
        queries = [self._query(term, exemplar) for term in self.terms]
        measures = list(map(partial(term_measure, compiled=self.compiled), self.terms, queries))
        places = collection.reference_places(without=exemplar.row)
        sample = measured(measures, list(map(collection.sampled, cues)), places)
        vectors = [collection.vectors[cue] for cue in cues]
        return ProbedExample(exemplar, queries, Probe.calibrated(measures, vectors, sample))

    def _palette_probe(self, palette: str) -> Probe:
        from cisbop.cues.palette import PALETTE, palette_distance, parse_palette

        measures = [in_chunks(partial(palette_distance, parse_palette(palette)))]
        vectors = [self.collection.vectors[PALETTE.name]]
        sample = measured(measures, vectors, self.collection.reference())
        return Probe.calibrated(measures, vectors, sample)

    def _scores(self, rows: Ints) -> Floats:
        total = np.zeros(len(rows))
        if self.like:
            each = [self._mean_z(example.probe, rows) for example in self.like]
            if self.match == "any":
                total += self.like_weight * reduce(np.minimum, each)
            else:
                total += self.like_weight / len(each) * reduce(np.add, each)
        if self.palette:
            total += (1 - self.like_weight) * self.palette.z(self.palette.distances(rows))[0]
        if self.unlike:
            # Only pictures nearer than average to a rejected one are pushed. Rewarding distance
            # beyond that would fill the results with oddities that resemble nothing.
            each = [self._mean_z(example.probe, rows) for example in self.unlike]
            total -= UNLIKE_WEIGHT * np.minimum(reduce(np.minimum, each), 0)
        return total

    def _mean_z(self, probe: Probe, rows: Ints) -> Floats:
        shares = (probe.distances(rows) - probe.means) * (probe.scales * self.weights)
        # Term by term, since NumPy's own sum takes an order that depends on the number of rows.
        total: Floats = reduce(np.add, shares)
        return total

    def _like_parts(self, rows: Ints) -> Parts:
        distances = [example.probe.distances(rows) for example in self.like]
        z = [example.probe.z(each) for example, each in zip(self.like, distances, strict=True)]
        return Parts(
            [term.label for term in self.terms],
            [term.weight * self.like_weight for term in self.terms],
            self._across_examples(distances, z),
            self._across_examples(z, z),
        )

    def _across_examples(self, values: list[Floats], z: list[Floats]) -> Floats:
        """From one array (terms, rows) an example to just one."""
        if len(values) == 1:
            return values[0]
        if self.match == "all":
            return reduce(np.add, values) / len(values)
        best = (np.array(z) * self.weights).sum(axis=1).argmin(axis=0)
        return np.take_along_axis(np.array(values), best[None, None], axis=0).squeeze(0)
