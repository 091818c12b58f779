"""Timing two things side by side, and printing the table."""

import time
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    """Samples in seconds."""

    work: str
    ours: list[float]
    baseline: str = ""
    theirs: list[float] | None = None


def timed(function, inputs, clock=time.perf_counter, warm_up=3):
    """The time of `function` on each of `inputs`, but for the first few, which warm it up."""
    times = []
    for each in inputs:
        start = clock()
        function(each)
        times.append(clock() - start)
    return times[warm_up:]


def alternating(functions, inputs, clock=time.perf_counter, turn=1):
    """Each function's times, taken in turns so that a busy moment costs all of them alike.

    A turn of several inputs starts with one that does not count, since the others had the caches.
    """
    inputs, times = list(inputs), [[] for _ in functions]
    for function in functions:
        timed(function, inputs[:turn])
    for start in range(0, len(inputs), turn):
        for function, own in zip(functions, times, strict=True):
            own += timed(function, inputs[start : start + turn], clock, warm_up=int(turn > 1))
    return times


def print_header():
    print("| Work | Median | 95th pct. | Baseline | Its median | Ratio |")
    print("|---|--:|--:|---|--:|--:|")


def print_row(row):
    ours = np.median(row.ours)
    cells = [row.work, _duration(ours), _duration(np.percentile(row.ours, 95)), row.baseline]
    if row.theirs is None:
        cells += ["", ""]
    else:
        theirs = np.median(row.theirs)
        ratio = f"{theirs / ours:.2f}× faster" if ours < theirs else f"{ours / theirs:.2f}×"
        cells += [_duration(theirs), ratio]
    print(f"| {' | '.join(cells)} |", flush=True)


def _duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
