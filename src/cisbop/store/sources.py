"""The catalogue's record of where its pictures come from."""

import json
import os
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple


class KnownSource(NamedTuple):
    """A row of the catalogue's table of sources."""

    id: int
    location: str
    excludes: list[str]
    indexed: str | None
    settled: int
    moved: bool


def known_sources(db: sqlite3.Connection) -> dict[str, KnownSource]:
    """Every source, by location and in its order."""
    found = db.execute("SELECT * FROM sources ORDER BY location")
    sources = [
        KnownSource(source, os.fsdecode(location), json.loads(excludes), *rest)
        for source, location, excludes, *rest in found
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
    """Drop a source, and the files that no other source has."""
    db.execute(
        """DELETE FROM files WHERE id IN (SELECT file FROM members WHERE source = :source)
        AND NOT EXISTS (SELECT 1 FROM members WHERE file = files.id AND source != :source)""",
        {"source": source},
    )
    db.execute("DELETE FROM sources WHERE id = ?", (source,))


def set_excludes(db: sqlite3.Connection, source: int, excludes: Sequence[str]) -> None:
    db.execute("UPDATE sources SET excludes = ? WHERE id = ?", (json.dumps(excludes), source))


def set_offline(db: sqlite3.Connection, source: int, reasons: dict[str, str]) -> None:
    """Record which parts of a source, if any, could not be listed."""
    db.execute("DELETE FROM offline WHERE source = ?", (source,))
    db.executemany(
        "INSERT INTO offline VALUES (?, ?, ?)",
        [(source, os.fsencode(location), reason) for location, reason in reasons.items()],
    )


def set_indexed(db: sqlite3.Connection, source: int) -> None:
    db.execute(
        "UPDATE sources SET indexed = ?, settled = ?, moved = 0 WHERE id = ?",
        (datetime.now(UTC).isoformat(timespec="seconds"), last_file_id(db), source),
    )


def set_moved(db: sqlite3.Connection, source: int) -> None:
    """Stop missing a source whose pictures were all found elsewhere. It is new if it returns."""
    db.execute(
        "UPDATE sources SET moved = 1, indexed = NULL, settled = ? WHERE id = ?",
        (last_file_id(db), source),
    )
    set_offline(db, source, {})


def count_pictures(db: sqlite3.Connection, source: int) -> int:
    query = "SELECT count(row) FROM members JOIN files ON id = file WHERE source = ?"
    return int(db.execute(query, (source,)).fetchone()[0])
