"""Timing two things side by side, and printing the table."""

import time
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    """Samples in seconds. A target is ("faster", 20) or ("at most", 2.5)."""

    work: str
    ours: list[float]
    baseline: str = ""
    theirs: list[float] | None = None
    target: tuple[str, float] | None = None


def timed(function, inputs, clock=time.perf_counter, warm_up=3):
    """The time of `function` on each of `inputs`, after some calls that do not count."""
    inputs, times = list(inputs), []
    for each in inputs[-warm_up:] if warm_up else ():
        function(each)
    for each in inputs:
        start = clock()
        function(each)
        times.append(clock() - start)
    return times


def alternating(functions, inputs, clock=time.perf_counter):
    """Each function's times, taken in turns so that a busy moment costs all of them alike."""
    inputs = list(inputs)
    for function in functions:
        function(inputs[-1])
    turns = [[timed(f, [each], clock, warm_up=0)[0] for f in functions] for each in inputs]
    return np.transpose(turns).tolist()


def print_header():
    print("| Work | Median | 95th pct. | Baseline | Its median | Ratio | Target |")
    print("|---|--:|--:|---|--:|--:|---|")


def print_row(row):
    ours = np.median(row.ours)
    cells = [row.work, _duration(ours), _duration(np.percentile(row.ours, 95)), row.baseline]
    if row.theirs is None:
        cells += ["", "", ""]
    else:
        theirs = np.median(row.theirs)
        kind, goal = row.target or ("faster" if ours < theirs else "at most", None)
        ratio = theirs / ours if kind == "faster" else ours / theirs
        is_met = goal and (ratio >= goal if kind == "faster" else ratio <= goal)
        wanted = f"{goal}× faster" if kind == "faster" else f"at most {goal}×"
        verdict = "" if goal is None else f"{wanted}: {'met' if is_met else 'MISSED'}"
        cells += [_duration(theirs), f"{ratio:.2f}×{' faster' * (kind == 'faster')}", verdict]
    print(f"| {' | '.join(cells)} |", flush=True)


def _duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
