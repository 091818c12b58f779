"""Choosing close pairs from two pools so that the sets have equal means, and testing that balance.

The closest pairs come first, by optimal assignment. They lean towards each pool's own mean, so
members are then exchanged, at a rising penalty on imbalance, until the means agree. Where the pools
barely overlap, last exchanges serve the largest standardised difference alone.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import linear_sum_assignment

from cisbop.arrays import Floats, Ints

EQUIVALENCE_BOUND = 0.25
"""In standard deviations of the pools. Stuart (2010) gives it as the limit of good balance."""

# Values this close differ only by rounding.
_TINY = 1e-9
_PENALTIES = 4.0 ** np.arange(13)
_LEAST_CANDIDATES = 500
_GAIN = 1e-9
# A standardised difference is reported to four places.
_VISIBLE = 1e-4


def choose_pairs(cost: Floats, a: Floats, b: Floats, count: int, goal: float) -> tuple[Ints, Ints]:
    """The members of `count` pairs in each pool, the closest pair first.

    Args:
        cost: How unlike each member of one pool is to each of the other, as (a, b).
        a: The first pool's variables (members, variables), in standard deviations.
        b: The second pool's.
        count: At most the size of the smaller pool.
        goal: The standardised difference in every variable at which the search stops.
    """

    def imbalance(pairs: tuple[Ints, Ints]) -> float:
        return float(np.abs(standardised_differences(a[pairs[0]], b[pairs[1]])).max())

    best = pairs = _closest(cost, count)
    for penalty in _PENALTIES.tolist():
        if imbalance(best) <= goal:
            break
        pairs = _exchanged(cost, a, b, *pairs, penalty)
        best = min(best, pairs, key=imbalance)
    best = _paired(cost, *_refined(a, b, *best, goal))
    order = np.argsort(cost[best], kind="stable")
    return best[0][order], best[1][order]


def _closest(cost: Floats, count: int) -> tuple[Ints, Ints]:
    """The pairs of least total cost, among the members that have the nearest partners."""
    most = max(_LEAST_CANDIDATES, 2 * count)
    rows, columns = (np.argsort(cost.min(axis=axis), kind="stable")[:most] for axis in (1, 0))
    # Free dummy partners take the members that are not wanted, but may not take each other.
    padded = np.zeros((len(rows) + len(columns) - count,) * 2)
    padded[: len(rows), : len(columns)] = cost[np.ix_(rows, columns)]
    padded[len(rows) :, len(columns) :] = np.inf
    first, second = linear_sum_assignment(padded)
    real = (first < len(rows)) & (second < len(columns))
    return rows[first[real]], columns[second[real]]


def _exchanged(
    cost: Floats, a: Floats, b: Floats, first: Ints, second: Ints, penalty: float
) -> tuple[Ints, Ints]:
    """Exchange members while that lowers the mean cost + `penalty` × the squared imbalance."""
    first, second = first.copy(), second.copy()
    sides = ((cost, a, b, first, second), (cost.T, b, a, second, first))
    while True:
        moves = [_best_exchange(*side, penalty) for side in sides]
        side = int(moves[1][0] > moves[0][0])
        gain, pair, newcomer = moves[side]
        if gain <= _GAIN:
            break
        (first, second)[side][pair] = newcomer
    return _paired(cost, first, second)


def _paired(cost: Floats, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    rows, columns = linear_sum_assignment(cost[np.ix_(first, second)])
    return first[rows], second[columns]


def _best_exchange(
    cost: Floats, own: Floats, other: Floats, members: Ints, partners: Ints, penalty: float
) -> tuple[float, int, int]:
    """The most that replacing one of `members` gains, in which pair, and by whom."""
    count = len(members)
    gap = own[members].mean(axis=0) - other[partners].mean(axis=0)
    without, added = gap - own[members] / count, own / count
    squares = (added**2).sum(axis=1)[:, None] + 2 * added @ without.T + (without**2).sum(axis=1)
    gains = (cost[members, partners] - cost[:, partners]) / count + penalty * (gap @ gap - squares)
    gains[members] = -np.inf
    newcomer, pair = np.unravel_index(gains.argmax(), gains.shape)
    return float(gains[newcomer, pair]), int(pair), int(newcomer)


def _refined(a: Floats, b: Floats, first: Ints, second: Ints, goal: float) -> tuple[Ints, Ints]:
    """Exchange members while that lowers the largest standardised difference towards `goal`."""
    first, second = first.copy(), second.copy()
    while (largest := np.abs(standardised_differences(a[first], b[second])).max()) > goal:
        after = [_largest_after(a, first, b[second]), _largest_after(b, second, a[first])]
        side = int(after[1].min() < after[0].min())
        if after[side].min() > largest - _VISIBLE:
            break
        newcomer, place = np.unravel_index(after[side].argmin(), after[side].shape)
        (first, second)[side][place] = newcomer
    return first, second


def _largest_after(pool: Floats, members: Ints, others: Floats) -> Floats:
    """The largest standardised difference once a newcomer takes a place: (pool, members)."""
    count, largest = len(members), np.zeros((len(pool), len(members)))
    for values, other in zip(pool.T, others.T, strict=True):
        chosen = values[members]
        mean = (chosen.sum() - chosen + values[:, None]) / count
        squares = chosen @ chosen - chosen**2 + values[:, None] ** 2
        variance = ((squares - count * mean**2) / (count - 1) + other.var(ddof=1)) / 2
        largest = np.maximum(largest, np.abs(mean - other.mean()) / np.sqrt(variance.clip(_GAIN)))
    largest[members] = np.inf
    return largest


class Balance(NamedTuple):
    """One variable in the two pools (``before``) or in the chosen sets (``after``).

    Attributes:
        on: The statistic or the cues.
        stage: ``before`` or ``after``.
        n_a: The number of pictures in the first set, whose mean and deviation follow.
        difference: The difference of the means over the pooled standard deviation.
        p_equivalence: Two one-sided t-tests. Below 0.05, the means lie within the bound.
        pair_difference: How far apart the pictures of a pair are on average. Before, any two.
    """

    on: str
    stage: str
    n_a: int
    mean_a: float
    sd_a: float
    n_b: int
    mean_b: float
    sd_b: float
    difference: float
    p_equivalence: float
    pair_difference: float


def pooled_deviation(a: Floats, b: Floats) -> Floats:
    """The root of the mean of two sets' variances, along their first axis. It is never 0."""
    variance = (a.var(axis=0, ddof=1) + b.var(axis=0, ddof=1)) / 2
    return np.asarray(np.maximum(np.sqrt(variance), _TINY))


