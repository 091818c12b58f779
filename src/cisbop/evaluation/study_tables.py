"""A study's exported table as a judgment file: which of its rows are votes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Mask
from cisbop.spreadsheets import Table

MIN_CATCH = 0.75
"""The share of catch trials that an observer has to pass."""


def fails_catch_trials(passed: Sequence[bool], min_catch: float = MIN_CATCH) -> bool:
    return bool(passed) and sum(passed) / len(passed) < min_catch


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
    passed = defaultdict(list)
    for row in np.flatnonzero(of_kind(table, "catch")):
        passed[observers[row]].append(right[row])
    failing = {observer for observer, own in passed.items() if fails_catch_trials(own)}
    return np.array([observer in failing for observer in observers])
