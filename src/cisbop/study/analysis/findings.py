"""What an analysis finds, who is excluded from it, and how it is put in words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from cisbop.errors import StudyError
from cisbop.evaluation.loading import MIN_CATCH, fails_catch_trials
from cisbop.study.analysis.rates import Test
from cisbop.study.analysis.regression import Agreement, Difference, Preference, Regression
from cisbop.study.design.specification import ODD_ONE_OUT, OPTIONS, RANDOM, TWO_CHOICES, Rank
from cisbop.study.run.trials import CATCH, MAIN, AnsweredTrial, T
from cisbop.text import counted


@dataclass(frozen=True)
class Observer:
    """One observer's main trials in brief. In `focus_lost` of them they left the page."""

    participant: str
    trials: int
    finished: bool | None
    catch_trials: int
    catch_passed: int
    excluded: bool
    chose_left: float | None
    median_ms: float | None
    focus_lost: int


def screen_observers(
    trials: Iterable[T], min_catch: float = MIN_CATCH
) -> tuple[list[Observer], list[list[T]]]:
    """Every observer, and the main trials of each who passed enough of the catch trials seen."""
    if not 0 <= min_catch <= 1:
        raise StudyError(f"the share of catch trials to pass is from 0 to 1, not {min_catch}")
    # A spreadsheet may turn the ids 007 and 7 into one, so the observer's number counts too.
    own: dict[tuple[int, str], list[T]] = {}
    for trial in trials:
        name = " ".join(trial.participant.split())
        own.setdefault((trial.observer or 0, name), []).append(trial)
    observers, kept = [], []
    for key in sorted(own):
        main = [trial for trial in own[key] if trial.kind == MAIN]
        observers.append(_observer(own[key], main, min_catch))
        if main and not observers[-1].excluded:
            kept.append(main)
    if not kept:
        if failed := [observer.participant for observer in observers if observer.excluded]:
            raise StudyError(
                f"the catch trials exclude everyone ({', '.join(failed)}): "
                "`cisbop study analyse --min-catch 0` counts them all the same"
            )
        raise StudyError(
            "no main trial has been answered yet: "
            "run `cisbop study serve`, or rehearse with `cisbop study simulate`"
        )
    return observers, kept


def _observer(
    trials: Sequence[AnsweredTrial], main: Sequence[AnsweredTrial], min_catch: float
) -> Observer:
    passed = [trial.passed for trial in trials if trial.kind == CATCH]
    left = [trial.chosen_side == "left" for trial in main if trial.chosen_side]
    times = [trial.reaction_ms for trial in main if trial.reaction_ms is not None]
    return Observer(
        participant=trials[0].participant,
        trials=len(main),
        finished=trials[0].finished,
        catch_trials=len(passed),
        catch_passed=sum(passed),
        excluded=fails_catch_trials(passed, min_catch),
        chose_left=sum(left) / len(left) if left else None,
        median_ms=median(times) if times else None,
        focus_lost=sum(bool(trial.focus_lost) for trial in main),
    )


@dataclass(frozen=True)
class Distractor:
    """What a series's targets were ranked by and set against, as far as the table says."""

    series: str
    target_cues: str
    cues: str
    rank: Rank | None


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a study found. The class of each part explains it.

    Attributes:
        task: ``2afc`` fills `fits`, `conditions`, `distractors` and `equal_at`, and
            the other tasks fill `agreements` and `between_observers`.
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
        between_observers: How often two observers made the same choice in a triplet.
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
    def is_ranked(self) -> bool:
        return self.task == TWO_CHOICES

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

    @property
    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        return " ".join([*_observers(self), *_task(self), *_conditions(self), *_statistics(self)])

    def to_json(self) -> dict[str, Any]:
        excluded = [observer.participant for observer in self.excluded]
        return asdict(self) | {"excluded": excluded, "methods": self.methods}

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write the HTML report, and its figure as SVG and PDF. Returns the report's path."""
        from cisbop.study.analysis.report import write_report

        return write_report(self, Path(folder).expanduser())


def describe_test(test: Test | None) -> str:
    if test is None:
        return "Too few observers to tell"
    p = "< 0.001" if test.p < 0.001 else f"= {test.p:.3f}"
    return f"F{test.df} = {test.f:.2f}, p {p}"


