"""What an analysis finds."""

from dataclasses import asdict, dataclass, field
from typing import Any

from cisbop.study.analysis.predictions import Agreement
from cisbop.study.analysis.regression import Difference, Preference, Regression
from cisbop.study.analysis.screening import Observer
from cisbop.study.design.specification import ODD_ONE_OUT, Rank


@dataclass(frozen=True)
class Distractor:
    """What a series's targets were ranked by and set against, as far as the table says."""

    series: str
    target_cues: str
    cues: str
    rank: Rank | None


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a study found. The class of each part explains it.

    Attributes:
        task: ``2afc`` fills `fits`, `conditions`, `distractors` and `equal_at`, and
            ``odd-one-out`` fills `agreements` and `between_observers`.
        design: The thesis's experiment that it repeats, or ``custom``.
        simulated: Whether the answers are simulated. They are never mixed with people's.
        simulation: How the simulated observers chose.
        display: What the vectors were computed for.
        library_size: The pictures that the study was drawn from.
        pictures: The different pictures in the trials that count.
        shown_px: The median size at which they were shown, in CSS pixels.
        trials: The main trials that count.
        over_observers: Whether there were observers enough for intervals over observers.
        equal_at: For each series whose cues also rank its distractor, where theory expects 0.5.
        between_observers: How often two observers chose the same odd one.
        min_catch: The share of catch trials that an observer had to pass.
        version: That of the cisbop that made the analysis.
    """

    task: str
    design: str
    simulated: bool
    simulation: str
    display: str
    library_size: int | None
    pictures: int
    shown_px: int | None
    trials: int
    fits: list[Regression] = field(default_factory=list)
    conditions: list[Preference] = field(default_factory=list)
    distractors: list[Distractor] = field(default_factory=list)
    equal_at: dict[str, Rank] = field(default_factory=dict)
    agreements: list[Agreement] = field(default_factory=list)
    between_observers: float | None = None
    differences: list[Difference]
    over_observers: bool
    observers: list[Observer]
    min_catch: float
    notes: list[str]
    version: str

    @property
    def is_odd_one_out(self) -> bool:
        return self.task == ODD_ONE_OUT

    @property
    def included(self) -> list[Observer]:
        """Those whose main trials count."""
        return [each for each in self.observers if each.trials and not each.excluded]

    @property
    def excluded(self) -> list[Observer]:
        return [observer for observer in self.observers if observer.excluded]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"excluded": [observer.participant for observer in self.excluded]}
