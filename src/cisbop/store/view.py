"""Questions to the catalogue, all answered from one revision."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.errors import LibraryError, QueryError
from cisbop.sources.locations import separator
from cisbop.store import catalogue
from cisbop.store.snapshot import Snapshot


class Entry(NamedTuple):
    """One picture file in the catalogue. Copies of it have the same `hash` and `row`."""

    id: int
    location: str
    size: int
    stamp: str | None
    row: int
    hash: bytes
    width: int
    height: int
    captured: str | None


Place = tuple[int, bytes, int, int, int]
"""The row, location, id, width and height of an entry: all that a hit needs."""

_ENTRIES = """
    SELECT id, location, files.size, stamp, row, hash, files.width, files.height, captured
    FROM files JOIN contents USING (row)"""


def span(folder: str | None) -> tuple[bytes, bytes]:
    """The half-open range of the locations inside a folder, or with None of all."""
    if folder is None:
        return b"", b"\xff"
    slash = separator(folder)
    stem = os.fsencode(folder.rstrip(slash))
    return stem + slash.encode(), stem + bytes([ord(slash) + 1])


class View:
    """Valid only inside `Store.reading`."""

    def __init__(self, db: sqlite3.Connection, snapshot: Snapshot) -> None:
        self.db, self.snapshot = db, snapshot

    def vectors(self, cue: Cue) -> Floats:
        """A cue's vectors (rows, length), provided that they are of its present version."""
        stored, folder = self.snapshot.cues.get(cue.name), self.snapshot.folder
        if not self.snapshot.rows:
            return np.empty((0, cue.length), cue.dtype)
        if not stored or not stored.matches(cue):
            held = f"version {stored.version} of the cue" if stored else "no cue"
            remedy = f"cisbop index --cues {cue.name}" if cue.ranks else "cisbop index"
            raise LibraryError(f"{folder} has {held} {cue.name}: run `{remedy}` to compute it")
        return self.stored_vectors(cue.name)

    def stored_vectors(self, cue: str) -> Floats:
        """A stored cue's vectors, whatever their version."""
        if cue not in self.snapshot.vectors:
            folder = self.snapshot.folder
            raise LibraryError(f"{folder} has lost vectors of {cue}: run `cisbop check`")
        return self.snapshot.vectors[cue]

    def entry(self, entry_id: int) -> Entry | None:
        return self._entry("id = ?", entry_id) if abs(entry_id) < 2**63 else None

    def entry_at(self, location: str) -> Entry | None:
        return self._entry("location = ?", os.fsencode(location))

    def entries(self, under: str | None = None, after: str = "") -> Iterator[Entry]:
        """All entries, or those in a folder, in order of location."""
        low, high = span(under)
        query = f"{_ENTRIES} WHERE location > ? AND location < ? ORDER BY location"
        return map(_as_entry, self.db.execute(query, (max(low, os.fsencode(after)), high)))

    def holds_folder(self, folder: str) -> bool:
        return next(self.entries(folder), None) is not None

    def require_folder(self, folder: str | None) -> None:
        """Where finding nothing would pass for an answer, a mistyped folder has to be an error."""
        if folder is not None and not self.holds_folder(folder):
            raise QueryError(f"no picture lies under {folder}: `cisbop status` lists the sources")

    def entries_of(self, rows: Iterable[int]) -> list[Entry]:
        """The entries that hold these rows, in order of location."""
        query = f"{_ENTRIES} WHERE row IN (SELECT value FROM json_each(?)) ORDER BY location"
        return list(map(_as_entry, self.db.execute(query, (json.dumps(list(map(int, rows))),))))

    def first_entries(self, rows: list[int], under: str | None = None) -> list[Entry]:
        """For each of `rows`, its first entry by location."""
        low, high = span(under)
        first = {
            entry.row: entry
            for entry in reversed(self.entries_of(rows))
            if low <= os.fsencode(entry.location) < high
        }
        return [first[row] for row in rows]

    def rows_of(self, ids: Iterable[int]) -> dict[int, int]:
        """The row of each of these entries that is still there."""
        query = "SELECT files.id, row FROM json_each(?) JOIN files ON files.id = value"
        found = self.db.execute(query, (json.dumps(list(map(int, ids))),))
        return {entry: row for entry, row in found if row is not None}

    def places(self, rows: list[int], under: str | None = None) -> Iterator[Place]:
        """Where these rows' pictures lie, in no order."""
        return self.db.execute(
            """SELECT row, location, files.id, width, height FROM json_each(?)
            CROSS JOIN files ON row = value WHERE +location >= ? AND +location < ?""",
            (str(rows), *span(under)),
        )

    def row_of(self, content_hash: bytes) -> int | None:
        return catalogue.row_of(self.db, content_hash)

    def gaps(self, cue: str) -> Ints:
        """The rows that have no vector of a cue."""
        return self._integers("SELECT row FROM gaps WHERE cue = ?", cue)

    def has_vectors(self, row: int, cues: Iterable[str]) -> bool:
        query = "SELECT 1 FROM gaps WHERE cue = ? AND row = ?"
        return not any(self.db.execute(query, (cue, row)).fetchone() for cue in cues)

    def files_per_row(self, cues: Iterable[str] = (), under: str | None = None) -> Ints:
        """How many entries hold each row, counting none where one of `cues` has a gap."""
        if under:
            query = "SELECT row FROM files WHERE location >= ? AND location < ? AND row NOT NULL"
            rows = self._integers(query, *span(under))
            counts = np.bincount(rows, minlength=self.snapshot.rows).astype(np.int32)
        else:
            counts = np.ones(self.snapshot.rows, dtype=np.int32)
            for row, files in self.db.execute("SELECT row, files FROM contents WHERE files != 1"):
                counts[row] = files
        for cue in cues:
            counts[self.gaps(cue)] = 0
        return counts

    def smallest_hashes(self, count: int, cues: Iterable[str] = ()) -> Ints:
        """The first rows in order of hash that some entry holds and that have all of `cues`."""
        return self._integers(
            """SELECT row FROM contents WHERE files > 0 AND row NOT IN (
                SELECT row FROM gaps WHERE cue IN (SELECT value FROM json_each(?))
            ) ORDER BY hash LIMIT ?""",
            json.dumps(list(cues)),
            count,
        )

    def _entry(self, condition: str, value: object) -> Entry | None:
        found = self.db.execute(f"{_ENTRIES} WHERE {condition}", (value,)).fetchone()
        return _as_entry(found) if found else None

    def _integers(self, query: str, *values: object) -> Ints:
        return np.fromiter((number for (number,) in self.db.execute(query, values)), np.intp)


def _as_entry(fields: tuple[Any, ...]) -> Entry:
    return Entry(fields[0], os.fsdecode(fields[1]), *fields[2:])
