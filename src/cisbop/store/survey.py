"""Comparing what sources hold now with what the catalogue knows of them.

Listings go to temporary tables, so that memory does not grow with their length.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple

from cisbop.sources import ListedFile
from cisbop.store import file_records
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

    def complete_hashes(self, size: int, cues: Sequence[str], rows: int) -> bytes:
        """End to end, the hashes of the first `rows` contents of a size that need no decoding."""
        found = self.db.execute(
            """SELECT hash FROM contents
            WHERE size = ? AND row < ? AND row NOT IN (SELECT row FROM outdated) AND NOT EXISTS (
                SELECT 1 FROM gaps
                WHERE cue IN (SELECT value FROM json_each(?)) AND gaps.row = contents.row
            )""",
            (size, rows, json.dumps(cues)),
        )
        return b"".join(content_hash for (content_hash,) in found)

    def record(self, file: Pending, row: int | None, skipped: str | None, *, retry: bool) -> int:
        """Enter a file that was read, and return its id. With `retry`, the next run reads it."""
        stamp = None if retry else file.stamp
        entry = file_records.set_file(self.db, file.location, file.size, stamp, row, skipped)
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
