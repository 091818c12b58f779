"""Statistical power: how many observers a study needs."""

import os
from collections import Counter
from collections.abc import Callable

import numpy as np

from cisbop.query.cue_tree import Cues
from cisbop.study.analysis.rates import Choices
from cisbop.study.analysis.regression import fit_conditions
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.sampling import DEFAULT_CUES
from cisbop.study.run.schedule import Kind
from cisbop.study.run.simulation import choice_probabilities, simulated_observers

_LEVEL = 0.05


def power(
    study: Study | str | os.PathLike[str],
    observers: int,
    slope: float = -0.03,
    *,
    cues: Cues = DEFAULT_CUES,
    seeds: range = range(200),
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, float]:
    """For each test, the share of simulations in which p < 0.05. Nothing is stored."""
    study = open_study(study)
    preferences, conditions = choice_probabilities(study, slope, cues), study.design.conditions
    rejected: Counter[str] = Counter()
    for done, seed in enumerate(seeds, 1):
        schedules, choices = zip(
            *simulated_observers(study, preferences, observers, seed), strict=True
        )
        kind, query, condition, _ = map(np.concatenate, zip(*schedules, strict=True))
        observer = np.repeat(np.arange(observers), len(kind) // observers)
        columns = (observer, condition, query, np.concatenate(choices))
        results = fit_conditions(conditions, Choices(*(c[kind == Kind.MAIN] for c in columns)))
        for test, p in results.p_values().items():
            rejected[test] += p is not None and p < _LEVEL
        on_progress(done, len(seeds))
    return {test: count / len(seeds) for test, count in rejected.items()}