def observer_counts(found: Analysis) -> str:
    """One sentence that accounts for everyone in the list of observers."""
    unfinished = sum(each.finished is False for each in found.included)
    absent = len(found.observers) - len(found.included) - len(found.excluded)
    rule = f"passing less than {found.min_catch:.0%} of the catch trials"
    included = f"{len(found.included):,} included"
    groups = [
        included + f" (of whom {unfinished:,} did not finish)" * bool(unfinished),
        *[f"{len(found.excluded):,} excluded for {rule}"] * bool(found.excluded),
        *[f"{absent:,} who stopped before the main trials"] * bool(absent),
    ]
    who = counted(len(found.observers), "simulated observer" if found.simulated else "observer")
    return f"{who} took part" + (f": {_listed(groups)}." if groups != [included] else ".")


def distractor_phrase(distractor: Distractor) -> str:
    """Such as ``the picture at rank 200 by chroma``."""
    if distractor.rank is None:
        return "not recorded"
    if distractor.rank == RANDOM:
        return "a random picture"
    by = f" by {distractor.cues}" if distractor.cues else ""
    return f"the picture at rank {distractor.rank:,}{by}"


def _observers(found: Analysis) -> Iterator[str]:
    yield observer_counts(found)
    if found.simulation:
        yield f"Their answers were computed, not observed ({found.simulation})."
    counts = [each.trials for each in found.included]
    each = f"{counts[0]:,}" if len(set(counts)) == 1 else f"a median of {median(counts):,g}"
    yield f"The analysis covers {counted(found.trials, 'trial')}, {each} for each observer."


def _task(found: Analysis) -> Iterator[str]:
    if found.is_odd_one_out:
        yield (
            "Each trial showed three pictures in a triangle on a grey background, and the observer "
            "chose the one that differed most from the other two, without a time limit. "
            "The triplets' order and positions were drawn for each observer."
        )
    elif not found.is_ranked:
        yield (
            "Each trial showed a query above two pictures on a grey background, and the observer "
            "chose the one that looked more like the query, without a time limit. "
            "The triplets' order and sides were drawn for each observer."
        )
    else:
        yield (
            "Each trial showed a query above a target and a distractor on a grey background, and "
            "the observer chose the one that looked more like the query, without a time limit. "
            "Order, sides and the assignment of queries to conditions were drawn for each observer."
        )
    if catch := max(each.catch_trials for each in found.observers):
        which = "two pictures were" if found.is_odd_one_out else "one option and the query were"
        yield f"Each session had up to {counted(catch, 'catch trial')}, where {which} the same."
    if found.pictures:
        source = f" from a collection of {found.library_size:,}" if found.library_size else ""
        yield f"The trials used {found.pictures:,} pictures{source}."
    if found.shown_px:
        yield f"A web browser showed each within a square of {found.shown_px} CSS pixels (median)."


def _conditions(found: Analysis) -> Iterator[str]:
    if found.distractors:
        yield "For each query, the other pictures were ranked by similarity, the nearest first."
    for each in found.distractors:
        ranks = [c.rank for c in found.conditions if c.series == each.series]
        numeric = [f"{rank:,}" for rank in ranks if rank != RANDOM]
        by = f" by the metric {each.target_cues}" if each.target_cues else ""
        targets = [f"the picture at rank {_listed(numeric, 'or')}{by}"] * bool(numeric)
        target = ", or ".join(targets + ["a random picture"] * (RANDOM in ranks))
        where = f"In the series “{each.series}”, the" if len(found.distractors) > 1 else "The"
        yield f"{where} target was {target}; the distractor was {distractor_phrase(each)}."
    if found.agreements:
        names = _listed([f"“{each.series}”" for each in found.agreements])
        rule = (
            "as odd the picture outside the pair that it found most alike"
            if found.is_odd_one_out
            else "the picture that it found more like the query"
        )
        yield (
            f"Each metric ({names}) predicted {rule}. We report the share of choices that it "
            f"predicted, where chance is 1/{OPTIONS[found.task]}."
        )
    if found.display:
        yield f"Colours were computed for the display model “{found.display}”."


def _statistics(found: Analysis) -> Iterator[str]:
    if found.fits:
        yield (
            "The share of trials in which the target was chosen was regressed on the natural "
            "logarithm of its rank, by least squares and without random targets."
        )
    if found.over_observers:
        shared = "query" if found.is_ranked else "triplet"
        yield (
            "Standard errors come from a jackknife over observers, plus the variance of trials "
            f"that share a {shared}. The 95% intervals use Student's t, with one degree of "
            "freedom less than the effective number of observers."
        )
    else:
        yield "Standard errors and 95% intervals take the trials as independent."
    if any(difference.test for difference in found.differences):
        yield "Series were compared by Hotelling's test."
    yield f"Practice trials were left out. The analysis was made with cisbop {found.version}."


def _listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else "".join(items)
