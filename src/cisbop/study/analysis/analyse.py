"""The analysis of a study's folder or exported table, and the power of that analysis."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import StudyError
from cisbop.evaluation.loading import MIN_CATCH
from cisbop.query.cue_tree import Cues
from cisbop.study.analysis.findings import Analysis, Distractor, screen_observers
from cisbop.study.analysis.rates import Choices
from cisbop.study.analysis.regression import (
    Inference,
    Predictions,
    between_observers,
    fit_conditions,
    score_predictions,
)
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.specification import (
    CUSTOM,
    OPTIONS,
    RANDOM,
    TWO_CHOICES,
    Rank,
    RankCondition,
    brief_cues,
)
from cisbop.study.run.schedule import TARGET, Kind
from cisbop.study.run.simulation import choice_probabilities, simulated_observers
from cisbop.study.run.trials import (
    PredictedTrial,
    Trial,
    read_csv,
    real_or_simulated,
    stored_trials,
)
from cisbop.workers.pool import OnProgress

_SIGNIFICANCE_LEVEL = 0.05


def analyse(
    source: Study | str | os.PathLike[str], *, simulated: bool = False, min_catch: float = MIN_CATCH
) -> Analysis:
    """Analyse a study or its exported CSV file.

    Args:
        source: The study, its folder, or the file.
        simulated: Take the simulated answers even though there are people's.
        min_catch: Exclude observers who passed less than this share of their catch trials.
    """
    if isinstance(source, Study) or Path(source).expanduser().is_dir():
        everything = stored_trials(open_study(source))
    else:
        everything = read_csv(source)
    trials, notes = real_or_simulated(everything, simulated)
    observers, kept = screen_observers(trials, min_catch)
    main = [trial for own in kept for trial in own]
    observer = np.repeat(np.arange(len(kept)), list(map(len, kept)))
    if predicted := [trial for trial in main if isinstance(trial, PredictedTrial)]:
        results = _of_predictions(predicted, observer)
    else:
        results = _of_ranks([trial for trial in main if isinstance(trial, Trial)], observer)
    if not results["over_observers"]:
        notes.append(
            "One observer gave all or most answers, so the intervals take trials as independent "
            "and say nothing about other observers."
        )
    sizes = [trial.shown_px for trial in main if trial.shown_px]
    return Analysis(
        design=main[0].design if len({trial.design for trial in main}) == 1 else CUSTOM,
        simulated=main[0].simulated,
        simulation=main[0].simulation,
        display=main[0].display,
        library_size=main[0].library_size,
        pictures=len({name for trial in main for name in trial.pictures if name}),
        shown_px=median_low(sizes) if sizes else None,
        trials=len(main),
        observers=observers,
        min_catch=min_catch,
        notes=notes,
        version=version("cisbop"),
        **results,
    )


def _of_ranks(trials: Sequence[Trial], observer: Ints) -> dict[str, Any]:
    conditions = _conditions(trials)
    place = {(each.series, each.target_rank): at for at, each in enumerate(conditions)}
    choices = Choices(
        observer,
        np.array([place[trial.series, trial.target_rank or RANDOM] for trial in trials]),
        _numbered(trial.query or at for at, trial in enumerate(trials)),
        np.array([trial.chose_target for trial in trials]),
    )
    example = {trial.series: trial for trial in trials}
    return fit_conditions(conditions, choices)._asdict() | {
        "task": TWO_CHOICES,
        "distractors": [
            Distractor(
                t.series,
                brief_cues(t.target_cues),
                brief_cues(t.distractor_cues),
                t.distractor_rank,
            )
            for t in (example[name] for name in dict.fromkeys(c.series for c in conditions))
        ],
        "equal_at": {
            each.series: each.distractor_rank
            for each in conditions
            if each.target_cues and each.target_cues == each.distractor_cues
        },
    }


def _of_predictions(trials: Sequence[PredictedTrial], observer: Ints) -> dict[str, Any]:
    series, task = list(trials[0].predicted), trials[0].TASK
    triplet = _numbered(trial.question for trial in trials)
    agrees = np.array([[t.predicted[name] == t.choice for name in series] for t in trials])
    return score_predictions(series, observer, triplet, agrees, 1 / OPTIONS[task])._asdict() | {
        "task": task,
        "between_observers": between_observers(triplet.tolist(), [t.choice for t in trials]),
    }


def _conditions(trials: Sequence[Trial]) -> list[RankCondition]:
    """Those that have trials, in the design's order."""
    found: dict[tuple[str, Rank], RankCondition] = {}
    for trial in sorted(trials, key=lambda trial: trial.condition or 0):
        rank = trial.target_rank or RANDOM
        other = (trial.distractor_cues, trial.distractor_rank or RANDOM)
        condition = RankCondition(trial.series, trial.target_cues, rank, *other)
        if found.setdefault((trial.series, rank), condition) != condition:
            raise StudyError(
                f"the series {trial.series!r} has rows with different cues or distractors: "
                "analyse different designs apart"
            )
    return list(found.values())


def _numbered(values: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def power(
    study: Study | str | os.PathLike[str],
    observers: int,
    slope: float = -0.03,
    *,
    cues: Cues = None,
    seeds: range = range(200),
    on_progress: OnProgress = lambda done, total: None,
) -> dict[str, float]:
    """For each test, the share of simulations in which p < 0.05. Nothing is stored."""
    study = open_study(study)
    probabilities = choice_probabilities(study, slope, cues)
    rejected: Counter[str] = Counter()
    for done, seed in enumerate(seeds, 1):
        simulated = simulated_observers(study, probabilities, observers, seed)
        schedules, choices = zip(*simulated, strict=True)
        kind, query, condition, _ = map(np.concatenate, zip(*schedules, strict=True))
        observer = np.repeat(np.arange(observers), len(kind) // observers)
        columns = (observer, condition, query, np.concatenate(choices))
        for test, p in _tested(study, *(c[kind == Kind.MAIN] for c in columns)).p_values().items():
            rejected[test] += p is not None and p < _SIGNIFICANCE_LEVEL
        on_progress(done, len(seeds))
    return {test: count / len(seeds) for test, count in rejected.items()}


def _tested(
    study: Study, observer: Ints, condition: Ints, query: Ints, role: Ints
) -> Inference | Predictions:
    if not study.design.is_ranked:
        agrees = np.transpose(study.predictions)[query] == role[:, None]
        series = [each.label for each in study.design.series]
        return score_predictions(series, observer, query, agrees, 1 / OPTIONS[study.design.task])
    return fit_conditions(study.conditions, Choices(observer, condition, query, role == TARGET))
