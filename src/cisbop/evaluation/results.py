"""What an evaluation finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from cisbop.arrays import Floats, Ints
from cisbop.errors import JudgmentError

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
VOTERS = "voters"
SIMULATED = " (simulated votes)"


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
            if result.cues == cues and measure in (None, result.measure.removesuffix(SIMULATED)):
                return result
        raise KeyError(cues if measure is None else (cues, measure))

    def chart(self) -> "Figure":
        """How often a picture is chosen, against the log ratio of its rank to the other's."""
        from cisbop.charts.rank_law import Law, draw_rank_law

        if not self.ranked:
            raise JudgmentError("there is no rank law to draw: it needs triplets and their ranks")
        laws = []
        for name, (log_ratios, votes) in self.ranked.items():
            slope = self.find(name, SLOPE)
            laws.append(Law(name, log_ratios, votes, slope.value, slope.low, slope.high))
        return draw_rank_law(laws, simulated=self.simulated)
