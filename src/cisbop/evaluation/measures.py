"""Measures of agreement, as plain functions on arrays. A lower score always means more alike.

Each function of many judgments takes their `weights`. A whole weight counts as that many copies
of the judgment, which is how the bootstrap resamples. With no weight at all the result is NaN.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats, Ints, Mask

Weights: TypeAlias = NDArray[np.floating[Any] | np.integer[Any]]


def mean(values: Floats, weights: Weights | None = None) -> float:
    """The weighted mean."""
    weights = np.ones(len(values)) if weights is None else weights
    total = float(weights.sum())
    return float(values @ weights) / total if total else np.nan


def average_precision(scores: Floats, relevant: Mask) -> float:
    """The mean, over the relevant pictures, of the precision down to each. In (0, 1].

    Tied pictures all take the last of their ranks, so the order of a file earns nothing.
    """
    wanted = np.sort(scores[relevant])
    found = np.searchsorted(wanted, wanted, side="right")
    return mean(found / np.searchsorted(np.sort(scores), wanted, side="right"))


def precision_at(scores: Floats, relevant: Mask, n: int = 10) -> float:
    """The share of the best `n` that are relevant (thesis 6.1). Ties share the last places."""
    n = min(n, len(scores))
    last = np.partition(scores, n - 1)[n - 1]
    ahead, level = relevant[scores < last], relevant[scores == last]
    return float(ahead.sum() + (n - len(ahead)) * level.mean()) / n


def levels(values: Floats) -> Ints:
    """Each value's place among the distinct ones, from 0."""
    return np.unique(values, return_inverse=True)[1]


def spearman_of_levels(x: Ints, y: Ints, weights: Weights | None = None) -> float:
    """Spearman's rank correlation, with mean ranks for ties. It is 0 if either never varies.

    It takes the values' `levels`, so that a bootstrap sorts only once.
    """
    weights = np.ones(len(x)) if weights is None else weights
    if not weights.any():
        return np.nan
    (x_ranks, x_squares), (y_ranks, y_squares) = _centred(x, weights), _centred(y, weights)
    spread = (x_squares * y_squares) ** 0.5
    return float((x_ranks * y_ranks) @ weights) / spread if spread else 0.0


def _centred(level: Ints, weights: Weights) -> tuple[Floats, float]:
    """Ranks less their mean, and their weighted sum of squares."""
    sizes = np.bincount(level, weights)
    ends = np.cumsum(sizes)
    ranks = ends - sizes / 2 - ends[-1] / 2
    return ranks[level], float(ranks**2 @ sizes)


def agreement(chosen: Floats, other: Floats, weights: Weights | None = None) -> float:
    """The share of votes whose chosen picture has the lower score. A tie counts half."""
    return mean((1 + np.sign(other - chosen)) / 2, weights)


def predicted_odd(without: Floats) -> Floats:
    """1 for the odd one of each three pictures and 0 for the others. Tied pictures share the 1.

    `without` is (3, triplets): the score of the pair that is left without each picture.
    """
    closest = without == without.min(axis=0)
    return np.asarray(closest / closest.sum(axis=0))


def ranks(scores: Floats, sample: Floats, total: int) -> Floats:
    """The rank from 1 of each of `scores` among `total` pictures, with mean ranks for ties.

    `sample` holds the scores of the remaining pictures: all of them, or a random part that
    then stands for the rest.
    """

    def ahead(among: Floats) -> Floats:
        ordered = np.sort(among)
        return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2

    return 0.5 + ahead(scores) + ahead(sample) * (total - len(scores)) / max(len(sample), 1)


def rank_law_slope(log_ratios: Floats, weights: Weights | None = None) -> float:
    """The slope b of p(choice) = 0.5 + b·x, from each vote's x = ln(rank chosen / rank other).

    Least squares on each vote entered twice, as (x, 1) and (−x, 0), gives Σx / 2Σx².
    """
    squares = mean(log_ratios**2, weights)
    return mean(log_ratios, weights) / (2 * squares) if squares else 0.0


class Tally(NamedTuple):
    """The distinct questions among some triplets: the first row of each, and its split of votes."""

    rows: Ints
    majority: Floats
    minority: Floats


def tally(query: Ints, chosen: Ints, other: Ints, votes: Ints) -> Tally:
    """The questions that got more than one vote."""
    questions = np.column_stack([query, np.minimum(chosen, other), np.maximum(chosen, other)])
    _, rows, question = np.unique(questions, axis=0, return_index=True, return_inverse=True)
    sides = [np.bincount(question, votes * side) for side in (chosen < other, chosen > other)]
    minority, majority = np.sort(sides, axis=0)
    repeated = majority + minority > 1
    return Tally(rows[repeated], majority[repeated], minority[repeated])


def voter_agreement(majority: Floats, minority: Floats, weights: Weights | None = None) -> float:
    """The share that agree, of all the couples of two votes on one question."""
    couples = (majority + minority) * (majority + minority - 1) / 2
    agreeing = 1 - majority * minority / couples
    return mean(agreeing, couples if weights is None else couples * weights)


def majority_agreement(majority: Floats, minority: Floats, weights: Weights | None = None) -> float:
    """The `agreement` of always siding with the majority, which no metric can beat."""
    votes = majority + minority
    return mean(majority / votes, votes if weights is None else votes * weights)
