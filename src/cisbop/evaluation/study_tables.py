"""A study's exported table as a judgment file: which of its rows are votes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress

import numpy as np

from cisbop.arrays import Mask
from cisbop.spreadsheets import Table

MIN_CATCH = 0.75
"""The share of catch trials that an observer has to pass."""


def fails_catch_trials(passed: Sequence[bool], min_catch: float = MIN_CATCH) -> bool:
    return bool(passed) and sum(passed) / len(passed) < min_catch


def failing(catch_trials: Iterable[tuple[Hashable, bool]]) -> set[Hashable]:
    """The observers to exclude, from each catch trial's observer and whether it was passed."""
    passed = defaultdict(list)
    for observer, is_right in catch_trials:
        passed[observer].append(is_right)
    return {observer for observer, own in passed.items() if fails_catch_trials(own)}


def is_study_table(table: Table) -> bool:
    return all(column in table for column in ("participant", "simulated", "kind"))


def of_kind(table: Table, kind: str) -> Mask:
    return np.array([cell.lower() == kind for cell in table.texts("kind")])


def excluded(table: Table) -> Mask:
    """The rows of excluded observers. Without that column, the catch trials tell."""
    if "excluded" in table:
        return table.flags("excluded")
    columns = [name for name in ("observer", "participant", "simulated") if name in table]
    observers = list(zip(*map(table.texts, columns), strict=True))
    if "chose_target" in table:
        right = table.flags("chose_target").tolist()
    else:
        trials = zip(*map(table.texts, ("odd", "a", "b", "c")), strict=True)
        right = [shown.count(odd) == 1 for odd, *shown in trials]
    left_out = failing(compress(zip(observers, right, strict=True), of_kind(table, "catch")))
    return np.array([observer in left_out for observer in observers])
