"""The vectors that a library still lacks once a run has read its new files."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The pictures that the run can read: the files that it has just listed, and the items' copies.
_READABLE = """
    SELECT row, location, source FROM listed JOIN files USING (location)
    WHERE row NOT NULL AND skipped IS NULL AND source IN (SELECT value FROM json_each(:sources))
    UNION ALL SELECT row, location, NULL FROM items JOIN files ON id = file"""


class Incomplete(NamedTuple):
    """A content with gaps, and where to read it. `source` is None if only items hold it."""

    row: int
    hash: bytes
    size: int
    location: str
    source: int | None
    listed: int
    """How many of the run's files hold it."""


def count_gaps(db: sqlite3.Connection, cue: str) -> int:
    return int(db.execute("SELECT count(*) FROM gaps WHERE cue = ?", (cue,)).fetchone()[0])


def count_unreadable(db: sqlite3.Connection, cue: str, sources: Iterable[int]) -> int:
    """The pictures that have a vector of a cue, but that a run of `sources` cannot read."""
    found = db.execute(
        f"""SELECT count(*) FROM files WHERE row NOT NULL
        AND row NOT IN (SELECT row FROM gaps WHERE cue = :cue)
        AND row NOT IN (SELECT row FROM ({_READABLE}))""",
        {"cue": cue, "sources": json.dumps(list(sources))},
    )
    return int(found.fetchone()[0])


def find_incomplete(
    db: sqlite3.Connection, cues: Iterable[str], sources: Iterable[int]
) -> dict[tuple[str, ...], int]:
    """Find the readable contents that lack any of `cues`, and count them by what they lack."""
    values = {"cues": json.dumps(list(cues)), "sources": json.dumps(list(sources))}
    gaps = "FROM gaps WHERE cue IN (SELECT value FROM json_each(:cues))"
    if not db.execute(f"SELECT 1 {gaps}", values).fetchone():
        return {}
    # Beside max(), SQLite takes `location` from the row that has the maximum.
    db.execute(
        f"""CREATE TEMP TABLE backlog AS
        SELECT cues, row, hash, size, location, source, listed
        FROM (SELECT row, group_concat(cue) AS cues {gaps} GROUP BY row)
        JOIN (
            SELECT row, location, max(source) AS source,
                count(DISTINCT iif(source, location, NULL)) AS listed
            FROM ({_READABLE}) GROUP BY row
        ) USING (row) JOIN contents USING (row) ORDER BY location""",
        values,
    )
    found = db.execute("SELECT cues, count(*) FROM backlog GROUP BY cues")
    return {tuple(names.split(",")): count for names, count in found}


def incomplete_contents(db: sqlite3.Connection, cues: tuple[str, ...]) -> Iterator[Incomplete]:
    """One of the groups that `find_incomplete` counted. It holds no cursor across commits."""
    query = """SELECT rowid, row, hash, size, location, source, listed
        FROM backlog WHERE rowid > ? AND cues = ? LIMIT 512"""
    after = 0
    while page := db.execute(query, (after, ",".join(cues))).fetchall():
        after = page[-1][0]
        for _, row, content_hash, size, location, source, listed in page:
            yield Incomplete(row, content_hash, size, os.fsdecode(location), source, listed)
