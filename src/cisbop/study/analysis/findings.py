"""What an analysis finds."""

from dataclasses import asdict, dataclass
from typing import Any

from cisbop.study.analysis.regression import Difference, Preference, Regression
from cisbop.study.analysis.screening import Observer
from cisbop.study.design.specification import Rank


@dataclass(frozen=True)
class Findings:
    """What a study found. The class of each part explains it.

    Attributes:
        design: The thesis's experiment that it repeats, or ``custom``.
        simulated: Whether the answers are simulated. They never are in part.
        simulation: How the simulated observers chose.
        display: What the vectors were computed for.
        library_size: The pictures that were ranked.
        trials: The main trials that count.
        over_observers: Whether there were observers enough for intervals over observers.
        equal_at: For each series whose cues also rank its distractor, where theory expects 0.5.
        min_catch: The share of catch trials that an observer had to pass.
    """

    design: str
    simulated: bool
    simulation: str
    display: str
    library_size: int | None
    trials: int
    fits: list[Regression]
    conditions: list[Preference]
    differences: list[Difference]
    over_observers: bool
    equal_at: dict[str, Rank]
    observers: list[Observer]
    min_catch: float
    notes: list[str]

    @property
    def excluded(self) -> list[Observer]:
        return [observer for observer in self.observers if observer.excluded]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"excluded": [observer.participant for observer in self.excluded]}
