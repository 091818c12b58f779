"""What a run of `index` finds: the files to read, those that left or arrived, and the gaps.

Listings go to temporary tables, so that memory does not grow with their length.
"""

import json
import os
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple

from cisbop.sources import ListedFile
from cisbop.store import records
from cisbop.store.writer import Writer

_ROWS_A_STATEMENT = 256
_ADD_MEMBERS = "INSERT OR IGNORE INTO members (source, file)"


class Pending(NamedTuple):
    """A file to be read, and the row that it held until now."""

    location: str
    size: int
    stamp: str
    sidecars: list[str]
    sources: list[int]
    row: int | None


class ScanDiff:
    """One run's listing. Call `add` for each source, then `compare`, then the rest."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.db = writer, writer.db
        self.db.execute("CREATE TEMP TABLE listed (source, location, size, stamp, sidecars)")
        self.db.execute("CREATE TEMP TABLE reported (row INTEGER PRIMARY KEY)")

    def add(self, source: int, files: Iterator[ListedFile], *, is_quick: bool = False) -> None:
        """List a source's files. Other writers may go on meanwhile, unless that `is_quick`.

        This is most of what a run without changes adds to its walk. Many rows a statement, and
        bytearrays, for which sqlite3 seeks no adapter, halve it.
        """
        encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
        with nullcontext() if is_quick else self.writer.idle():
            while values := [
                value
                for file in islice(files, _ROWS_A_STATEMENT)
                for value in (
                    bytearray(file.location, encoding, errors),
                    file.size,
                    file.stamp,
                    json.dumps(file.sidecars) if file.sidecars else "[]",
                )
            ]:
                rows = ",".join([f"({source:d}, ?, ?, ?, ?)"] * (len(values) // 4))
                self.db.execute(
                    f"INSERT INTO listed (source, location, size, stamp, sidecars) VALUES {rows}",
                    values,
                )

    def discard(self, source: int) -> None:
        """Take back a listing that broke off."""
        self.db.execute("DELETE FROM listed WHERE source = ?", (source,))

    def compare(
        self, sources: Iterable[int], cues: Sequence[str], *, reread: bool = False
    ) -> tuple[int, int]:
        """Find the files that are gone, and those to read: new, changed, or short of `cues`.

        Returns the number of files to read and the number of pictures that need no reading.
        """
        execute = self.db.execute
        if reread:
            execute(
                "INSERT OR IGNORE INTO rereads (file) "
                "SELECT id FROM listed JOIN files USING (location)"
            )
        with self.writer.idle():
            execute(
                "CREATE TEMP TABLE scanned AS SELECT value AS source FROM json_each(?)",
                (json.dumps(list(sources)),),
            )
            execute(
                """CREATE TEMP TABLE matched AS
                SELECT listed.rowid AS listing, source, id AS file, row,
                    files.size IS listed.size AND files.stamp IS listed.stamp
                    AND listed.stamp != '' AND id NOT IN (SELECT file FROM rereads)
                    AND coalesce(row, -1) NOT IN (
                        SELECT row FROM gaps WHERE cue IN (SELECT value FROM json_each(?))
                        UNION ALL SELECT row FROM outdated
                    ) AS current
                FROM listed LEFT JOIN files USING (location) ORDER BY source, file""",
                (json.dumps(cues),),
            )
            execute(
                """CREATE TEMP TABLE vanished AS
                SELECT source, file FROM members WHERE source IN scanned
                EXCEPT SELECT source, file FROM matched"""
            )
            execute(
                """CREATE TEMP TABLE pending AS
                SELECT location, size, stamp, sidecars, row,
                    json_group_array(DISTINCT listed.source) AS sources
                FROM matched JOIN listed ON listed.rowid = listing WHERE NOT current
                GROUP BY location ORDER BY location"""
            )
        execute(f"{_ADD_MEMBERS} SELECT source, file FROM matched WHERE file")
        (to_read,) = execute("SELECT count(*) FROM pending").fetchone()
        query = "SELECT count(DISTINCT file) FROM matched WHERE current AND row NOT NULL"
        return to_read, execute(query).fetchone()[0]

    def pending(self) -> Iterator[Pending]:
        """The files to read, in order of location. It holds no cursor across commits."""
        query = """SELECT location, size, stamp, sidecars, sources, row
            FROM pending WHERE rowid > ? LIMIT 512"""
        done = 0
        while page := self.db.execute(query, (done,)).fetchall():
            done += len(page)
            for location, size, stamp, sidecars, sources, row in page:
                lists = json.loads(sidecars), json.loads(sources)
                yield Pending(os.fsdecode(location), size, stamp, *lists, row)

    def complete_hashes(self, size: int, cues: Sequence[str], rows: int) -> list[bytes]:
        """The hashes of the first `rows` contents of a size that need no decoding."""
        found = self.db.execute(
            """SELECT hash FROM contents
            WHERE size = ? AND row < ? AND row NOT IN (SELECT row FROM outdated) AND NOT EXISTS (
                SELECT 1 FROM gaps
                WHERE cue IN (SELECT value FROM json_each(?)) AND gaps.row = contents.row
            )""",
            (size, rows, json.dumps(cues)),
        )
        return [content_hash for (content_hash,) in found]

    def record(self, file: Pending, row: int | None, skipped: str | None, *, retry: bool) -> int:
        """Enter a file that was read, and return its id. With `retry`, the next run reads it."""
        stamp = None if retry else file.stamp
        entry = records.set_file(self.db, file.location, file.size, stamp, row, skipped)
        members = [(source, entry) for source in file.sources]
        self.db.executemany(f"{_ADD_MEMBERS} VALUES (?, ?)", members)
        self.db.execute("DELETE FROM rereads WHERE file = ?", (entry,))
        return entry

    def set_reported(self, row: int) -> bool:
        """Note that the report counts a row's picture as added or updated. False if it did so."""
        insert = "INSERT OR IGNORE INTO reported (row) VALUES (?)"
        return bool(self.db.execute(insert, (row,)).rowcount)

    def skipped(self) -> list[tuple[str, str]]:
        """The location and reason of every skipped file in the scanned sources."""
        found = self.db.execute(
            """SELECT location, skipped FROM files WHERE skipped NOT NULL AND EXISTS (
                SELECT 1 FROM members WHERE file = id AND +source IN scanned
            ) ORDER BY location"""
        )
        return [(os.fsdecode(location), reason) for location, reason in found]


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


