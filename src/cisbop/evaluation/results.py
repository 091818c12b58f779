"""What an evaluation finds, with intervals from resampling pictures.

Every figure sees the same draws, so differences pair up.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import JudgmentError, QueryError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEAN_AVERAGE_PRECISION = "mean average precision"
PRECISION_AT_10 = "precision at 10"
SPEARMAN = "spearman correlation"
AGREEMENT = "agreement"
SLOPE = "rank-law slope"
TWO_VOTERS = "two voters agree"
MAJORITY = "majority agrees"
TWO_RATERS = "two raters correlate"
_VOTERS = "voters"
_SIMULATED = " (simulated votes)"

RESAMPLES = 1000

Statistic: TypeAlias = Callable[[Floats], float]
"""A figure, as a function of how often each judgment counts."""
Statistics: TypeAlias = dict[str, Statistic]
"""By the name of the measure, the main one first."""


class Result(NamedTuple):
    """One figure and its 95% interval, which is None if there are too few pictures for one."""

    cues: str
    measure: str
    value: float
    low: float | None
    high: float | None


class RankedVotes(NamedTuple):
    """For each triplet, ln(rank of chosen / rank of other) and the number of votes."""

    log_ratios: Floats
    votes: Ints


@dataclass(frozen=True)
class Evaluation:
    """Iterating gives each metric's results, then their differences, then the voters' own.

    Attributes:
        results: Each metric's main measure comes before its others.
        notes: What the user should know, such as rows that were left out.
        ranked: For triplets, what the rank law is fitted to, by the metric's name.
        simulated: Whether the votes come from simulated observers.
    """

    results: Sequence[Result]
    notes: Sequence[str] = ()
    ranked: Mapping[str, RankedVotes] = field(default_factory=dict, repr=False, compare=False)
    simulated: bool = False

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, cues: str) -> Result:
        """The main result of one metric, by its name."""
        return self.find(cues)

    def find(self, cues: str, measure: str | None = None) -> Result:
        """One result: by default, the metric's main one."""
        for result in self.results:
            if result.cues == cues and measure in (None, result.measure.removesuffix(_SIMULATED)):
                return result
        raise KeyError(cues if measure is None else (cues, measure))

    def chart(self) -> "Figure":
        """How often a picture is chosen, against the log ratio of its rank to the other's."""
        from cisbop.charts.choices import Law, draw_rank_law

        if not self.ranked:
            raise JudgmentError("there is no rank law to draw: it needs triplets and their ranks")
        laws = []
        for name, (log_ratios, votes) in self.ranked.items():
            slope = self.find(name, SLOPE)
            laws.append(Law(name, log_ratios, votes, slope.value, slope.low, slope.high))
        return draw_rank_law(laws, simulated=self.simulated)


def seeded_generator(seed: int) -> np.random.Generator:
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
    random, size = seeded_generator(seed), len(distinct)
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
    rows += [(_VOTERS, measure, next(figures)) for measure in voters]
    # With so few pictures the draws that hold a judgment are all alike, and feign certainty.
    enough = len(np.unique(units)) > len(units) + 1
    return [
        Result(name, measure + _SIMULATED * simulated, float(each[0]), *_interval(each[1:], enough))
        for name, measure, each in rows
    ]


def _interval(draws: Floats, enough: bool) -> tuple[float, float] | tuple[None, None]:
    """The middle 95% of the draws that hold a judgment, if most of them do."""
    defined = draws[~np.isnan(draws)]
    if not enough or len(defined) <= len(draws) / 2:
        return None, None
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return low, high
