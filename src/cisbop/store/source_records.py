"""The catalogue's record of where its pictures come from."""

import json
import os
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from cisbop.store.filtering import span


class KnownSource(NamedTuple):
    """A row of the catalogue's table of sources."""

    id: int
    location: str
    excludes: list[str]
    indexed: str | None
    settled: int
    successor: int | None
    mounts: list[str]


def known_sources(db: sqlite3.Connection) -> dict[str, KnownSource]:
    """Every source, by location and in its order."""
    found = db.execute(
        """SELECT id, location, excludes, indexed, settled, successor, mounts
        FROM sources ORDER BY location"""
    )
    sources = [
        KnownSource(
            source, os.fsdecode(at), json.loads(globs), indexed, settled, to, json.loads(mounts)
        )
        for source, at, globs, indexed, settled, to, mounts in found
    ]
    return {source.location: source for source in sources}


def last_file_id(db: sqlite3.Connection) -> int:
    found = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'files'").fetchone()
    return int(found[0]) if found else 0


def add_source(db: sqlite3.Connection, location: str) -> None:
    db.execute(
        "INSERT OR IGNORE INTO sources (location, settled) VALUES (?, ?)",
        (os.fsencode(location), last_file_id(db)),
    )


def remove_source(db: sqlite3.Connection, source: int) -> None:
    """Drop a source, its former names, and the files that no other source has."""
    remove_files(db, source)
    db.execute("DELETE FROM sources WHERE id = ?", (source,))


def remove_files(db: sqlite3.Connection, source: int, under: str | None = None) -> None:
    """Take all its files, or those in a folder, from a source. Others that have one keep it."""
    chosen = "location >= ? AND location < ? AND id IN (SELECT file FROM members WHERE source = ?)"
    alone = "NOT EXISTS (SELECT 1 FROM members WHERE file = files.id AND source != ?)"
    values = (*span(under), source, source)
    db.execute(f"DELETE FROM files WHERE {chosen} AND {alone}", values)
    shared = f"SELECT id FROM files WHERE {chosen}"
    db.execute(f"DELETE FROM members WHERE file IN ({shared}) AND source = ?", values)


def remove_offline_part(db: sqlite3.Connection, folder: str) -> bool:
    """Drop the entries in a folder that is reported as offline, and say whether it was."""
    query = "DELETE FROM offline WHERE location = ? RETURNING source"
    holders = [source for (source,) in db.execute(query, (os.fsencode(folder),))]
    for source in holders:
        remove_files(db, source, folder)
        (mounts,) = db.execute("SELECT mounts FROM sources WHERE id = ?", (source,)).fetchone()
        others = json.dumps([mount for mount in json.loads(mounts) if mount != folder])
        db.execute("UPDATE sources SET mounts = ? WHERE id = ?", (others, source))
    return bool(holders)


def set_location(db: sqlite3.Connection, source: int, location: str) -> None:
    db.execute("UPDATE sources SET location = ? WHERE id = ?", (os.fsencode(location), source))


def set_excludes(db: sqlite3.Connection, source: int, excludes: Sequence[str]) -> None:
    db.execute("UPDATE sources SET excludes = ? WHERE id = ?", (json.dumps(excludes), source))


def set_offline(db: sqlite3.Connection, source: int, reasons: dict[str, str]) -> None:
    """Record which parts of a source, if any, could not be listed."""
    db.execute("DELETE FROM offline WHERE source = ?", (source,))
    db.executemany(
        "INSERT INTO offline VALUES (?, ?, ?)",
        [(source, os.fsencode(location), reason) for location, reason in reasons.items()],
    )


def set_indexed(db: sqlite3.Connection, source: int, mounts: Sequence[str]) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    db.execute(
        "UPDATE sources SET indexed = ?, settled = ?, successor = NULL, mounts = ? WHERE id = ?",
        (now, last_file_id(db), json.dumps(mounts), source),
    )


def set_moved(db: sqlite3.Connection, source: int, successor: int) -> None:
    """Keep a source only as a former name of another. It counts as new if it returns."""
    remove_files(db, source)
    set_offline(db, source, {})
    db.execute(
        """UPDATE sources SET successor = :successor, indexed = NULL, settled = :last
        WHERE :source IN (id, successor) AND id != :successor""",
        {"successor": successor, "last": last_file_id(db), "source": source},
    )


def count_pictures(db: sqlite3.Connection, source: int) -> int:
    query = "SELECT count(row) FROM members JOIN files ON id = file WHERE source = ?"
    return int(db.execute(query, (source,)).fetchone()[0])
