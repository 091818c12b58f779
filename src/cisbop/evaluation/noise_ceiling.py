"""How well people agree with each other, and from that how well any metric could agree with them.

The noise ceiling is the score of the best possible metric. It is unknown, so it gets two bounds
(after Nili et al. 2014). The lower one predicts each answer from the other answers to its question.
All of this needs questions that were answered more than once, and rests on those alone.
"""

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.evaluation import measures, results
from cisbop.evaluation.judgments import Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.results import Statistic, Statistics


def of_voters(judged: Judgments) -> Statistics:
    """Empty if no question was answered more than once."""
    match judged:
        case Labels():
            return {}
        case Pairs():
            return _of_ratings(judged)
        case Triplets():
            return _of_votes(judged, (judged.chosen > judged.other).astype(np.intp), 2)
        case OddOnesOut():
            place = (judged.odd > judged.a).astype(np.intp) + (judged.odd > judged.b)
            return _of_votes(judged, place, 3)


def _of_votes(judged: Triplets | OddOnesOut, option: Ints, options: int) -> Statistics:
    question = judged.questions
    rows = np.unique(question, return_index=True)[1]
    counts = np.bincount(options * question + option, judged.votes, options * len(rows))
    counts = counts.reshape(-1, options)
    repeated = counts.sum(axis=1) > 1
    rows, counts = rows[repeated], counts[repeated]
    votes = counts.sum(axis=1)
    couples = votes * (votes - 1)
    agreeing = (counts * (counts - 1)).sum(axis=1) / couples

    def mean(shares: Floats, sizes: Floats = couples) -> Statistic:
        """By couples, the questions with many votes count most, and their bounds are tightest."""
        return lambda weights: measures.mean(shares, sizes * weights[rows])

    largest = counts.max(axis=1) / votes
    two, majority, lower = mean(agreeing), mean(largest), mean(_left_out(counts) / votes)

    def upper(weights: Floats) -> float:
        by_spread = _most_for_agreement(two(weights), options)
        return float(np.maximum(np.minimum(majority(weights), by_spread), lower(weights)))

    statistics: Statistics = {
        results.TWO_VOTERS: two,
        results.MAJORITY: mean(largest, votes),
        results.CEILING_LOW: lower,
        results.CEILING_HIGH: upper,
    }
    return statistics if len(rows) else {}


def _left_out(counts: Floats) -> Floats:
    """For each question, the votes that side with the majority of its other votes. Ties share."""
    others = counts[:, None] - np.eye(counts.shape[1])
    leading = others == others.max(axis=2, keepdims=True)
    return np.asarray(np.vecdot(counts, leading.diagonal(axis1=1, axis2=2) / leading.sum(axis=2)))


def _most_for_agreement(two_voters: float, options: int) -> float:
    """The most that a metric can agree, given how often two voters do.

    With few votes a question, the majority's own share is far too high. But two voters agree with
    probability Σp², which limits how far the largest p can lie above 1/k.
    """
    return float(1 / options + np.sqrt((1 - 1 / options) * np.maximum(two_voters - 1 / options, 0)))


def _of_ratings(pairs: Pairs) -> Statistics:
    question, level = pairs.questions, measures.levels(pairs.similarity)
    order = np.argsort(question, kind="stable")
    again = np.diff(question[order]) == 0
    first, second = order[:-1][again], order[1:][again]
    # A symmetric matrix, written out in full, repeats each rating without a second opinion.
    if len(first) < 3 or (level[first] == level[second]).all():
        return {}

    def correlation(rows: Ints, predicted: Floats) -> Statistic:
        levels = level[rows], measures.levels(predicted)
        return lambda weights: measures.spearman_of_levels(*levels, weights[rows])

    rows = np.union1d(first, second)
    count, total = (np.bincount(question, w)[question[rows]] for w in (None, pairs.similarity))
    return {
        results.TWO_RATERS: correlation(
            np.r_[first, second], pairs.similarity[np.r_[second, first]]
        ),
        results.CEILING_LOW: correlation(rows, (total - pairs.similarity[rows]) / (count - 1)),
        results.CEILING_HIGH: correlation(rows, total / count),
    }
