"""Bringing a catalogue from any earlier format to the present one, starting from none."""

import json
import sqlite3
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cisbop.colour.display import LINEARISED, Display
from cisbop.store import array_files, bounds_files, catalogue, checksums, schema
from cisbop.store.array_files import StoredCue

_ROWS_AT_ONCE = 4096
_NEVER_MET = 0xFFFF_FFFF


def migrate(db: sqlite3.Connection, folder: Path, display: Display | None = None) -> None:
    """Take the steps that the catalogue lacks, all or none. `display` is for a new library."""
    if catalogue.format_of(db, folder) == catalogue.FORMAT:
        return
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    # Another process may have taken some steps while this one waited.
    found = catalogue.format_of(db, folder)
    for step in _STEPS[found:]:
        step(db, folder)
    if not found:
        db.execute(
            "INSERT INTO library (display, revision, identity) VALUES (?, 0, random())",
            (json.dumps(asdict(display or LINEARISED)),),
        )
    db.execute("UPDATE library SET revision = random()")
    db.execute(f"PRAGMA user_version = {catalogue.FORMAT}")
    db.execute("COMMIT")


def _to_format_1(db: sqlite3.Connection, folder: Path) -> None:
    for statement in schema.FORMAT_1:
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {catalogue.APPLICATION}")


def _to_format_2(db: sqlite3.Connection, folder: Path) -> None:
    """Files gain details, and some pictures decode differently, so every picture is read again."""
    for statement in schema.FORMAT_2:
        db.execute(statement)
    db.execute(
        "INSERT INTO details (file, captured) "
        "SELECT id, captured FROM files JOIN contents USING (row)"
    )
    # Format 1 kept some passing failures for good, so skipped files get another try too.
    db.execute("INSERT INTO rereads (file) SELECT id FROM files")
    db.execute("INSERT INTO outdated (row) SELECT row FROM contents")
    # These now see a picture without its margins, which leaves most pictures' vectors as they are.
    db.execute(
        """UPDATE cues SET version = '2' WHERE version = '1'
        AND name IN ('tones', 'centre', 'layout', 'texture', 'lines', 'variety', 'fingerprint')"""
    )
    db.execute("INSERT INTO discarded (hash) SELECT hash FROM contents WHERE files = 0")
    for cue in catalogue.stored_cues(db).values():
        _checksum_vectors(db, folder, cue)
        _checksum_bounds(db, folder, cue)


def _to_format_3(db: sqlite3.Connection, folder: Path) -> None:
    """Details follow new rules, and so do the extra channels of PSD and TIFF files."""
    db.execute("ALTER TABLE library ADD identity INTEGER")
    # The revision is random, yet the same each time that a read-only library is migrated in memory.
    db.execute("UPDATE library SET identity = revision")
    _reread_all(db)
    db.execute(
        """INSERT OR IGNORE INTO outdated (row)
        SELECT row FROM files JOIN details ON details.file = id JOIN rereads ON rereads.file = id
        WHERE format IN ('PSD', 'TIFF') AND row NOT NULL"""
    )


def _to_format_4(db: sqlite3.Connection, folder: Path) -> None:
    # The details that a file has yet to be read for, each in double quotes.
    db.execute("ALTER TABLE rereads ADD unread TEXT NOT NULL DEFAULT ''")
    _add_details(db, caption="TEXT", iso="INTEGER")
    # These repeated, as a sentence, what the table `absent` holds.
    db.execute("DELETE FROM offline WHERE reason LIKE 'it shows other files than before,%'")


def _add_details(db: sqlite3.Connection, **types: str) -> None:
    """Give the table `details` these columns, which the next `index` fills."""
    _reread_all(db)
    for name, kind in types.items():
        db.execute(f"ALTER TABLE details ADD {name} {kind}")
        db.execute("UPDATE rereads SET unread = unread || json_quote(?)", (name,))


def _reread_all(db: sqlite3.Connection) -> None:
    """Of an item that was put, only a copy without metadata is left."""
    db.execute(
        "INSERT OR IGNORE INTO rereads (file) "
        "SELECT id FROM files WHERE id NOT IN (SELECT file FROM items)"
    )
    db.execute("UPDATE fed SET stamp = ''")


def _checksum_vectors(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> None:
    """Give a vector file checksums. Rows that are plainly lost get one that they cannot meet."""
    path, rows = cue.path(folder), catalogue.count_rows(db)
    modified = array_files.modified(path)
    present = min(rows, path.stat().st_size // cue.row_bytes) if modified else 0
    vectors, sums = cue.mapped(folder, present), np.full(rows, _NEVER_MET, np.uint32)
    for start in range(0, present, _ROWS_AT_ONCE):
        some = vectors[start : start + _ROWS_AT_ONCE]
        found = checksums.compute(some, cue.row_bytes)
        sums[start : start + len(some)] = np.where(np.isfinite(some).all(1), found, _NEVER_MET)
    gaps = db.execute("SELECT row FROM gaps WHERE cue = ?", (cue.name,))
    sums[[row for (row,) in gaps]] = checksums.NO_CHECKSUM
    checksums.write(db, cue.file, np.arange(rows), sums)
    if _NEVER_MET not in sums:
        db.execute("UPDATE cues SET modified = ? WHERE name = ?", (modified, cue.name))


def _checksum_bounds(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> None:
    coder, codes = bounds_files.bounds_paths(folder, cue)
    blocks = -(-cue.coded // bounds_files.BLOCK_ROWS)
    try:
        data = coder.read_bytes()
        _, numbers = bounds_files.parse_coder(data)
        sums = checksums.of_file(codes, numbers * bounds_files.BLOCK_ROWS, range(blocks))
    # NumPy raises many kinds of exception on a damaged header. Bounds are only a cache.
    except Exception:
        db.execute("UPDATE cues SET bounds = NULL, coded = 0 WHERE name = ?", (cue.name,))
        return
    checksums.write(db, coder.name, np.arange(1), checksums.compute(data, len(data)))
    checksums.write(db, codes.name, np.arange(blocks), np.where(sums, sums, _NEVER_MET))


_STEPS = (_to_format_1, _to_format_2, _to_format_3, _to_format_4)
"""The step at index n leads from format n to the next."""
