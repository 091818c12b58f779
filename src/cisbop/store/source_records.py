"""The catalogue's record of where its pictures come from."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from cisbop.sources import ListedFile
from cisbop.sources.locations import span

WITHIN = "(location = :location OR location >= :low AND location < :high)"
"""The condition for being at or under a location. `within` gives its values."""


class KnownSource(NamedTuple):
    """A row of the catalogue's table of sources."""

    id: int
    location: str
    excludes: list[str]
    indexed: str | None
    successor: int | None
    """The source to which all its pictures have moved."""
    drives: dict[str, str | None]
    """Its own folder and its mount points, each with its identity when it was last listed."""


def within(location: str) -> dict[str, bytes]:
    low, high = span(location)
    return {"location": os.fsencode(location), "low": low, "high": high}


def known_sources(db: sqlite3.Connection) -> dict[str, KnownSource]:
    """Every source, by location and in its order."""
    found = db.execute(
        """SELECT id, location, excludes, indexed, successor, mounts, identities
        FROM sources ORDER BY location"""
    )
    sources = {}
    for source, at, globs, indexed, successor, mounts, identities in found:
        location, drives = os.fsdecode(at), dict.fromkeys(json.loads(mounts))
        sources[location] = KnownSource(
            source, location, json.loads(globs), indexed, successor, drives | json.loads(identities)
        )
    return sources


def last_file_id(db: sqlite3.Connection) -> int:
    found = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'files'").fetchone()
    return int(found[0]) if found else 0


def add_source(db: sqlite3.Connection, location: str) -> int:
    """The id of the source at a location, which is added if it is new."""
    at = os.fsencode(location)
    db.execute(
        "INSERT OR IGNORE INTO sources (location, settled) VALUES (?, ?)", (at, last_file_id(db))
    )
    return int(db.execute("SELECT id FROM sources WHERE location = ?", (at,)).fetchone()[0])


def remove_source(db: sqlite3.Connection, source: int) -> None:
    """Drop a source, its former names, and the files that no other source has."""
    remove_files(db, files_only_in(db, source))
    db.execute("DELETE FROM sources WHERE id = ?", (source,))


def files_only_in(db: sqlite3.Connection, source: int) -> dict[int, bool]:
    """The ids of the files that no other source has, each with whether it is a picture."""
    found = db.execute(
        """SELECT id, row NOT NULL FROM members JOIN files ON id = file WHERE source = :source
        AND NOT EXISTS (SELECT 1 FROM members WHERE file = files.id AND source != :source)""",
        {"source": source},
    )
    return dict(found)


def files_within(db: sqlite3.Connection, location: str) -> dict[int, bool]:
    """As `files_only_in`, for files at or under a location, or on the absent drive so named."""
    found = db.execute(
        f"""SELECT id, row NOT NULL FROM files WHERE {WITHIN}
        UNION SELECT file, true FROM absent WHERE drive = :location""",
        within(location),
    )
    return dict(found)


def sources_within(db: sqlite3.Connection, location: str) -> list[int]:
    found = db.execute(f"SELECT id FROM sources WHERE {WITHIN}", within(location))
    return [source for (source,) in found]


def as_last_read(
    db: sqlite3.Connection, location: str, *, only_pictures: bool
) -> Iterator[ListedFile]:
    """The recorded state of the files at or under a location, except those of absent drives."""
    found = db.execute(
        f"""SELECT location, size, coalesce(stamp, '') FROM files
        WHERE {WITHIN} AND (row NOT NULL OR NOT :only_pictures)
            AND id NOT IN (SELECT file FROM absent)""",
        {"only_pictures": only_pictures, **within(location)},
    )
    return (ListedFile(os.fsdecode(at), size, stamp) for at, size, stamp in found)


def remove_files(db: sqlite3.Connection, files: Iterable[int]) -> None:
    db.executemany("DELETE FROM files WHERE id = ?", ((file,) for file in files))


def set_location(db: sqlite3.Connection, source: int, location: str) -> None:
    db.execute("UPDATE sources SET location = ? WHERE id = ?", (os.fsencode(location), source))


def set_excludes(db: sqlite3.Connection, source: int, excludes: Sequence[str]) -> None:
    db.execute("UPDATE sources SET excludes = ? WHERE id = ?", (json.dumps(excludes), source))


def set_drives(db: sqlite3.Connection, source: int, drives: Mapping[str, str | None]) -> None:
    """Format 1 kept the mount points alone, in `mounts`. This replaces them."""
    query = "UPDATE sources SET identities = ?, mounts = '[]' WHERE id = ?"
    db.execute(query, (json.dumps(drives), source))


def set_offline(db: sqlite3.Connection, source: int, reasons: Mapping[str, str]) -> None:
    """Record which parts of a source, if any, could not be listed."""
    db.execute("DELETE FROM offline WHERE source = ?", (source,))
    db.executemany(
        "INSERT INTO offline (source, location, reason) VALUES (?, ?, ?)",
        [(source, os.fsencode(location), reason) for location, reason in reasons.items()],
    )


def offline_parts(db: sqlite3.Connection) -> dict[int, dict[str, str]]:
    """By source, what `set_offline` has recorded."""
    parts: dict[int, dict[str, str]] = {}
    for source, location, reason in db.execute("SELECT source, location, reason FROM offline"):
        parts.setdefault(source, {})[os.fsdecode(location)] = reason
    return parts


def set_indexed(db: sqlite3.Connection, source: int) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    db.execute(
        "UPDATE sources SET indexed = ?, settled = ?, successor = NULL WHERE id = ?",
        (now, last_file_id(db), source),
    )


def set_moved(db: sqlite3.Connection, source: int, successor: int) -> None:
    """Keep a source only as a former name of another. It counts as new if it returns."""
    remove_files(db, files_only_in(db, source))
    db.execute("DELETE FROM members WHERE source = ?", (source,))
    set_offline(db, source, {})
    db.execute(
        """UPDATE sources SET successor = :successor, indexed = NULL, settled = :last
        WHERE :source IN (id, successor) AND id != :successor""",
        {"successor": successor, "last": last_file_id(db), "source": source},
    )


def count_pictures(db: sqlite3.Connection, source: int) -> int:
    query = "SELECT count(row) FROM members JOIN files ON id = file WHERE source = ?"
    return int(db.execute(query, (source,)).fetchone()[0])
