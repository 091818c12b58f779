"""Intervals from resampling pictures. Every figure sees the same draws, so differences pair up."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import QueryError
from cisbop.evaluation.results import SIMULATED, VOTERS, Result

RESAMPLES = 1000

Statistic: TypeAlias = Callable[[Floats], float]
"""A figure, as a function of how often each judgment counts."""
Statistics: TypeAlias = dict[str, Statistic]
"""By the name of the measure, the main one first."""


def generator(seed: int) -> np.random.Generator:
    """The one source of chance."""
    if seed < 0:
        raise QueryError(f"a seed is a whole number from 0 up, not {seed}")
    return np.random.default_rng(seed)


def resample(statistics: list[Statistic], units: Ints, seed: int, resamples: int) -> Floats:
    """Each statistic on the judgments as they are, then on each resample: (statistics, 1 + n).

    Pictures are drawn with replacement. A judgment weighs the product of the counts of its
    `units`, since judgments that share a picture are not independent.
    """
    distinct, places = np.unique(units, return_inverse=True)
    random, size = generator(seed), len(distinct)
    figures = np.empty((1 + max(resamples, 0), len(statistics)))
    counts = np.ones(size)
    for figure in figures:
        weights = counts[places].prod(axis=0)
        figure[:] = [statistic(weights) for statistic in statistics]
        counts = np.bincount(random.integers(size, size=size), minlength=size).astype(np.float64)
    return figures.T


def summarise(
    metrics: Mapping[str, Statistics],
    voters: Statistics,
    units: Ints,
    *,
    seed: int,
    resamples: int,
    simulated: bool,
) -> list[Result]:
    """Each metric's results, every two's difference in the main measure, and the voters' own."""
    statistics = [each for group in [*metrics.values(), voters] for each in group.values()]
    figures = iter(resample(statistics, units, seed, resamples))
    rows = [(name, measure, next(figures)) for name in metrics for measure in metrics[name]]
    main = [row for row in rows if row[1] == rows[0][1]]
    rows += [
        (f"{second} - {first}", f"difference in {measure}", later - earlier)
        for (first, measure, earlier), (second, _, later) in combinations(main, 2)
    ]
    rows += [(VOTERS, measure, next(figures)) for measure in voters]
    # With so few pictures the draws that hold a judgment are all alike, and feign certainty.
    enough = len(np.unique(units)) > len(units) + 1
    return [
        Result(name, measure + SIMULATED * simulated, float(each[0]), *_interval(each[1:], enough))
        for name, measure, each in rows
    ]


def _interval(draws: Floats, enough: bool) -> tuple[float, float] | tuple[None, None]:
    """The middle 95% of the draws that hold a judgment, if most of them do."""
    defined = draws[~np.isnan(draws)]
    if not enough or len(defined) <= len(draws) / 2:
        return None, None
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return low, high