class Arrivals(NamedTuple):
    """Pictures that are new to a source, each with that source, and older entries of that content.

    Both are in order of location.
    """

    new: list[tuple[KnownFile, int]]
    old: list[KnownFile]


def vanished(db: sqlite3.Connection) -> list[tuple[int, KnownFile]]:
    """Each scanned source with each file that it had and did not list, absent drives apart."""
    found = db.execute(
        """SELECT source, id, location, row FROM vanished JOIN files ON id = file
        WHERE id NOT IN (SELECT file FROM absent) ORDER BY id"""
    )
    return [(source, _known(*file)) for source, *file in found]


def arrivals(db: sqlite3.Connection) -> list[Arrivals]:
    """The candidates for a move: the older entries are those that this run has not seen."""
    found = db.execute(
        """SELECT settled, sources.id, files.id, files.location, row
        FROM scanned CROSS JOIN sources ON sources.id = scanned.source
        CROSS JOIN members ON members.source = sources.id AND file > settled
        CROSS JOIN files ON files.id = file
        WHERE file NOT IN (SELECT file FROM vanished) AND EXISTS (
            SELECT 1 FROM contents WHERE contents.row = files.row AND contents.files > 1
        ) ORDER BY files.location"""
    )
    groups: dict[tuple[int, int], Arrivals] = defaultdict(lambda: Arrivals([], []))
    for settled, source, entry, location, row in found:
        groups[settled, row].new.append((_known(entry, location, row), source))
    found = db.execute(
        """SELECT json_extract(value, '$[0]') AS settled, files.id, coalesce(home, location), row,
            drive
        FROM json_each(?) CROSS JOIN files ON row = json_extract(value, '$[1]')
        LEFT JOIN absent ON absent.file = files.id
        WHERE files.id <= settled AND files.id NOT IN (SELECT file FROM matched WHERE file)
            AND files.id NOT IN (SELECT file FROM items) ORDER BY location""",
        (json.dumps([*groups]),),
    )
    for settled, entry, location, row, drive in found:
        groups[settled, row].old.append(_known(entry, location, row, drive))
    return [group for group in groups.values() if group.old]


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
