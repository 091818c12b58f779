"""Erasing what no file holds any more, and verifying the rest."""

import shutil
from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Floats
from cisbop.errors import LibraryError
from cisbop.store import array_files
from cisbop.store.writer import Writer

_CHUNK = 16_384


def erase_orphans(writer: Writer) -> None:
    """Rewrite the library without the contents that no file holds, leaving no trace of them."""
    db = writer.db
    view = writer.view()
    vectors = {name: view.stored_vectors(name) for name in writer.cues}
    held = db.execute("SELECT row FROM contents WHERE files > 0 ORDER BY row")
    kept = np.fromiter((row for (row,) in held), np.intp)
    for cue in list(writer.cues.values()):
        rewritten = cue._replace(file=array_files.new_name(cue.name))
        path = writer.folder / array_files.VECTORS / rewritten.file
        array_files.write_at(path, {})
        for start in range(0, len(kept), _CHUNK):
            chunk = vectors[cue.name][kept[start : start + _CHUNK]]
            array_files.write_at(path, {start * cue.row_bytes: chunk.tobytes()})
        writer.update(rewritten)
        writer.drop_bounds(cue.name)
    del vectors, view
    db.execute("DELETE FROM gaps WHERE row IN (SELECT row FROM contents WHERE files = 0)")
    db.execute("DELETE FROM outdated WHERE row IN (SELECT row FROM contents WHERE files = 0)")
    db.execute("DELETE FROM contents WHERE files = 0")
    # In rising order, each row moves down to a number that is already free.
    shifts = [(new, old) for new, old in enumerate(kept.tolist()) if new != old]
    db.executemany("UPDATE contents SET row = ? WHERE row = ?", shifts)
    db.executemany(
        "UPDATE gaps SET row = ? WHERE cue IN (SELECT name FROM cues) AND row = ?", shifts
    )
    db.executemany("UPDATE outdated SET row = ? WHERE row = ?", shifts)
    db.executemany("UPDATE files SET row = ? WHERE row = ?", shifts)
    _recount(writer)
    clear_caches(writer)
    writer.sweep()
    if not writer.outwait_readers(vacuum=True):
        raise LibraryError(
            f"the pictures have left {writer.folder}, but a long read keeps traces of them "
            "in its log until every program has closed it"
        )


def verify(writer: Writer) -> list[str]:
    """Look for damage, mark damaged vectors for the next `index`, and say what was found."""
    db, problems = writer.db, []
    (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise LibraryError(
            f"the catalogue of {writer.folder} is damaged ({' '.join(verdict.split())}): "
            "restore it from a backup, or index into a new library"
        )
    if miscounted := _recount(writer):
        problems.append(f"{miscounted} pictures had a wrong count of their files")
    problems += mark_missing_vectors(writer)
    for cue in list(writer.cues.values()):
        path = writer.folder / array_files.VECTORS / cue.file
        damaged = _not_finite(
            array_files.map_array(path, cue.number_type, (writer.rows, cue.length))
        )
        if damaged:
            problems.append(_mark_lost(writer, cue, damaged))
    return problems


def mark_missing_vectors(writer: Writer) -> list[str]:
    """Turn the rows that a cut or deleted file lacks into gaps, before a write pads it."""
    problems = []
    for cue in list(writer.cues.values()):
        path = writer.folder / array_files.VECTORS / cue.file
        present = path.stat().st_size // cue.row_bytes if path.exists() else 0
        if present < writer.rows:
            problems.append(_mark_lost(writer, cue, range(present, writer.rows)))
    return problems


def _mark_lost(writer: Writer, cue: array_files.StoredCue, rows: Sequence[int]) -> str:
    gaps = ((cue.name, row) for row in rows)
    writer.db.executemany("INSERT OR IGNORE INTO gaps (cue, row) VALUES (?, ?)", gaps)
    # The gaps are on record before any zeros could pass for vectors.
    writer.commit()
    blank = bytes(cue.row_bytes)
    array_files.write_at(
        writer.folder / array_files.VECTORS / cue.file, {row * cue.row_bytes: blank for row in rows}
    )
    return f"{len(rows)} vectors of {cue.name} were lost or damaged"


def clear_caches(writer: Writer) -> None:
    """Drop all that can be made again."""
    for name in list(writer.cues):
        writer.drop_bounds(name)
    for cache in (writer.folder / array_files.CACHE).glob("*"):
        if cache.is_dir() and cache != writer.folder / array_files.BOUNDS:
            shutil.rmtree(cache)


def _recount(writer: Writer) -> int:
    true_count = "(SELECT count(*) FROM files WHERE files.row = contents.row)"
    update = f"UPDATE contents SET files = {true_count} WHERE files != {true_count}"
    return writer.db.execute(update).rowcount


def _not_finite(vectors: Floats) -> list[int]:
    return [
        start + row
        for start in range(0, len(vectors), _CHUNK)
        for row in np.flatnonzero(~np.isfinite(vectors[start : start + _CHUNK]).all(1)).tolist()
    ]
