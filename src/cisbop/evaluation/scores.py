"""Scoring judged pictures by a metric, and the measures that suit each kind of judgment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import QueryError
from cisbop.evaluation import measures, results
from cisbop.evaluation.judgments import Dataset, Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.results import Statistics
from cisbop.query.cue_tree import Cues
from cisbop.search.collection import Collection
from cisbop.search.ranking import Scorer
from cisbop.search.terms import Term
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
        terms = dataset.terms_of(cues)
        for term in terms:
            if term.cue.name not in dataset.collection.vectors:
                raise QueryError(f"these pictures were not described by {term.cue.name}")
        return cls(dataset.collection, terms, on_progress)

    def weighted(self, weights: Floats) -> "Similarity":
        """The same terms with other weights."""
        pairs = zip(self.terms, weights.tolist(), strict=True)
        return replace(self, terms=[replace(term, weight=weight) for term, weight in pairs])

    def scorer(self, query: int) -> Scorer:
        """A search of the collection for one of its own rows."""
        return Scorer.of_example(self.collection, self.terms, self.collection.exemplar(query))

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
            scores[places] = self.scorer(query).scores(rows[places])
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


def of_labels(
    labels: Labels, metric: Similarity, metric_for: Callable[[int], Similarity] | None = None
) -> Statistics:
    """Each query searches all the other pictures, by `metric` or by one of its own."""
    precisions = []
    for query, _ in metric.each_query(labels.queries):
        scorer = (metric_for(query) if metric_for else metric).scorer(query)
        scores = np.delete(scorer.scores(), query)
        relevant = np.delete(labels.classes, query) == labels.classes[query]
        precisions.append(
            (measures.average_precision(scores, relevant), measures.precision_at(scores, relevant))
        )
    average, at_10 = np.transpose(precisions)
    return {
        results.MEAN_AVERAGE_PRECISION: partial(measures.mean, average),
        results.PRECISION_AT_10: partial(measures.mean, at_10),
    }


def of_pairs(pairs: Pairs, scores: Floats) -> Statistics:
    """From the pairs' scores."""
    levels = measures.levels(-scores), measures.levels(pairs.similarity)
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


def of_voters(judgments: Judgments) -> Statistics:
    """How well people agree with each other, if they answered any question more than once."""
    if isinstance(judgments, Pairs):
        return _of_raters(judgments)
    if isinstance(judgments, Labels):
        return {}
    if isinstance(judgments, OddOnesOut):
        return _of_odd_voters(judgments)
    rows, majority, minority = measures.tally(*judgments)
    split = majority, minority
    statistics: Statistics = {
        results.TWO_VOTERS: lambda weights: measures.voter_agreement(*split, weights[rows]),
        results.MAJORITY: lambda weights: measures.majority_agreement(*split, weights[rows]),
    }
    return statistics if len(rows) else {}


def _of_odd_voters(judged: OddOnesOut) -> Statistics:
    question = judged.questions
    rows = np.unique(question, return_index=True)[1]
    place = (judged.odd > judged.a).astype(np.intp) + (judged.odd > judged.b)
    counts = np.bincount(3 * question + place, judged.votes, 3 * len(rows)).reshape(-1, 3)
    repeated = counts.sum(axis=1) > 1
    rows, counts = rows[repeated], counts[repeated]
    votes = counts.sum(axis=1)
    couples = votes * (votes - 1)
    agreeing, majority = (counts * (counts - 1)).sum(axis=1) / couples, counts.max(axis=1) / votes
    statistics: Statistics = {
        results.TWO_VOTERS: lambda weights: measures.mean(agreeing, couples * weights[rows]),
        results.MAJORITY: lambda weights: measures.mean(majority, votes * weights[rows]),
    }
    return statistics if len(rows) else {}


def _of_raters(pairs: Pairs) -> Statistics:
    """The correlation of each rating with the next one of the same pair, in either order."""
    ends = np.sort([pairs.a, pairs.b], axis=0)
    order = np.lexsort(ends)
    again = (np.diff(ends[:, order]) == 0).all(axis=0)
    first, second = order[:-1][again], order[1:][again]
    level = measures.levels(pairs.similarity)
    # A symmetric matrix, written out in full, repeats each rating without a second opinion.
    if len(first) < 3 or (level[first] == level[second]).all():
        return {}
    x, y = np.concatenate([first, second]), np.concatenate([second, first])
    correlation = partial(measures.spearman_of_levels, level[x], level[y])
    return {results.TWO_RATERS: lambda weights: correlation(weights[x])}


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
        scores = metric.scorer(query).scores(np.concatenate([shown, unshown]))
        ranks = measures.ranks(scores[: len(shown)], scores[len(shown) :], population - 1)
        margins[rows] = scores[other] - scores[chosen]
        log_ratios[rows] = np.log(ranks[chosen] / ranks[other])
    return margins, log_ratios
