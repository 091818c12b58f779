"""Dividing the pictures that were read into the two pools of a match."""

import numpy as np

from cisbop.arrays import Ints
from cisbop.stimuli.measurements import Measurements
from cisbop.text import counted


def divide(
    found: Measurements, listed_in_a: int, needed: list[int]
) -> tuple[Ints, Ints, list[str]]:
    """The rows of each pool, in which no picture occurs twice, and notes on those left out.

    The first `listed_in_a` of the pictures that were listed belong to the first pool. A picture
    needs a value in each of the `needed` columns of the statistics.
    """
    pools: tuple[dict[bytes, int], dict[bytes, int]] = ({}, {})
    notes, copies = [], 0
    for row, (place, content) in enumerate(zip(found.places, found.hashes, strict=True)):
        if np.isnan(found.statistics[row, needed]).any():
            notes.append(f"left out {found.pictures[row].name}: it is too plain to have a slope")
        else:
            copies += pools[place >= listed_in_a].setdefault(content, row) != row
    shared = sorted(pools[0].keys() & pools[1].keys())
    for content in shared:
        del max(pools, key=len)[content]
    if copies:
        notes.append(f"left out {counted(copies, 'file')} that repeat another of their pool")
    if shared:
        notes.append(f"divided between the pools: {counted(len(shared), 'picture')} in both")
    first, second = (np.array(sorted(pool.values()), dtype=np.intp) for pool in pools)
    return first, second, notes
