"""From choices to the thesis's tables, and to how well each series predicts those in triplets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.study.analysis.rates import (
    Choices,
    Estimate,
    Rates,
    Test,
    agreement_rates,
    correlation,
    line_weights,
    logistic,
    preference_rates,
)
from cisbop.study.design.specification import RANDOM, Rank, RankCondition


@dataclass(frozen=True)
class Preference:
    """How often the target of one condition was chosen."""

    series: str
    rank: Rank
    trials: int
    rate: float
    se: float | None


@dataclass(frozen=True)
class Regression:
    """A series against ln(rank), over its numeric ranks.

    Attributes:
        series: Its name.
        b: The slope of the line through its rates.
        a: The line at rank 1.
        r: |r| over the rates.
        p: The significance of r. Like the thesis's, it knows only the few rates.
        slope: `b` with an interval over observers and queries.
        logit_intercept: That of the logistic fit to single trials.
        logit_slope: Likewise.
    """

    series: str
    b: float
    a: float
    r: float | None
    p: float | None
    slope: Estimate
    logit_intercept: Estimate | None
    logit_slope: Estimate | None


@dataclass(frozen=True)
class Contrast:
    """One series minus another."""

    series: str
    minus: str
    difference: Estimate


@dataclass(frozen=True)
class Difference:
    """Whether the series differ in ``slope``, ``agreement``, or ``level`` at the shared `ranks`."""

    of: str
    test: Test | None
    pairs: list[Contrast]
    ranks: Sequence[int] = ()


class Inference(NamedTuple):
    conditions: list[Preference]
    fits: list[Regression]
    differences: list[Difference]
    over_observers: bool

    def p_values(self) -> dict[str, float | None]:
        """Every test, by name."""
        found: dict[str, float | None] = {}
        for fit in self.fits:
            found[f"{fit.series}: r"] = fit.p
            found[f"{fit.series}: slope"] = fit.slope.p
            found[f"{fit.series}: logistic slope"] = fit.logit_slope.p if fit.logit_slope else None
        for each in self.differences:
            found[f"series differ in {each.of}"] = each.test.p if each.test else None
        return found


def fit_conditions(conditions: Sequence[RankCondition], choices: Choices) -> Inference:
    """All that is reported of some choices, which hold at least one trial of each condition."""
    rates = preference_rates(choices)
    unit = np.eye(len(conditions))
    preferences = [
        Preference(each.series, each.target_rank, int(trials), float(rate), rates.estimate(row).se)
        for each, trials, rate, row in zip(conditions, rates.trials, rates.rate, unit, strict=True)
    ]
    # For each series and numeric rank, the weights that pick its rate out of all the rates.
    picks: dict[str, dict[int, Floats]] = {}
    for each, row in zip(conditions, unit, strict=True):
        if each.target_rank != RANDOM:
            picks.setdefault(each.series, {})[each.target_rank] = row
    lines = {series: by_rank for series, by_rank in picks.items() if len(by_rank) > 1}
    fits = [_fit(series, by_rank, rates) for series, by_rank in lines.items()]
    differences = []
    if len(lines) > 1:
        slopes = {series: _line(by_rank)[1] for series, by_rank in lines.items()}
        differences.append(_difference_between("slope", slopes, rates))
    if len(picks) > 1 and (shared := sorted(set.intersection(*map(set, picks.values())))):
        levels = {name: np.mean([at[r] for r in shared], axis=0) for name, at in picks.items()}
        differences.append(_difference_between("level", levels, rates, shared))
    return Inference(preferences, fits, differences, rates.clustered)


def _line(by_rank: Mapping[int, Floats]) -> Floats:
    """The weights of the rates that give a series's intercept and slope."""
    weights: Floats = line_weights(np.log(list(by_rank))) @ np.array(list(by_rank.values()))
    return weights


def _fit(series: str, by_rank: Mapping[int, Floats], rates: Rates) -> Regression:
    x, picks = np.log(list(by_rank)), np.array(list(by_rank.values()))
    intercept, slope = map(rates.estimate, _line(by_rank))
    r, p = correlation(x, picks @ rates.rate)
    logits: Sequence[Estimate | None] = (None, None)
    if found := logistic(x, picks @ rates.rate, picks @ rates.trials):
        logits = [rates.estimate(row @ picks, value) for value, row in zip(*found, strict=True)]
    return Regression(series, slope.value, intercept.value, r, p, slope, logits[0], logits[1])


def _difference_between(
    of: str, weights: Mapping[str, Floats], rates: Rates, ranks: Sequence[int] = ()
) -> Difference:
    """Whether the series differ in the sums of the rates that their `weights` give."""
    most = np.inf if of == "slope" else 1  # The others are differences between shares.
    pairs = [
        Contrast(
            later, earlier, rates.estimate(weights[later] - weights[earlier]).within(-most, most)
        )
        for earlier, later in combinations(weights, 2)
    ]
    return Difference(of, rates.test(np.diff(list(weights.values()), axis=0)), pairs, ranks)


@dataclass(frozen=True)
class Agreement:
    """The share of choices that a series predicts, and its `p` against chance."""

    series: str
    share: Estimate
    p: float | None


class Predictions(NamedTuple):
    agreements: list[Agreement]
    differences: list[Difference]
    over_observers: bool

    def p_values(self) -> dict[str, float | None]:
        """Every test, by name."""
        found = {f"{each.series}: agreement": each.p for each in self.agreements}
        for each in self.differences:
            found[f"series differ in {each.of}"] = each.test.p if each.test else None
        return found


def score_predictions(
    series: Sequence[str], observer: Ints, triplet: Ints, agrees: Mask, chance: float
) -> Predictions:
    """Every series is scored on every trial. `agrees` is (trials, series)."""
    rates = agreement_rates(observer, triplet, agrees)
    picks = dict(zip(series, np.eye(len(series)), strict=True))
    agreements = [
        Agreement(
            name,
            rates.estimate(pick).within(0, 1),
            rates.estimate(pick, float(pick @ rates.rate) - chance).p,
        )
        for name, pick in picks.items()
    ]
    differences = [_difference_between("agreement", picks, rates)] if len(picks) > 1 else []
    return Predictions(agreements, differences, rates.clustered)


def between_observers(triplets: Sequence[int], choices: Sequence[str]) -> float | None:
    """The share that agree, of all couples of two answers to one triplet, if there are any."""

    def couples(counts: Counter[object]) -> int:
        return sum(count * (count - 1) for count in counts.values())

    possible = couples(Counter(triplets))
    return couples(Counter(zip(triplets, choices, strict=True))) / possible if possible else None
