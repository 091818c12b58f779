"""What an evaluation finds, with intervals from resampling pictures.

Every figure sees the same draws, so differences pair up.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import QueryError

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
CEILING_LOW, CEILING_HIGH = "noise ceiling, lower bound", "noise ceiling, upper bound"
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
        chance: The main measure of a metric that knows nothing, where that is one number.
    """

    results: Sequence[Result]
    notes: Sequence[str] = ()
    ranked: Mapping[str, RankedVotes] = field(default_factory=dict, repr=False, compare=False)
    simulated: bool = False
    chance: float | None = field(default=None, repr=False, compare=False)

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

    @property
    def noise_ceiling(self) -> tuple[float, float] | None:
        """Bounds on the best score that any metric could have, if questions were repeated."""
        with suppress(KeyError):
            return self.find(_VOTERS, CEILING_LOW).value, self.find(_VOTERS, CEILING_HIGH).value
        return None

    def chart(self) -> "Figure":
        """Every metric's main measure against the noise ceiling, and for triplets the rank law."""
        from cisbop.charts.choices import Law, Scale, Share, draw_evaluation

        measure = self.results[0].measure
        shares = [Share(each.cues, *each[2:]) for each in self.results if each.measure == measure]
        laws = []
        for name, (log_ratios, votes) in self.ranked.items():
            slope = self.find(name, SLOPE)
            laws.append(Law(name, log_ratios, votes, slope.value, slope.low, slope.high))
        scale = Scale(measure.capitalize(), self.chance, self.noise_ceiling)
        return draw_evaluation(shares, scale, laws, simulated=self.simulated)

    def _repr_html_(self) -> str:
        """A notebook shows this."""

        def row(kind: str, cells: Iterable[object]) -> str:
            texts = (f"{c:z.3f}" if isinstance(c, float) else escape(str(c or "")) for c in cells)
            return "<tr>" + "".join(f"<{kind}>{text}</{kind}>" for text in texts) + "</tr>"

        body = "".join(row("td", result) for result in self.results)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return (
            f"<table><thead>{row('th', Result._fields)}</thead><tbody>{body}</tbody></table>{notes}"
        )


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
