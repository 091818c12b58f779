"""Odd one out: how often each series predicts the choice, and how often observers agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.study.analysis.rates import Estimate, agreement_rates
from cisbop.study.analysis.regression import Difference, difference_between

CHANCE = 1 / 3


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
    series: Sequence[str], observer: Ints, triplet: Ints, agrees: Mask
) -> Predictions:
    """Every series is scored on every trial. `agrees` is (trials, series)."""
    rates = agreement_rates(observer, triplet, agrees)
    picks = dict(zip(series, np.eye(len(series)), strict=True))
    agreements = [
        Agreement(
            name,
            rates.estimate(pick).within(0, 1),
            rates.estimate(pick, float(pick @ rates.rate) - CHANCE).p,
        )
        for name, pick in picks.items()
    ]
    differences = [difference_between("agreement", picks, rates)] if len(picks) > 1 else []
    return Predictions(agreements, differences, rates.clustered)


def between_observers(triplets: Sequence[int], choices: Sequence[str]) -> float | None:
    """The share that agree, of all couples of two answers to one triplet, if there are any."""

    def couples(counts: Counter[object]) -> int:
        return sum(count * (count - 1) for count in counts.values())

    possible = couples(Counter(triplets))
    return couples(Counter(zip(triplets, choices, strict=True))) / possible if possible else None
