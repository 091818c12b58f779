"""Exact scores: distances become z-values, and z-values a weighted mean (thesis 4.5)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from cisbop.search import effort
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.terms import Term
from cisbop.vision.arrays import Floats, Ints

UNLIKE_WEIGHT = 0.5
_CHUNK_NUMBERS = 1 << 16
_CHUNK_ROWS = 1 << 14
_ROWS_A_THREAD = 400


class Probe(NamedTuple):
    """The distance from one query in one respect, and its spread over the reference sample."""

    distances: Callable[[Ints], Floats]
    mean: float
    scale: float
    """One over the standard deviation, or 0 if there is no spread."""

    @classmethod
    def calibrated(cls, distances: Callable[[Ints], Floats], sample: Floats) -> "Probe":
        if len(sample) < 2:
            return cls(distances, 0.0, 0.0)
        mean = float(sample.sum()) / len(sample)
        sample -= mean
        deviation = (float(sample @ sample) / (len(sample) - 1)) ** 0.5
        return cls(distances, mean, 1 / deviation if deviation > 1e-6 * mean else 0.0)

    def z(self, distances: Floats) -> Floats:
        # Adding 0 turns the -0.0 of a probe without spread into 0.0.
        return (distances - self.mean) * self.scale + 0.0


class Parts(NamedTuple):
    """A score taken apart. `distances` and `z` have the shape (labels, rows)."""

    labels: list[str]
    weights: list[float]
    distances: Floats
    z: Floats


class Scorer:
    """One query, calibrated on one collection. A row's score never depends on the other rows asked.

    Vectors of `like` and `unlike` are rounded as the collection's are, so that a picture lies at
    distance 0 from itself.
    """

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
        self.compiled = effort.use_kernels(len(collection))
        self.examples = like
        self.like = [self._probes(example) for example in like]
        self.unlike = [self._probes(example) for example in unlike]
        self.palette = self._palette_probe(palette) if palette else None
        self.like_weight = 0.5 if palette and like else float(bool(like))

    def scores(self, rows: Ints | None = None) -> Floats:
        """The score of each of `rows`, by default all. Lower is nearer."""
        rows = np.arange(len(self.collection)) if rows is None else rows
        threads = effort.threads_for(len(rows), _ROWS_A_THREAD) if self.compiled else 1
        chunks = max(threads, -(-len(rows) // _CHUNK_ROWS))
        if chunks == 1:
            return self._scores(rows)
        return np.concatenate(effort.in_parallel(self._scores, np.array_split(rows, chunks)))

    def parts(self, rows: Ints) -> Parts:
        """Each term's distance and z-value: the examples' mean, or for `any` the best one's."""
        labels, weights, distances, z = [], [], [], []
        if self.like:
            each = [[probe.distances(rows) for probe in probes] for probes in self.like]
            each_z = [list(map(Probe.z, *pair)) for pair in zip(self.like, each, strict=True)]
            labels += [term.label for term in self.terms]
            weights += [term.weight * self.like_weight for term in self.terms]
            distances += self._across_examples(each, each_z)
            z += self._across_examples(each_z, each_z)
        if self.palette:
            labels.append("palette")
            weights.append(1 - self.like_weight)
            distances.append(self.palette.distances(rows))
            z.append(self.palette.z(distances[-1]))
        return Parts(labels, weights, np.array(distances), np.array(z))

    def query_vector(self, term: Term, example: Exemplar) -> Floats:
        """The example's vector for a term, rounded as the collection's are."""
        stored = self.collection.vectors[term.cue.name]
        return example.vectors[term.cue.name].astype(stored.dtype).astype(np.float64)

    def distances(self, term: Term, example: Exemplar) -> Callable[[Ints], Floats]:
        """The function from rows to their distances from an example."""
        return partial(self._measure(term, example), self.collection.vectors[term.cue.name])

    def _measure(self, term: Term, example: Exemplar) -> Callable[[Floats, Ints], Floats]:
        query = self.query_vector(term, example)
        if self.compiled and isinstance(term.filter, slice) and term.filter.step is None:
            from cisbop.search import kernels

            return kernels.measure(term.metric, query, term.filter)
        return partial(_in_chunks, partial(term.distances, query))

    def _probes(self, example: Exemplar) -> list[Probe]:
        places, probes = self.collection.reference_places(without=example.row), []
        for term in self.terms:
            measure, cue = self._measure(term, example), term.cue.name
            sample = measure(self.collection.sampled(cue), places)
            probes.append(Probe.calibrated(partial(measure, self.collection.vectors[cue]), sample))
        return probes

    def _palette_probe(self, palette: str) -> Probe:
        from cisbop.vision.palette import PALETTE, palette_distance, parse_palette

        measure = partial(palette_distance, parse_palette(palette))
        distances = partial(_in_chunks, measure, self.collection.vectors[PALETTE.name])
        return Probe.calibrated(distances, distances(self.collection.reference()))

    def _scores(self, rows: Ints) -> Floats:
        total = np.zeros(len(rows))
        if self.like:
            each = [self._mean_z(probes, rows) for probes in self.like]
            together = np.min(each, axis=0) if self.match == "any" else sum(each) / len(each)
            total += self.like_weight * together
        if self.palette:
            total += (1 - self.like_weight) * self.palette.z(self.palette.distances(rows))
        if self.unlike:
            # Only pictures nearer than average to a rejected one are pushed. Rewarding distance
            # beyond that would fill the results with oddities that resemble nothing.
            nearest = np.min([self._mean_z(probes, rows) for probes in self.unlike], axis=0)
            total -= UNLIKE_WEIGHT * np.minimum(nearest, 0)
        return total

    def _mean_z(self, probes: list[Probe], rows: Ints) -> Floats:
        total = np.zeros(len(rows))
        for term, probe in zip(self.terms, probes, strict=True):
            total += (probe.distances(rows) - probe.mean) * (probe.scale * term.weight)
        return total

    def _across_examples(self, values: list[list[Floats]], z: list[list[Floats]]) -> list[Floats]:
        """From [example][term] to [term]."""
        if len(values) == 1:
            return values[0]
        if self.match == "all":
            return list(np.mean(values, axis=0))
        best = np.einsum("etr,t->er", z, [term.weight for term in self.terms]).argmin(axis=0)
        return list(np.take_along_axis(np.array(values), best[None, None], axis=0)[0])


def _in_chunks(measure: Callable[[Floats], Floats], vectors: Floats, rows: Ints) -> Floats:
    """`measure` on as many rows at a time as stay in the cache.

    Rounding to float32 hides the order in which sums were taken, so that equal distances are
    ties, here and in the kernels alike.
    """
    distances = np.empty(len(rows), dtype=np.float32)
    step = max(1, _CHUNK_NUMBERS // vectors.shape[1])
    for start in range(0, len(rows), step):
        distances[start : start + step] = measure(vectors[rows[start : start + step]])
    return distances.astype(np.float64)
