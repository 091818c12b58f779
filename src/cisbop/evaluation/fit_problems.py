"""Each kind of judgment as a fit sees it: a way to learn weights, and a way to test them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.evaluation import losses, measures, scores
from cisbop.evaluation.bootstrap import Statistic, Statistics
from cisbop.evaluation.judgments import Dataset, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.similarity import Similarity, both_ways, without_each

_TRAINING_QUERIES = 1000
_RIGHT_A_QUERY, _WRONG_A_QUERY = 10, 100


class FitProblem(NamedTuple):
    """One kind of judgment, as the fit sees it."""

    learn: Callable[[Mask], Floats]
    """From a mask of the pictures or questions that may be seen to weights."""
    test: Callable[[Floats], Statistics]
    """From weights for each judgment, (judgments, terms), to the measures."""
    chance: float = 0.0
    """A main measure below this means that the judgments oppose the cues."""
    graded: Callable[[Floats], Statistic] | None = None
    """For votes: a measure that, unlike agreement, also counts how clear each prediction was."""


def fit_problem(
    dataset: Dataset, metric: Similarity, start: Floats, random: np.random.Generator
) -> FitProblem:
    match dataset.judgments:
        case Labels() as labels:
            return _of_labels(labels, metric, start, random)
        case Pairs() as pairs:
            return _of_pairs(pairs, metric, start)
        case Triplets() as triplets:
            return _of_triplets(triplets, dataset.units, metric, start)
        case OddOnesOut() as judged:
            return _of_odd_ones(judged, dataset.units, metric, start)


def _of_labels(
    labels: Labels, metric: Similarity, start: Floats, random: np.random.Generator
) -> FitProblem:
    """A sample of the searches is enough to fit a few weights, and keeps the fit small."""
    queries = random.permutation(labels.queries)[:_TRAINING_QUERIES]
    rows = np.array([_right_and_wrong(labels, query, random) for query in queries])
    z = metric.z(queries.repeat(rows.shape[1]), rows.ravel()).reshape(*rows.shape, -1)
    right = labels.classes[rows] == labels.classes[queries, None]

    def learn(seen: Mask) -> Floats:
        usable = seen[rows] & seen[queries, None]
        return losses.weights_from_classes(z, usable & right, usable & ~right, start)

    def test(weights: Floats) -> Statistics:
        own = dict(zip(labels.queries.tolist(), weights, strict=True))
        return scores.of_labels(labels, metric, lambda query: metric.weighted(own[query]))

    return FitProblem(learn, test)


def _right_and_wrong(labels: Labels, query: int, random: np.random.Generator) -> Ints:
    same = labels.classes == labels.classes[query]
    right, wrong = np.flatnonzero(same), np.flatnonzero(~same)
    return np.concatenate(
        [random.choice(right[right != query], _RIGHT_A_QUERY), random.choice(wrong, _WRONG_A_QUERY)]
    )


def _of_pairs(pairs: Pairs, metric: Similarity, start: Floats) -> FitProblem:
    z = both_ways(pairs.a, pairs.b, metric.z)

    def learn(seen: Mask) -> Floats:
        rows = seen[pairs.a] & seen[pairs.b]
        return losses.weights_from_ratings(z[rows], pairs.similarity[rows], start)

    return FitProblem(learn, lambda weights: scores.of_pairs(pairs, (z * weights).sum(axis=1)))


def _of_triplets(triplets: Triplets, units: Ints, metric: Similarity, start: Floats) -> FitProblem:
    query, chosen, other, votes = triplets
    nearer, further = np.split(metric.z(np.r_[query, query], np.r_[chosen, other]), 2)
    margins = further - nearer

    def learn(seen: Mask) -> Floats:
        rows = seen[units].all(axis=0)
        return losses.weights_from_votes(margins[rows], votes[rows], start)

    def test(weights: Floats) -> Statistics:
        return scores.of_triplets(votes, (margins * weights).sum(axis=1))

    both = np.array([nearer, further])
    return FitProblem(learn, test, 1 / 2, partial(_choice_correlation, both, votes))


def _of_odd_ones(judged: OddOnesOut, units: Ints, metric: Similarity, start: Floats) -> FitProblem:
    without, votes = without_each(judged[:3], metric.z), judged.votes

    def learn(seen: Mask) -> Floats:
        rows = seen[units].all(axis=0)
        return losses.weights_from_odd_ones(without[:, rows], votes[rows], start)

    def test(weights: Floats) -> Statistics:
        return scores.of_odd_ones_out(votes, (without * weights).sum(axis=2))

    return FitProblem(learn, test, 1 / 3, partial(_choice_correlation, without, votes))


def _choice_correlation(z: Floats, votes: Ints, weights: Floats) -> Statistic:
    """The correlation of being chosen with a low score, among the options of each question.

    `z` is (options, judgments, terms), with the option that was chosen first.
    """
    options = (z * weights).sum(axis=2)
    leads = options.mean(axis=0) - options
    squares = (leads**2).mean(axis=0) * (len(z) - 1)

    def correlation(counts: Floats) -> float:
        spread = measures.mean(squares, counts * votes) ** 0.5
        return measures.mean(leads[0], counts * votes) / spread if spread else 0.0

    return correlation
