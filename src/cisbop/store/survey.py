"""Comparing what sources hold now with what the catalogue knows of them.

Listings go to temporary tables, so that memory does not grow with their length.
"""

import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cisbop.sources import ListedFile

_ROWS_A_STATEMENT = 256
_JOIN = "INSERT OR IGNORE INTO members (source, file)"
_FAILED = """skipped NOT NULL AND stamp IS NULL
    AND EXISTS (SELECT 1 FROM members WHERE source = ? AND file = files.id)"""


class Pending(NamedTuple):
    """A file to be read, and the row that it held until now."""

    location: str
    size: int
    stamp: str
    sources: list[int]
    row: int | None


class Known(NamedTuple):
    """A file in the catalogue."""

    id: int
    location: str
    row: int | None


class Arrival(NamedTuple):
    """A picture that is new to a source, and an older entry with the same content."""

    new: Known
    source: int
    old: Known


class Survey:
    """One run's listing. Call `add` for each source, then `compare`, then the rest."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        db.execute("CREATE TEMP TABLE listed (source, location, size, stamp)")

    def add(self, source: int, files: Iterator[ListedFile]) -> None:
        """List a source's files.

        This is most of what a run without changes adds to its walk. Many rows a statement, and
        bytearrays, for which sqlite3 seeks no adapter, halve it.
        """
        encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
        while values := [
            value
            for location, size, stamp in islice(files, _ROWS_A_STATEMENT)
            for value in (bytearray(location, encoding, errors), size, stamp)
        ]:
            rows = ",".join([f"({source:d}, ?, ?, ?)"] * (len(values) // 3))
            self.db.execute(
                f"INSERT INTO listed (source, location, size, stamp) VALUES {rows}", values
            )

    def discard(self, source: int) -> None:
        """Take back a listing that broke off."""
        self.db.execute("DELETE FROM listed WHERE source = ?", (source,))

    def compare(self, sources: Iterable[int], cues: Sequence[str]) -> tuple[int, int]:
        """Find the files that are new, changed or lack one of `cues`, and those that are gone.

        Returns the number of files to read and the number of pictures that need no reading.
        """
        execute = self.db.execute
        execute(
            "CREATE TEMP TABLE surveyed AS SELECT value AS source FROM json_each(?)",
            (json.dumps(list(sources)),),
        )
        execute(
            """CREATE TEMP TABLE matched AS
            SELECT listed.rowid AS listing, source, id AS file, row,
                files.size IS listed.size AND files.stamp IS listed.stamp AND listed.stamp != ''
                AND coalesce(row, -1) NOT IN (
                    SELECT row FROM gaps WHERE cue IN (SELECT value FROM json_each(?))
                ) AS current
            FROM listed LEFT JOIN files USING (location) ORDER BY source, file""",
            (json.dumps(cues),),
        )
        execute(f"{_JOIN} SELECT source, file FROM matched WHERE file")
        execute(
            """CREATE TEMP TABLE vanished AS
            SELECT source, file FROM members WHERE source IN surveyed
            EXCEPT SELECT source, file FROM matched"""
        )
        execute(
            """CREATE TEMP TABLE pending AS
            SELECT location, size, stamp, json_group_array(DISTINCT listed.source) AS sources, row
            FROM matched JOIN listed ON listed.rowid = listing WHERE NOT current
            GROUP BY location ORDER BY location"""
        )
        (to_read,) = execute("SELECT count(*) FROM pending").fetchone()
        query = "SELECT count(DISTINCT file) FROM matched WHERE current AND row NOT NULL"
        return to_read, execute(query).fetchone()[0]

    def pending(self) -> Iterator[Pending]:
        """The files to read, in order of location. It holds no cursor across commits."""
        query = "SELECT location, size, stamp, sources, row FROM pending WHERE rowid > ? LIMIT 512"
        done = 0
        while page := self.db.execute(query, (done,)).fetchall():
            done += len(page)
            for location, size, stamp, sources, row in page:
                yield Pending(os.fsdecode(location), size, stamp, json.loads(sources), row)

    def complete_hashes(self, size: int, cues: Sequence[str], rows: int) -> bytes:
        """End to end, the hashes of the first `rows` contents with this size and all `cues`."""
        found = self.db.execute(
            """SELECT hash FROM contents WHERE size = ? AND row < ? AND NOT EXISTS (
                SELECT 1 FROM gaps
                WHERE cue IN (SELECT value FROM json_each(?)) AND gaps.row = contents.row
            )""",
            (size, rows, json.dumps(cues)),
        )
        return b"".join(content_hash for (content_hash,) in found)

    def record(self, file: Pending, row: int | None, skipped: str | None, *, retry: bool) -> None:
        """Enter what reading a file found. With `retry`, the next run reads it again."""
        ((entry,),) = self.db.execute(
            """INSERT INTO files (location, size, stamp, row, skipped, width, height)
            SELECT ?, ?, ?, row, skipped, width, height
            FROM (SELECT ? AS row, ? AS skipped) LEFT JOIN contents USING (row) WHERE true
            ON CONFLICT (location) DO UPDATE SET (size, stamp, row, skipped, width, height) = (
                excluded.size, excluded.stamp, excluded.row, excluded.skipped,
                excluded.width, excluded.height
            )
            RETURNING id""",
            (os.fsencode(file.location), file.size, None if retry else file.stamp, row, skipped),
        )
        members = [(source, entry) for source in file.sources]
        self.db.executemany(f"{_JOIN} VALUES (?, ?)", members)
        self.db.execute("DELETE FROM details WHERE file = ?", (entry,))
        self.db.execute(
            "INSERT INTO details (file, captured) SELECT ?, captured FROM contents WHERE row = ?",
            (entry, row),
        )

    def vanished(self) -> list[tuple[int, Known]]:
        """Each surveyed source with each file that it had and did not list."""
        found = self.db.execute(
            "SELECT source, id, location, row FROM vanished JOIN files ON id = file ORDER BY id"
        )
        return [(source, _known(*file)) for source, *file in found]

    def arrivals(self) -> Iterator[Arrival]:
        """The candidates for a move: the older entry is one that this run has not seen."""
        found = self.db.execute(
            """SELECT new.id, new.location, new.row, sources.id, old.id, old.location
            FROM surveyed CROSS JOIN sources ON sources.id = surveyed.source
            CROSS JOIN members ON members.source = sources.id AND file > settled
            CROSS JOIN files AS new ON new.id = file
            CROSS JOIN files AS old ON old.row = new.row AND old.id <= settled
            WHERE old.id NOT IN (SELECT file FROM matched WHERE file)
                AND new.id NOT IN (SELECT file FROM vanished)
            ORDER BY new.location, old.location"""
        )
        for new, location, row, source, old, old_location in found:
            yield Arrival(_known(new, location, row), source, _known(old, old_location, row))

    def has_failed_reads(self, source: int) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM files WHERE {_FAILED}", (source,)).fetchone())

    def forgive_failed_reads(self, source: int) -> None:
        """The files were not at fault. The next run reads them, and none counts as skipped."""
        self.db.execute(f"DELETE FROM files WHERE {_FAILED} AND row IS NULL", (source,))
        self.db.execute(f"UPDATE files SET skipped = NULL WHERE {_FAILED}", (source,))

    def has(self, location: str) -> bool:
        query = "SELECT 1 FROM files WHERE location = ?"
        return bool(self.db.execute(query, (os.fsencode(location),)).fetchone())

    def files_of(self, source: int) -> list[Known]:
        query = "SELECT id, location, row FROM members JOIN files ON id = file WHERE source = ?"
        return [_known(*file) for file in self.db.execute(query, (source,))]

    def sources_of(self, file: int) -> list[int]:
        found = self.db.execute("SELECT source FROM members WHERE file = ?", (file,))
        return [source for (source,) in found]

    def leave(self, source: int, file: int) -> None:
        self.db.execute("DELETE FROM members WHERE source = ? AND file = ?", (source, file))

    def remove(self, file: int) -> None:
        self.db.execute("DELETE FROM files WHERE id = ?", (file,))

    def move(self, old: int, new: int) -> None:
        """Give the old entry the new one's place, so that a picture keeps its id."""
        execute = self.db.execute
        execute("DELETE FROM members WHERE file = ?", (old,))
        execute("UPDATE members SET file = ? WHERE file = ?", (old, new))
        (place,) = execute("DELETE FROM files WHERE id = ? RETURNING location, size, stamp", (new,))
        execute(
            "UPDATE files SET location = ?, size = ?, stamp = ?, skipped = NULL WHERE id = ?",
            (*place, old),
        )

    def skipped(self) -> list[tuple[str, str]]:
        """The location and reason of every skipped file in the surveyed sources."""
        found = self.db.execute(
            """SELECT location, skipped FROM files WHERE skipped NOT NULL AND EXISTS (
                SELECT 1 FROM members WHERE file = id AND +source IN surveyed
            ) ORDER BY location"""
        )
        return [(os.fsdecode(location), reason) for location, reason in found]


def _known(entry: int, location: bytes, row: int | None) -> Known:
    return Known(entry, os.fsdecode(location), row)
