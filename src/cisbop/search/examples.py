"""The parts of a query that compare pictures with examples: `like` and `unlike`."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search.bounds import BLOCK, Codes, Scan, add_scans
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.learned import LearnedDistance
from cisbop.search.parts import (
    BOUND_MARGIN,
    Breakdown,
    Calibration,
    Measure,
    measured,
    term_measure,
)
from cisbop.search.terms import Term

UNLIKE_WEIGHT = 0.5


class CalibratedExample(NamedTuple):
    """An example, its vector for each term, and its distances' spread in those terms."""

    exemplar: Exemplar
    queries: list[Floats]
    calibration: Calibration


class ExamplePart:
    """The weighted mean of the terms' z-values: averaged over the examples, or the best one's."""

    def __init__(
        self,
        collection: Collection,
        terms: Sequence[Term],
        examples: Sequence[Exemplar],
        *,
        match: Literal["all", "any"] = "all",
        weight: float = 1.0,
        compiled: bool = False,
    ) -> None:
        self.collection, self.terms, self.match = collection, terms, match
        self.weight, self._compiled = weight, compiled
        self._term_weights = np.array([term.weight for term in terms])[:, None]
        self.examples = [self._calibrated(exemplar) for exemplar in examples]

    def scores(self, rows: Ints) -> Floats:
        each = [self._mean_z(example.calibration, rows) for example in self.examples]
        if self.match == "any":
            best: Floats = self.weight * reduce(np.minimum, each)
            return best
        mean: Floats = self.weight / len(each) * reduce(np.add, each)
        return mean

    def breakdown(self, rows: Ints) -> Breakdown:
        distances = [example.calibration.distances(rows) for example in self.examples]
        z = [
            each.calibration.z(found) for each, found in zip(self.examples, distances, strict=True)
        ]
        nearest = self.nearest_examples(rows)
        return Breakdown(
            [term.label for term in self.terms],
            [term.weight * self.weight for term in self.terms],
            _across_examples(distances, nearest),
            _across_examples(z, nearest),
        )

    def nearest_examples(self, rows: Ints) -> Ints | None:
        """With ``match="any"``, the index of the example that gives each row its score."""
        if self.match == "all":
            return None
        each = [self._mean_z(example.calibration, rows) for example in self.examples]
        nearest: Ints = np.argmin(each, axis=0)
        return nearest

    def distances(self, term: Term, rows: Ints) -> Floats | None:
        """To `rows` in a term that need not be the part's own. None if an example lacks its cue."""
        name, exemplars = term.cue.name, [each.exemplar for each in self.examples]
        if not all(name in exemplar.vectors for exemplar in exemplars):
            return None
        queries = [self._query(term, exemplar) for exemplar in exemplars]
        measures = [term_measure(term, query, compiled=self._compiled) for query in queries]
        found = measured(measures, [self.collection.vectors[name]] * len(measures), rows)
        distances: Floats = _across_examples(list(found[:, None]), self.nearest_examples(rows))[0]
        return distances

    def lower_bounds(self) -> Floats:
        """A term without codes counts as distance 0, and a row without any gets -inf."""
        size, read = len(self.collection), [each for t in self.terms for each in t.inputs or [t]]
        coded = min((b.rows for b in map(self.collection.bounds_of, read) if b), default=0)
        blocks = np.empty((-(-size // BLOCK), BLOCK), dtype=np.float32)
        if coded:
            self._bound(blocks[: -(-coded // BLOCK)])
        lower = blocks.reshape(-1)[:size]
        lower[coded:] = -np.inf
        return lower

    def _bound(self, out: Floats) -> None:
        if self.match == "all":
            self._bound_mean(self.examples, out)
            return
        out[:] = np.inf
        each = np.empty_like(out)
        for example in self.examples:
            self._bound_mean([example], each)
            np.minimum(out, each, out=out)

    def _bound_mean(self, examples: Sequence[CalibratedExample], out: Floats) -> None:
        """Fill `out` (blocks, BLOCK) with bounds of the weighted mean score over some examples."""
        scans: list[tuple[float, Scan, Codes]] = []
        at_distance_zero, learned = 0.0, []
        for _, queries, calibration in examples:
            spreads = calibration.means.ravel().tolist(), calibration.scales.ravel().tolist()
            each = zip(self.terms, queries, calibration.measures, *spreads, strict=True)
            for term, query, measure, mean, scale in each:
                factor = self.weight * term.weight * scale / len(examples)
                at_distance_zero -= factor * mean * (1 + BOUND_MARGIN)
                factor *= 1 - BOUND_MARGIN
                if factor and isinstance(measure, LearnedDistance):
                    learned.append((factor, measure))
                elif factor and (bounds := self.collection.bounds_of(term)):
                    scans.append((factor, bounds.coder.scan(query), bounds.codes))
        add_scans(scans, at_distance_zero, out, compiled=self._compiled)
        for factor, measure in learned:
            measure.bound(distances := np.zeros_like(out))
            out += factor * distances

    def _query(self, term: Term, exemplar: Exemplar) -> Floats:
        """Rounded as the collection's vectors are, so that a picture lies at 0 from itself."""
        stored, names = self.collection.vectors, (cue.name for cue in term.cues)
        rounded = [exemplar.vectors[name].astype(stored[name].dtype) for name in names]
        return np.concatenate(rounded, dtype=np.float64)

    def _calibrated(self, exemplar: Exemplar) -> CalibratedExample:
        collection, terms = self.collection, self.terms
        queries = [self._query(term, exemplar) for term in terms]
        measures = list(map(self._measure, terms, queries))
        vectors = [term.read(collection.vectors) for term in terms]
        places = collection.reference_places(without=exemplar.row)
        sample = np.empty((len(terms), len(places)))
        for term, measure, own, out in zip(terms, measures, vectors, sample, strict=True):
            if term.inputs:
                measure(own, collection.sample[places], out)
            else:
                measure(collection.sampled(term.cue.name), places, out)
        return CalibratedExample(exemplar, queries, Calibration.of(measures, vectors, sample))

    def _measure(self, term: Term, query: Floats) -> Measure:
        if term.learned:
            return LearnedDistance(self.collection, term, query, self._compiled)
        return term_measure(term, query, compiled=self._compiled)

    def _mean_z(self, calibration: Calibration, rows: Ints) -> Floats:
        shares = (calibration.distances(rows) - calibration.means) * (
            calibration.scales * self._term_weights
        )
        # Term by term, since NumPy's own sum takes an order that depends on the number of rows.
        total: Floats = reduce(np.add, shares)
        return total


class UnlikePart:
    """Pushes away the pictures that are nearer than average to any of some rejected examples.

    Rewarding distance beyond the average would fill the results with oddities that resemble
    nothing. So this part never lowers a score, and a hit does not list it among its cues.
    """

    def __init__(
        self,
        collection: Collection,
        terms: Sequence[Term],
        examples: Sequence[Exemplar],
        *,
        compiled: bool = False,
    ) -> None:
        self._likeness = ExamplePart(collection, terms, examples, match="any", compiled=compiled)

    def scores(self, rows: Ints) -> Floats:
        return -UNLIKE_WEIGHT * np.minimum(self._likeness.scores(rows), 0)

    def breakdown(self, rows: Ints) -> Breakdown:
        return Breakdown([], [], np.empty((0, len(rows))), np.empty((0, len(rows))))

    def lower_bounds(self) -> float:
        return 0.0


def _across_examples(values: list[Floats], nearest: Ints | None) -> Floats:
    """From an array (terms, rows) for each example to their mean, or the `nearest` one's."""
    if len(values) == 1:
        return values[0]
    if nearest is None:
        return reduce(np.add, values) / len(values)
    return np.take_along_axis(np.array(values), nearest[None, None], axis=0).squeeze(0)


class Distribution(NamedTuple):
    """The distances from a query to the reference sample, in one cue.

    `distinctiveness` is minus the query's z-value against itself: by how many standard
    deviations an ordinary picture is further away than a copy.
    """

    label: str
    distances: Floats
    distinctiveness: float


def distributions(part: ExamplePart) -> list[Distribution]:
    """One distribution for each term, measured from the first example (thesis 4.5, Fig. 5)."""
    exemplar, _, calibration = part.examples[0]
    distances = calibration.distances(part.collection.reference(without=exemplar.row))
    distinctiveness = (calibration.means * calibration.scales).ravel().tolist()
    labels = [term.label for term in part.terms]
    return list(map(Distribution, labels, distances, distinctiveness))
