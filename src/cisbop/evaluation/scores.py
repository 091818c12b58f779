"""Scoring judged pictures by a metric, and the measures that suit each kind of judgment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import QueryError
from cisbop.evaluation import measures, results
from cisbop.evaluation.judgments import Dataset, Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.results import Statistics
from cisbop.query.cue_tree import Cues
from cisbop.search.collection import Collection
from cisbop.search.ranking import Scorer
from cisbop.search.terms import EVERYTHING, Term, cues_read, given_term
from cisbop.workers.pool import OnProgress

# Exact ranks cost queries × pictures. Past this, ranks come from the reference sample.
_EXACT_RANKS = 30_000_000


@dataclass(frozen=True)
class Similarity:
    """Weighted terms over a collection. `on_progress` hears of each pass over the queries."""

    collection: Collection
    terms: Sequence[Term]
    on_progress: OnProgress = lambda done, total: None

    @classmethod
    def of(
        cls, dataset: Dataset, cues: Cues, on_progress: OnProgress = lambda done, total: None
    ) -> "Similarity":
        return cls.of_terms(dataset.collection, dataset.terms_of(cues), on_progress)

    @classmethod
    def of_terms(
        cls,
        collection: Collection,
        terms: Sequence[Term],
        on_progress: OnProgress = lambda done, total: None,
    ) -> "Similarity":
        """A learned metric's vectors are computed once, and not again for each query."""
        for cue in cues_read(terms):
            if cue.name not in collection.vectors:
                raise QueryError(f"these pictures were not described by {cue.name}")
        vectors, ready = dict(collection.vectors), list(terms)
        for place, term in enumerate(terms):
            if term.learned:
                key = f"_learned_{place}"
                vectors[key] = viewed = term.view_all(collection.vectors)
                ready[place] = replace(given_term(term.label, key, viewed), weight=term.weight)
        return cls(replace(collection, vectors=vectors), ready, on_progress)

    def weighted(self, weights: Floats) -> "Similarity":
        """The same terms with other weights."""
        pairs = zip(self.terms, weights.tolist(), strict=True)
        return replace(self, terms=[replace(term, weight=weight) for term, weight in pairs])

    def scorer(self, query: int) -> Scorer:
        """A search of the collection for one of its own rows."""
        return Scorer.of_example(self.collection, self.terms, self.collection.exemplar(query))

    def from_query(self, query: int, rows: Ints | None = None) -> Floats:
        """The score of each of `rows`, by default all."""
        return self.scorer(query).scores(rows)

    def each_query(self, queries: Ints) -> Iterator[tuple[int, Ints]]:
        """Each distinct one of `queries`, and its places among them."""
        order = np.argsort(queries, kind="stable")
        distinct, starts = np.unique(queries[order], return_index=True)
        for done, places in enumerate(np.split(order, starts[1:])):
            yield int(distinct[done]), places
            self.on_progress(done + 1, len(distinct))

    def scores(self, queries: Ints, rows: Ints) -> Floats:
        """The score of each of `rows` for the query beside it."""
        scores = np.empty(len(rows))
        for query, places in self.each_query(queries):
            scores[places] = self.from_query(query, rows[places])
        return scores

    def z(self, queries: Ints, rows: Ints) -> Floats:
        """`scores` before weighting, as (rows, terms)."""
        z = np.empty((len(rows), len(self.terms)))
        for query, places in self.each_query(queries):
            z[places] = self.scorer(query).breakdown(rows[places]).z.T
        return z


def both_ways(a: Ints, b: Ints, measure: Callable[[Ints, Ints], Floats]) -> Floats:
    """The mean of a to b and b to a. They differ, as each query has a scale of its own."""
    there, back = np.split(measure(np.r_[a, b], np.r_[b, a]), 2)
    return (there + back) / 2


def without_each(triplets: Sequence[Ints], measure: Callable[[Ints, Ints], Floats]) -> Floats:
    """`both_ways` for the pair that is left when each of three pictures is taken out: (3, ...)."""
    a, b, c = triplets
    return np.array(np.split(both_ways(np.r_[b, a, a], np.r_[c, c, b], measure), 3))


