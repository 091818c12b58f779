"""A study's answers as judgments for `evaluate` and `fit`."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cisbop.evaluation.judgments import Dataset, OddOnesOut, Triplets
from cisbop.study.analysis.findings import screen_observers
from cisbop.study.design.folder import Study, open_study
from cisbop.study.run.trials import (
    AnsweredTrial,
    OddTrial,
    TripletTrial,
    real_or_simulated,
    stored_trials,
)


def study_dataset(folder: Study | str | os.PathLike[str]) -> Dataset:
    """The main trials that `analyse` would count, as votes, with every metric of the study.

    The reference sample is the library's, so that weights fitted here suit a search there.
    """
    study = open_study(folder)
    trials, notes = real_or_simulated(stored_trials(study), simulated=False)
    observers, kept = screen_observers(trials)
    if excluded := [observer.participant for observer in observers if observer.excluded]:
        notes.append(f"Excluded by the catch trials: {', '.join(excluded)}.")
    row = {name: number for number, name in enumerate(study.pictures)}
    votes = Counter(tuple(row[name] for name in _vote(trial)) for own in kept for trial in own)
    kind = OddOnesOut if study.design.is_odd_one_out else Triplets
    unnamed = ["(reference sample)"] * (len(study.collection) - len(row))
    return Dataset(
        study.collection,
        [*study.pictures, *unnamed],
        kind(*np.array([(*vote, count) for vote, count in votes.items()]).T),
        study.display,
        by_query=True,
        simulated=trials[0].simulated,
        population=study.library_size,
        notes=notes,
        terms_of=study.terms,
    )


def _vote(trial: AnsweredTrial) -> Sequence[str]:
    """The pictures in the order of `OddOnesOut` or of `Triplets`."""
    if isinstance(trial, OddTrial):
        return sorted(trial.pictures, key=lambda name: (name != trial.odd, name))
    if isinstance(trial, TripletTrial):
        return trial.pictures
    query, target, distractor = trial.pictures
    return (query, target, distractor) if trial.passed else (query, distractor, target)
