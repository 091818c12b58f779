"""A study's answers as judgments for `evaluate` and `fit`."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.evaluation.judgments import Dataset, Triplets
from cisbop.study.analysis.screening import screen
from cisbop.study.design.folder import Study, is_study, open_study
from cisbop.study.run.trials import of_one_origin, stored_trials

__all__ = ["is_study", "study_dataset"]


def study_dataset(folder: Study | str | os.PathLike[str], cues: Sequence[Cue | str]) -> Dataset:
    """The main trials that `analyse` would count, as votes on triplets, with vectors of `cues`.

    The reference sample is the library's, so that weights fitted here suit a search there.
    """
    study = open_study(folder)
    collection = study.collection([find_cue(c) if isinstance(c, str) else c for c in cues])
    trials, notes = of_one_origin(stored_trials(study), simulated=False)
    observers, kept = screen(trials)
    if excluded := [observer.participant for observer in observers if observer.excluded]:
        notes.append(f"Excluded by the catch trials: {', '.join(excluded)}.")
    row = {name: number for number, name in enumerate(study.pictures)}
    votes = Counter(
        (row[t.query], row[t.target], row[t.distractor])
        if t.chose_target
        else (row[t.query], row[t.distractor], row[t.target])
        for own in kept
        for t in own
    )
    unnamed = ["(reference sample)"] * (len(collection) - len(row))
    return Dataset(
        collection,
        [*study.pictures, *unnamed],
        Triplets(*np.array([(*triplet, count) for triplet, count in votes.items()]).T),
        study.display,
        by_query=True,
        simulated=trials[0].simulated,
        population=study.library_size,
        notes=notes,
    )