def precisions(
    labels: Labels,
    queries: Ints,
    metric: Similarity,
    metric_for: Callable[[int], Similarity] | None = None,
) -> Floats:
    """Each query's average precision and precision at 10, by `metric` or by one of its own."""
    found = np.empty((len(queries), 2))
    for query, places in metric.each_query(queries):
        scores = np.delete((metric_for(query) if metric_for else metric).from_query(query), query)
        relevant = np.delete(labels.classes, query) == labels.classes[query]
        found[places] = (
            measures.average_precision(scores, relevant),
            measures.precision_at(scores, relevant),
        )
    return found


def of_labels(precisions: Floats) -> Statistics:
    """From the queries' `precisions`."""
    return {
        results.MEAN_AVERAGE_PRECISION: partial(measures.mean, precisions[:, 0]),
        results.PRECISION_AT_10: partial(measures.mean, precisions[:, 1]),
    }


def of_pairs(similarity: Floats, scores: Floats) -> Statistics:
    """From the pairs' scores."""
    levels = measures.levels(-scores), measures.levels(similarity)
    return {results.SPEARMAN: partial(measures.spearman_of_levels, *levels)}


def of_triplets(votes: Ints, margins: Floats, log_ratios: Floats | None = None) -> Statistics:
    """From the score of each other picture less that of the chosen one, and from their ranks."""
    zeros = np.zeros_like(margins)
    statistics: Statistics = {
        results.AGREEMENT: lambda weights: measures.agreement(zeros, margins, weights * votes)
    }
    if log_ratios is not None:
        statistics[results.SLOPE] = lambda weights: measures.rank_law_slope(
            log_ratios, weights * votes
        )
    return statistics


def of_odd_ones_out(votes: Ints, without: Floats) -> Statistics:
    """From the scores of the pairs that `without_each` leaves."""
    agrees = measures.predicted_odd(without)[0]
    return {results.AGREEMENT: lambda weights: measures.mean(agrees, weights * votes)}


def predictions(judged: Judgments, metric: Similarity, rows: Mask | slice = EVERYTHING) -> Floats:
    """What a metric says of some of the judgments, as (judgments, numbers)."""
    pictures = judged.pictures[:, rows]
    match judged:
        case Labels():
            return precisions(judged, pictures[0], metric)
        case Pairs():
            return both_ways(pictures[0], pictures[1], metric.scores)[:, None]
        case Triplets():
            return metric.scores(np.tile(pictures[0], 2), pictures[1:].ravel()).reshape(2, -1).T
        case OddOnesOut():
            return without_each([*pictures], metric.scores).T


def of_predictions(
    judged: Judgments, predicted: Floats, rows: Mask | slice = EVERYTHING
) -> Statistics:
    """The measures of what `predictions` returned."""
    match judged:
        case Labels():
            return of_labels(predicted)
        case Pairs():
            return of_pairs(judged.similarity[rows], predicted[:, 0])
        case Triplets():
            return of_triplets(judged.votes[rows], predicted[:, 1] - predicted[:, 0])
        case OddOnesOut():
            return of_odd_ones_out(judged.votes[rows], predicted.T)


def ranks_are_exact(triplets: Triplets, size: int, population: int) -> bool:
    """Whether every picture of the population is at hand, and there is time to rank them all."""
    return population == size and len(np.unique(triplets.query)) * size <= _EXACT_RANKS


def margins_and_ratios(
    triplets: Triplets, metric: Similarity, population: int
) -> tuple[Floats, Floats]:
    """For each triplet: other's score less chosen's, and ln(rank of chosen / rank of other)."""
    size = len(metric.collection)
    exact = ranks_are_exact(triplets, size, population)
    margins, log_ratios = np.empty((2, len(triplets.query)))
    for query, rows in metric.each_query(triplets.query):
        offered = [triplets.chosen[rows], triplets.other[rows]]
        shown, (chosen, other) = np.unique(offered, return_inverse=True)
        gallery = np.arange(size) if exact else metric.collection.reference(without=query)
        unshown = gallery[~np.isin(gallery, shown) & (gallery != query)]
        scores = metric.from_query(query, np.concatenate([shown, unshown]))
        ranks = measures.ranks(scores[: len(shown)], scores[len(shown) :], population - 1)
        margins[rows] = scores[other] - scores[chosen]
        log_ratios[rows] = np.log(ranks[chosen] / ranks[other])
    return margins, log_ratios
