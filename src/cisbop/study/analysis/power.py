"""Statistical power: how many observers a study needs."""

import os
from collections import Counter
from collections.abc import Callable

import numpy as np

from cisbop.arrays import Ints
from cisbop.query.cue_tree import Cues
from cisbop.study.analysis.predictions import Predictions, score_predictions
from cisbop.study.analysis.rates import Choices
from cisbop.study.analysis.regression import Inference, fit_conditions
from cisbop.study.design.folder import Study, open_study
from cisbop.study.run.schedule import TARGET, Kind
from cisbop.study.run.simulation import choice_probabilities, simulated_observers

_LEVEL = 0.05


def power(
    study: Study | str | os.PathLike[str],
    observers: int,
    slope: float = -0.03,
    *,
    cues: Cues = None,
    seeds: range = range(200),
    on_progress: Callable[[int, int], None] = lambda done, total: None,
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
            rejected[test] += p is not None and p < _LEVEL
        on_progress(done, len(seeds))
    return {test: count / len(seeds) for test, count in rejected.items()}


def _tested(
    study: Study, observer: Ints, condition: Ints, query: Ints, role: Ints
) -> Inference | Predictions:
    if study.design.is_odd_one_out:
        agrees = np.transpose(study.predictions)[query] == role[:, None]
        series = [each.label for each in study.design.series]
        return score_predictions(series, observer, query, agrees)
    return fit_conditions(study.conditions, Choices(observer, condition, query, role == TARGET))
