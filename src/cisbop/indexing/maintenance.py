"""The upkeep of a library: its search bounds, checking it, and forgetting."""

import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.cues.registry import MODEL_FREE
from cisbop.errors import LibraryError
from cisbop.indexing.cue_selection import held_cues
from cisbop.indexing.discovery import expand_lists, follow_links
from cisbop.search import bounds
from cisbop.search.bounds import BLOCK, Coder
from cisbop.sources import locate
from cisbop.sources.locations import enclosing
from cisbop.store import (
    absences,
    array_files,
    catalogue,
    checksums,
    erasure,
    integrity,
    scans,
    source_records,
)
from cisbop.store.store import Store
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
            writer.update(array_files.invalidate_bounds(writer.db, writer.folder, stored, []))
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
    unencoded = array_files.blocks_to_encode(db, folder, stored, writer.rows)
    now, later = unencoded[:_BLOCKS_A_COMMIT], unencoded[_BLOCKS_A_COMMIT:]
    blocks = {}
    for n in now:
        rows = vectors[n * BLOCK :][:BLOCK]
        sums = checksums.read(db, stored.file, n * BLOCK + len(rows), n * BLOCK)
        if not checksums.are_met(sums, rows, stored.row_bytes):
            return False  # Without a code a row is always scored, so searches report the damage.
        blocks[n] = bounds.encode_blocks(coder, rows)
    array_files.write_blocks(db, folder, stored, blocks)
    writer.update(stored._replace(coded=later[0] * BLOCK if later else writer.rows))
    return bool(later)


def _coder(writer: Writer, cue: Cue, vectors: Floats) -> Coder | None:
    """The stored coder, a new one if that is missing or outgrown, or None if it is too early."""
    db, folder, stored = writer.db, writer.folder, writer.cues[cue.name]
    filled = writer.rows - scans.count_gaps(db, cue.name)
    # Refitting each time the library has grown by a constant factor keeps the total work linear.
    if stored.bounds and filled < stored.fitted_on * _REFIT_AFTER_GROWTH:
        with suppress(FileNotFoundError, array_files.DamagedBoundsError):
            return bounds.unpack_coder(cue, array_files.read_coder(db, folder, stored)[0])
    if 2 * filled < BLOCK:
        return None
    sample = vectors[np.sort(catalogue.smallest_hashes(db, _FITTED_ON, [cue.name]))]
    if len(sample) < 2 or not np.isfinite(sample).all():
        return None
    coder = bounds.fit_coder(cue, sample)
    writer.drop_bounds(cue.name)
    stored = stored._replace(bounds=array_files.new_name(cue.name), coded=0, fitted_on=filled)
    array_files.write_coder(db, folder, stored, coder.pack(), coder.encode(sample[:1]).size)
    writer.update(stored)
    return coder


def check(store: Store) -> list[str]:
    """Verify a library, rebuild its search bounds, and say what damage was found."""
    store.require()
    with store.writing() as writer:
        problems = [
            *integrity.check_catalogue(writer),
            *integrity.check_vectors(writer, thorough=True),
            *integrity.check_bounds(writer),
            *integrity.check_previews(writer),
            *integrity.check_copies(writer),
        ]
        # Those of format 1 got their checksums only when it was migrated, damaged or not.
        for name in list(writer.cues):
            writer.drop_bounds(name)
        erasure.clear_other_caches(writer)
        finish_run(writer)
    return problems


def finish_run(writer: Writer) -> None:
    """Commit, reclaim the space of deleted items if it is time, and complete the bounds."""
    writer.commit()
    if erasure.is_worth_compacting(writer):
        erasure.compact(writer)
    refresh_bounds(writer)
    erasure.tidy(writer)
    writer.commit()


def forget(store: Store, given: Sequence[str | os.PathLike[str]]) -> int:
    """Drop what the library has at these locations, without trace. Returns the pictures dropped.

    It is an error if it has nothing at any of them.
    """
    typed = [os.fspath(each) for each in expand_lists(given)]
    store.require()
    with store.writing() as writer:
        # A source as `status` prints it counts too, though its path may since have become a link.
        sources = source_records.known_sources(writer.db)
        follow_links(writer)
        sources = source_records.known_sources(writer.db) | sources
        locations = [each if each in sources else locate(each) for each in typed]
        files: dict[int, bool] = {}
        is_found = False
        for location in locations:
            is_found |= absences.drop_originals_within(writer.db, location)
        for location in locations:
            if source := sources.get(location):
                held, emptied = source_records.files_only_in(writer.db, source.id), [source.id]
            else:
                held = source_records.files_within(writer.db, location)
                emptied = source_records.sources_within(writer.db, location)
            source_records.remove_files(
                writer.db, held.keys() - absences.restore_originals(writer.db, held)
            )
            for each in emptied:
                source_records.remove_source(writer.db, each)
            files |= held
            is_found |= bool(held or emptied)
        if not _clear_offline(writer, locations) and not is_found:
            raise LibraryError(
                f"{locations[0]} is not a source, or a folder or picture in one: "
                "`cisbop status` lists the sources"
            )
        erasure.erase_orphans(writer)
        refresh_bounds(writer)
        return sum(files.values())


def forget_cue(store: Store, name: str) -> None:
    """Drop a cue's vectors, and stop computing it."""
    store.require()
    with store.writing() as writer:
        optional = sorted(writer.cues.keys() - MODEL_FREE)
        if name not in optional:
            cause = (
                "every library needs the cue" if name in MODEL_FREE else "the library has no cue"
            )
            choice = f"choose from {', '.join(optional)}" if optional else "it has no optional cue"
            raise LibraryError(f"{cause} {name}: {choice}")
        erasure.drop_cue(writer, name)


def _clear_offline(writer: Writer, forgotten: Sequence[str]) -> bool:
    """Stop listing as offline what has been forgotten, and say whether there was any."""
    is_found, gone = False, set(forgotten)
    for source, parts in source_records.offline_parts(writer.db).items():
        kept = {part: reason for part, reason in parts.items() if not enclosing(part, gone)}
        is_found |= len(kept) < len(parts)
        source_records.set_offline(writer.db, source, kept)
    return is_found
