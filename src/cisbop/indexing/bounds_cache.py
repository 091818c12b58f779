"""Keeping the cache of search bounds in step with the vectors."""

from contextlib import suppress

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.indexing.cue_selection import held_cues
from cisbop.search import bounds
from cisbop.search.bounds import BLOCK, Coder
from cisbop.store import array_files, backlog, bounds_files, catalogue, checksums
from cisbop.store.writer import Writer

_FITTED_ON = 4096
_REFIT_AFTER_GROWTH = 8
_BLOCKS_A_COMMIT = 64


def refresh_bounds(writer: Writer, slack: int = 0) -> None:
    """Commit, and encode the rows that lack codes, in each cue that has more than `slack` such."""
    writer.commit()
    behind = [cue for cue in writer.cues.values() if writer.rows - cue.coded > slack]
    cues = [cue for cue in held_cues(behind) if bounds.has_bounds(cue) and writer.rows >= BLOCK]
    for cue in cues:
        if (stored := writer.cues[cue.name]).coded % BLOCK:
            writer.update(bounds_files.invalidate_bounds(writer.db, writer.folder, stored, []))
    if cues:
        writer.commit()
        for cue in cues:
            while _encode_some(writer, cue):
                writer.commit()
        writer.sweep()


def _encode_some(writer: Writer, cue: Cue) -> bool:
    """Returns whether blocks are left."""
    db, folder = writer.db, writer.folder
    # Between two commits, another writer may have done the work or changed the cue.
    if not writer.holds(cue) or writer.cues[cue.name].coded % BLOCK:
        return False
    try:
        vectors = writer.cues[cue.name].mapped(folder, writer.rows)
    except (FileNotFoundError, ValueError):
        return False  # Searches report the lost vectors, and `index` mends them.
    if not (coder := _coder(writer, cue, vectors)):
        return False
    stored = writer.cues[cue.name]
    unencoded = bounds_files.blocks_to_encode(db, folder, stored, writer.rows)
    now, later = unencoded[:_BLOCKS_A_COMMIT], unencoded[_BLOCKS_A_COMMIT:]
    blocks = {}
    for n in now:
        rows = vectors[n * BLOCK :][:BLOCK]
        sums = checksums.read(db, stored.file, n * BLOCK + len(rows), n * BLOCK)
        if not checksums.are_met(sums, rows, stored.row_bytes):
            return False  # Without a code a row is always scored, so searches report the damage.
        blocks[n] = bounds.encode_blocks(coder, rows)
    bounds_files.write_blocks(db, folder, stored, blocks)
    writer.update(stored._replace(coded=later[0] * BLOCK if later else writer.rows))
    return bool(later)


def _coder(writer: Writer, cue: Cue, vectors: Floats) -> Coder | None:
    """The stored coder, a new one if that is missing or outgrown, or None if it is too early."""
    db, folder, stored = writer.db, writer.folder, writer.cues[cue.name]
    filled = writer.rows - backlog.count_gaps(db, cue.name)
    # Refitting each time the library has grown by a constant factor keeps the total work linear.
    if stored.bounds and filled < stored.fitted_on * _REFIT_AFTER_GROWTH:
        with suppress(FileNotFoundError, bounds_files.DamagedBoundsError):
            return bounds.unpack_coder(cue, bounds_files.read_coder(db, folder, stored)[0])
    if 2 * filled < BLOCK:
        return None
    sample = vectors[np.sort(catalogue.smallest_hashes(db, _FITTED_ON, [cue.name]))]
    if len(sample) < 2 or not np.isfinite(sample).all():
        return None
    coder = bounds.fit_coder(cue, sample)
    writer.drop_bounds(cue.name)
    stored = stored._replace(bounds=array_files.new_name(cue.name), coded=0, fitted_on=filled)
    bounds_files.write_coder(db, folder, stored, coder.pack(), coder.encode(sample[:1]).size)
    writer.update(stored)
    return coder
