"""Erasing what no file holds any more, and giving its space back."""

import shutil
import sqlite3
from contextlib import suppress

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import LibraryError
from cisbop.store import array_files, checksums, integrity, jpeg_files
from cisbop.store.array_files import StoredCue
from cisbop.store.writer import Writer

_ROWS_AT_ONCE = 16_384
_READERS_SECONDS = 30
# Rewriting only once this share of the rows is dead keeps the cost of a deletion constant.
_RECLAIM_SHARE, _RECLAIM_AT_LEAST = 1 / 8, 16
_ORPHANS = "FROM contents WHERE files != 1 AND files = 0"


def erase_orphans(writer: Writer) -> None:
    """Commit, leaving no trace of the contents that no file holds. A failure commits nothing."""
    compact(writer)
    _erase_traces(writer)


def drop_cue(writer: Writer, name: str) -> None:
    """Commit, with a cue and its vectors erased."""
    if name not in writer.cues:
        raise LibraryError(f"{writer.folder} has no cue {name}: `cisbop status` lists them")
    writer.drop_cue(name)
    _erase_traces(writer)


def tidy(writer: Writer) -> None:
    """Commit, and delete the files that are no longer needed, an interrupted write's included."""
    writer.sweep()
    _erase_discarded(writer)
    if writer.db.execute("SELECT erasing FROM library").fetchone()[0]:
        _finish_erasure(writer, 0.1)


def is_worth_compacting(writer: Writer) -> bool:
    """Whether enough items have been deleted or replaced."""
    (dead,) = writer.db.execute("SELECT reclaimable FROM library").fetchone()
    return bool(dead >= max(_RECLAIM_AT_LEAST, writer.rows * _RECLAIM_SHARE))


def compact(writer: Writer) -> None:
    """Rewrite the vector files without the rows that no file holds. It needs the lock of a run."""
    db = writer.db
    db.execute("UPDATE library SET reclaimable = 0")
    dead = np.array([row for (row,) in db.execute(f"SELECT row {_ORPHANS} ORDER BY row")], np.intp)
    if not len(dead):
        return
    # The last rows move into the holes, so that few have to be renumbered.
    kept = np.arange(writer.rows - len(dead))
    holes = dead[dead < len(kept)]
    kept[holes] = np.setdiff1d(np.arange(len(kept), writer.rows), dead)
    for cue in list(writer.cues.values()):
        _rewrite(writer, cue, kept)
    in_gaps = "cue IN (SELECT name FROM cues) AND row"
    db.execute(f"DELETE FROM gaps WHERE {in_gaps} IN (SELECT row {_ORPHANS})")
    db.execute(f"DELETE FROM outdated WHERE row IN (SELECT row {_ORPHANS})")
    db.execute(f"DELETE {_ORPHANS}")
    moves = list(zip(holes.tolist(), kept[holes].tolist(), strict=True))
    # The triggers count each content's files anew as they follow it.
    db.executemany("UPDATE contents SET row = ?, files = 0 WHERE row = ?", moves)
    db.executemany("UPDATE files SET row = ? WHERE row = ?", moves)
    db.executemany(f"UPDATE gaps SET row = ? WHERE {in_gaps} = ?", moves)
    db.executemany("UPDATE outdated SET row = ? WHERE row = ?", moves)
    writer.rows = len(kept)


def clear_other_caches(writer: Writer) -> None:
    """Delete all of the cache but bounds and previews."""
    kept = writer.folder / array_files.BOUNDS, writer.folder / array_files.PREVIEWS
    for cache in (writer.folder / array_files.CACHE).glob("*"):
        if cache.is_dir() and cache not in kept:
            shutil.rmtree(cache)


def _rewrite(writer: Writer, cue: StoredCue, kept: Ints) -> None:
    """Each row keeps its checksum, so damage is still found afterwards."""
    db, folder = writer.db, writer.folder
    was_sound = array_files.modified(cue.path(folder)) == cue.modified is not None
    integrity.pad(writer, cue)
    vectors, sums = cue.mapped(folder, writer.rows), checksums.read(db, cue.file, writer.rows)
    rewritten = cue._replace(file=array_files.new_name(cue.name))
    path = rewritten.path(folder)
    array_files.write_at(path, {})
    for start in range(0, len(kept), _ROWS_AT_ONCE):
        rows = kept[start : start + _ROWS_AT_ONCE]
        array_files.write_at(path, {start * cue.row_bytes: vectors[rows].tobytes()})
    checksums.drop(db, cue.file)
    checksums.write(db, rewritten.file, np.arange(len(kept)), sums[kept])
    writer.update(rewritten._replace(modified=array_files.modified(path) if was_sound else None))
    writer.drop_bounds(cue.name)


def _erase_traces(writer: Writer) -> None:
    writer.db.execute("UPDATE library SET erasing = 1")
    writer.sweep()
    _erase_discarded(writer)
    if not _finish_erasure(writer, _READERS_SECONDS):
        raise LibraryError(
            f"the pictures have left {writer.folder}, but a long read keeps traces of them "
            "in its log: run `cisbop check` when that has finished"
        )


def _finish_erasure(writer: Writer, seconds: float) -> bool:
    """False if a reader of an earlier revision takes longer than `seconds`."""
    clear_other_caches(writer)
    if not writer.empty_log(seconds):
        return False
    # What was deleted is overwritten already, so a disk too full for this costs only space.
    with writer.idle(), suppress(sqlite3.OperationalError):
        writer.db.execute("VACUUM")
    if not writer.empty_log(seconds):
        return False
    writer.db.execute("UPDATE library SET erasing = 0")
    writer.commit()
    return True


def _erase_discarded(writer: Writer) -> None:
    """Its record is cleared by the next commit. Until then, doing it again does no harm."""
    discarded = writer.db.execute(
        """SELECT hash, coalesce(contents.files, 0), EXISTS (
            SELECT 1 FROM files JOIN items ON file = id WHERE files.row = contents.row
        ) FROM discarded LEFT JOIN contents USING (hash)"""
    ).fetchall()
    folder = writer.folder
    jpeg_files.erase_previews(folder, [content for content, files, _ in discarded if not files])
    array_files.delete(
        [jpeg_files.copy_path(folder, content) for content, _, is_put in discarded if not is_put]
    )
    if discarded:
        writer.db.execute("DELETE FROM discarded")
