"""How far apart two sets are in some variables, and whether they are equivalent."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cisbop.arrays import Floats

EQUIVALENCE_BOUND = 0.25
"""In standard deviations of the pools. Stuart (2010) gives it as the limit of good balance."""

# Values this close differ only by rounding.
_TINY = 1e-9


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