def standardised_differences(a: Floats, b: Floats) -> Floats:
    """Cohen's d of two sets (members, variables)."""
    return np.asarray((a.mean(axis=0) - b.mean(axis=0)) / pooled_deviation(a, b))


def equivalence(a: Floats, b: Floats, bound: float, *, paired: bool) -> float:
    """The p of two one-sided tests that the means differ by less than `bound` (Lakens 2017)."""
    if paired:
        variance, df = float((a - b).var(ddof=1)) / len(a), len(a) - 1.0
    else:
        parts = np.maximum([each.var(ddof=1) / len(each) for each in (a, b)], _TINY**4)
        variance = parts.sum()
        df = variance**2 / (parts**2 / [len(a) - 1, len(b) - 1]).sum()
    t = (abs(a.mean() - b.mean()) - bound) / max(variance**0.5, _TINY**2)
    return float(special.stdtr(df, t))


def balance_of(
    on: str, a: Floats, b: Floats, bound: float, pair_difference: float, *, paired: bool
) -> Balance:
    """One row of the table."""
    return Balance(
        on,
        "after" if paired else "before",
        *(len(a), float(a.mean()), float(a.std(ddof=1))),
        *(len(b), float(b.mean()), float(b.std(ddof=1))),
        float(standardised_differences(a, b)),
        equivalence(a, b, bound, paired=paired),
        pair_difference,
    )
