"""Who took part, and who is excluded by the catch trials."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from cisbop.errors import StudyError
from cisbop.evaluation.study_tables import MIN_CATCH, fails_catch_trials
from cisbop.study.run.trials import CATCH, MAIN, AnsweredTrial, T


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


def screen(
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
