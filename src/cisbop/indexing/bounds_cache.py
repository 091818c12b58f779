"""Keeping the cache of search bounds in step with the vectors."""

import numpy as np

from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue, is_known
from cisbop.search import bounds
from cisbop.search.bounds import BLOCK
from cisbop.store.view import View
from cisbop.store.writer import Writer

_FITTED_ON = 4096
_REFIT_AFTER_GROWTH = 8
_ROWS_AT_ONCE = 8 * BLOCK


def refresh_bounds(writer: Writer) -> None:
    """Commit, and encode the rows that were added since the last time."""
    writer.commit()
    view = writer.view()
    for cue in map(find_cue, filter(is_known, list(view.snapshot.vectors))):
        if writer.holds(cue) and bounds.has_bounds(cue) and writer.rows >= BLOCK:
            _refresh(writer, view, cue)
    writer.commit()


def _refresh(writer: Writer, view: View, cue: Cue) -> None:
    vectors, cached = view.vectors(cue), view.snapshot.bounds.get(cue.name)
    # Refitting each time the library has grown by a constant factor keeps the total work linear.
    if cached and writer.rows < writer.cues[cue.name].fitted_on * _REFIT_AFTER_GROWTH:
        coder = bounds.unpack_coder(cue, cached[0])
    else:
        sample = view.smallest_hashes(_FITTED_ON, [cue.name])
        if len(sample) < 2:
            return
        coder = bounds.fit_coder(cue, vectors[np.sort(sample)])
        writer.begin_bounds(cue.name, coder.pack(), (coder.encode(vectors[:1]).size, BLOCK))
    while (coded := writer.cues[cue.name].coded) < writer.rows:
        start = coded - coded % BLOCK
        some = vectors[start : start + _ROWS_AT_ONCE]
        codes = bounds.encode_blocks(coder, some)
        writer.write_codes(cue.name, start // BLOCK, codes, start + len(some))
