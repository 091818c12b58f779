"""One pass over the codes of all rows, which adds up the bounds of several distances."""

from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Floats
from cisbop.search import threads
from cisbop.search.bounds import Codes, Scan

_BLOCKS_A_THREAD = 24


def add_scans(
    scans: Sequence[tuple[float, Scan, Codes]], start: float, out: Floats, *, compiled: bool
) -> None:
    """Set `out` (blocks, BLOCK) to `start` plus each scan's bounds times its factor."""
    if compiled and scans:
        _add_compiled(scans, start, out)
    else:
        out[:] = start
        for factor, scan, codes in scans:
            for total, block in zip(out, codes, strict=False):
                total += factor * scan.bounds(block)
    for _, scan, codes in scans:
        if scan.flag is not None:
            out[codes[: len(out), scan.flag] > 0] = -np.inf


def _add_compiled(scans: Sequence[tuple[float, Scan, Codes]], start: float, out: Floats) -> None:
    from cisbop.search.kernels import bounds_adder

    add_up = bounds_adder(scans)
    workers = threads.threads_for(len(out), _BLOCKS_A_THREAD)
    # This thread takes the first range, and a longer one, since the others have yet to wake.
    share = (len(out) - _BLOCKS_A_THREAD * 2 // 3) // workers
    edges = [0, *(len(out) - share * later for later in reversed(range(workers)))]
    threads.in_parallel(lambda blocks: add_up(blocks, start, out), map(range, edges, edges[1:]))
