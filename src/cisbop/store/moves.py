"""The files that have left a source or arrived in one, after `ScanDiff.compare` has run."""

import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

_FAILED = """skipped NOT NULL AND stamp IS NULL
    AND EXISTS (SELECT 1 FROM members WHERE source = ? AND file = files.id)"""


class KnownFile(NamedTuple):
    """A file in the catalogue. `row` is None unless it is a picture.

    If it is on an absent drive, `drive` is that drive's name, and `location` is where the file
    lies while the drive is mounted.
    """

    id: int
    location: str
    row: int | None
    drive: str | None = None


class Arrival(NamedTuple):
    """A picture that is new to a source, and an older entry with the same content."""

    new: KnownFile
    source: int
    old: KnownFile


def vanished(db: sqlite3.Connection) -> list[tuple[int, KnownFile]]:
    """Each scanned source with each file that it had and did not list, absent drives apart."""
    found = db.execute(
        """SELECT source, id, location, row FROM vanished JOIN files ON id = file
        WHERE id NOT IN (SELECT file FROM absent) ORDER BY id"""
    )
    return [(source, _known(*file)) for source, *file in found]


def arrivals(db: sqlite3.Connection) -> Iterator[Arrival]:
    """The candidates for a move: the older entry is one that this run has not seen."""
    found = db.execute(
        """SELECT new.id, new.location, new.row, sources.id,
            old.id, coalesce(home, old.location), drive
        FROM scanned CROSS JOIN sources ON sources.id = scanned.source
        CROSS JOIN members ON members.source = sources.id AND members.file > settled
        CROSS JOIN files AS new ON new.id = members.file
        CROSS JOIN files AS old ON old.row = new.row AND old.id <= settled
        LEFT JOIN absent ON absent.file = old.id
        WHERE old.id NOT IN (SELECT file FROM matched WHERE file)
            AND old.id NOT IN (SELECT file FROM items)
            AND new.id NOT IN (SELECT file FROM vanished)
        ORDER BY new.location IS NOT home, new.location, old.location"""
    )
    for new, location, row, source, old, old_location, drive in found:
        yield Arrival(_known(new, location, row), source, _known(old, old_location, row, drive))


def has_failed_reads(db: sqlite3.Connection, source: int) -> bool:
    return bool(db.execute(f"SELECT 1 FROM files WHERE {_FAILED}", (source,)).fetchone())


def forgive_failed_reads(db: sqlite3.Connection, source: int) -> None:
    """The files were not at fault. The next run reads them, and none counts as skipped."""
    db.execute(f"DELETE FROM files WHERE {_FAILED} AND row IS NULL", (source,))
    db.execute(f"UPDATE files SET skipped = NULL WHERE {_FAILED}", (source,))


def has_file(db: sqlite3.Connection, location: str) -> bool:
    query = "SELECT 1 FROM files WHERE location = ?"
    return bool(db.execute(query, (os.fsencode(location),)).fetchone())


def files_of(db: sqlite3.Connection, source: int) -> list[KnownFile]:
    found = db.execute(
        """SELECT id, coalesce(home, location), row, drive
        FROM members JOIN files ON id = file LEFT JOIN absent USING (file) WHERE source = ?""",
        (source,),
    )
    return [_known(*file) for file in found]


def sources_of(db: sqlite3.Connection, file: int) -> list[int]:
    found = db.execute("SELECT source FROM members WHERE file = ?", (file,))
    return [source for (source,) in found]


def leave_source(db: sqlite3.Connection, source: int, file: int) -> None:
    db.execute("DELETE FROM members WHERE source = ? AND file = ?", (source, file))


def move_entry(db: sqlite3.Connection, old: int, new: int) -> None:
    """Give the old entry the new one's place and details, so that a picture keeps its id."""
    for table in ("members", "details", "keywords", "rereads", "absent"):
        db.execute(f"DELETE FROM {table} WHERE file = ?", (old,))
        db.execute(f"UPDATE {table} SET file = ? WHERE file = ?", (old, new))
    (place,) = db.execute("DELETE FROM files WHERE id = ? RETURNING location, size, stamp", (new,))
    db.execute(
        "UPDATE files SET location = ?, size = ?, stamp = ?, skipped = NULL WHERE id = ?",
        (*place, old),
    )


def _known(entry: int, location: bytes, row: int | None, drive: bytes | None = None) -> KnownFile:
    return KnownFile(entry, os.fsdecode(location), row, os.fsdecode(drive) if drive else None)
