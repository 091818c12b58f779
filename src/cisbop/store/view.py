"""One revision of a library: its arrays, and the questions that its catalogue answers."""

import json
import os
import sqlite3
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cisbop.arrays import Ints, Vectors
from cisbop.cues.cue import Cue
from cisbop.errors import LibraryError
from cisbop.memo import Memo
from cisbop.query.facets import Facets
from cisbop.query.fields import FIELDS, Entry
from cisbop.query.filters import NO_FILTER, Filter
from cisbop.sources.locations import held_folder, span
from cisbop.store import catalogue, filtering
from cisbop.store.array_files import MappedVectors
from cisbop.store.columns import Columns, LoadedColumns
from cisbop.store.filtering import FolderSummary, Selection, select
from cisbop.store.records import ENTRIES, HITS, as_entry, count_unread
from cisbop.store.verifier import Verifier

_REMEMBERED, _LARGE_REMEMBERED, _DERIVED_KEPT = 32, 4, 8


class Kept(NamedTuple):
    """What a process carries over from one revision to the next."""

    files: MappedVectors
    columns: LoadedColumns
    derived: Memo

    @classmethod
    def nothing(cls) -> "Kept":
        return cls(MappedVectors(), LoadedColumns(), Memo(_DERIVED_KEPT))


class Snapshot:
    """Maps the vector files at once, since a later revision may delete them."""

    def __init__(
        self,
        db: sqlite3.Connection,
        kept: Kept,
        verifier: Verifier,
        revision: int,
    ) -> None:
        self.folder, self.revision, self.verifier = verifier.folder, revision, verifier
        self.display = catalogue.stored_display(db)
        self.rows = catalogue.count_rows(db)
        self.cues = cues = catalogue.stored_cues(db)
        verifier.in_use = {}
        mapped = kept.files.of(self.folder, cues.values(), self.rows)
        self.readable = mapped.keys()
        """The cues whose file is neither missing nor cut short."""
        # These do not refer to the snapshot, so that its files are let go with its last reader.
        self.vectors = cache(lambda name: verifier.vectors(cues[name], mapped[name]))
        self.bounds = cache(lambda name: verifier.bounds(cues[name]) if cues[name].coded else None)
        self.columns, self.derived = Columns(kept.columns), kept.derived
        self.remember, self.remember_large = Memo(_REMEMBERED).get, Memo(_LARGE_REMEMBERED).get


class View:
    """Valid only inside `Store.reading`."""

    def __init__(self, db: sqlite3.Connection, snapshot: Snapshot) -> None:
        self.db, self.snapshot = db, snapshot

    @property
    def versions(self) -> dict[str, str]:
        """The version of each stored cue."""
        return {name: cue.version for name, cue in self.snapshot.cues.items()}

    def vectors(self, cue: Cue) -> Vectors:
        """A cue's vectors (rows, length), provided that they are of its present version."""
        stored, folder = self.snapshot.cues.get(cue.name), self.snapshot.folder
        if not self.snapshot.rows and not cue.model:  # No model is loaded to search nothing.
            return np.empty((0, cue.length), cue.dtype)
        if not stored or not stored.matches(cue):
            held = f"version {stored.version} of the cue" if stored else "no cue"
            remedy = f"cisbop index --cues {cue.name}" if cue.ranks else "cisbop index"
            raise LibraryError(f"{folder} has {held} {cue.name}: run `{remedy}` to compute it")
        return self.stored_vectors(cue.name)

    def stored_vectors(self, cue: str) -> Vectors:
        """A stored cue's vectors, whatever their version."""
        if cue not in self.snapshot.readable:
            folder = self.snapshot.folder
            raise LibraryError(f"{folder} has lost vectors of {cue}: run `cisbop check`")
        return self.snapshot.vectors(cue)

    def vectors_version(self, cues: Iterable[str]) -> Hashable:
        """A value that changes when one of these cues' vectors is replaced or renumbered."""
        files = tuple(self.snapshot.cues[cue].file for cue in cues if cue in self.snapshot.cues)
        return files, self.db.execute("SELECT count(*) FROM outdated").fetchone()

    def entry(self, entry_id: int) -> Entry | None:
        return self._entry("files.id = ?", entry_id) if abs(entry_id) < 2**63 else None

    def entry_at(self, location: str) -> Entry | None:
        return (
            self._entry("location = ?", os.fsencode(location)) if _is_storable(location) else None
        )

    def id_at(self, location: str) -> int | None:
        entry = self.entry_at(location)
        return entry.id if entry else None

    def entries(self, chosen: Filter = NO_FILTER, after: str = "") -> Iterator[Entry]:
        """The entries that pass a filter, in order of location."""
        query = f"{ENTRIES} WHERE location > ? AND location < ? ORDER BY location"
        passes = self.selection(chosen).passes if chosen.conditions else None
        done = os.fsencode(after)
        for low, high in sorted(map(span, chosen.folders or [None])):
            found = self.db.execute(query, (max(low, done), high))
            yield from (as_entry(each) for each in found if passes is None or passes[each[0]])
            done = max(done, high)  # The next folder may lie in this one.

    def newest(self, chosen: Filter, count: int | None, offset: int) -> list[Entry]:
        """A page of the entries that pass a filter, by capture date, and the undated ones last."""
        order = self.snapshot.columns.newest_first(self.db)
        ids = order[self.selection(chosen).passes[order]][offset:][:count].tolist()
        found = self.entries_by_id(ids)
        return [found[entry_id] for entry_id in ids]

    def entries_by_id(self, ids: list[int]) -> dict[int, Entry]:
        query = f"{ENTRIES} WHERE files.id IN (SELECT value FROM json_each(?))"
        return {each[0]: as_entry(each) for each in self.db.execute(query, (json.dumps(ids),))}

    def holds_folder(self, folder: str) -> bool:
        """Whether some picture's location lies in `folder`. The file system is not consulted."""
        query = "SELECT 1 FROM files WHERE location >= ? AND location < ? AND row NOT NULL"
        return _is_storable(folder) and bool(self.db.execute(query, span(folder)).fetchone())

    def located(self, chosen: Filter) -> Filter:
        """A user's filter with its folders as canonical locations. A mistyped one is an error."""
        remedy = "`cisbop status` lists the sources"
        folders = [held_folder(each, self.holds_folder, remedy) for each in chosen.folders]
        return Filter(tuple(folders), chosen.conditions)

    def selection(self, chosen: Filter) -> Selection:
        """The pictures that pass a filter. It is kept until the library changes."""
        return self.snapshot.remember(
            chosen, lambda: select(self.db, self.snapshot.columns, chosen)
        )

    def unread(self, chosen: Filter) -> int:
        """The pictures of which a detail that the filter asks about is yet to be read."""
        fields = FIELDS.keys() & {condition.field for condition in chosen.conditions}
        details = frozenset(name for field in fields for name in FIELDS[field].attributes)
        return self.snapshot.remember(("unread", details), lambda: count_unread(self.db, details))

    def facets(self) -> Facets:
        return self.snapshot.remember("facets", lambda: filtering.read_facets(self.db))

    def folders(self, parent: str | None) -> list[FolderSummary]:
        """The folders in `parent`, or with None the outermost ones."""
        return (
            filtering.top_folders(self.db)
            if parent is None
            else filtering.subfolders(self.db, parent)
        )

    def entries_of(self, rows: Iterable[int]) -> list[Entry]:
        """The entries that hold these rows, in order of location."""
        query = f"{ENTRIES} WHERE row IN (SELECT value FROM json_each(?)) ORDER BY location"
        return list(map(as_entry, self.db.execute(query, (json.dumps(list(map(int, rows))),))))

    def first_entries(self, rows: list[int], chosen: Filter = NO_FILTER) -> list[Entry]:
        """For each of `rows`, its first entry by location that passes a filter."""
        entries = self.entries_of(rows)
        if chosen:
            entries = [entry for entry in entries if self.selection(chosen).passes[entry.id]]
        first = {entry.row: entry for entry in reversed(entries)}
        return [first[row] for row in rows]

    def rows_of(self, ids: Iterable[int]) -> dict[int, int]:
        """The row of each of these entries that is still there."""
        query = "SELECT files.id, row FROM json_each(?) JOIN files ON files.id = value"
        found = self.db.execute(query, (json.dumps(list(map(int, ids))),))
        return {entry: row for entry, row in found if row is not None}

    def files_of(self, rows: list[int], chosen: Filter = NO_FILTER) -> Iterable[tuple[Any, ...]]:
        """The files of `rows` that pass a filter, as rows of `HITS`: (row, location, id, ...)."""
        found = self.db.execute(HITS, (str(rows),))
        if not chosen:
            return found
        passes = self.selection(chosen).passes
        return (each for each in found if passes[each[2]])

    def row_of(self, content_hash: bytes) -> int | None:
        return catalogue.row_of(self.db, content_hash)

    def gaps(self, cue: str) -> Ints:
        """The rows that have no vector of a cue."""
        return self._integers("SELECT row FROM gaps WHERE cue = ?", cue)

    def has_vectors(self, row: int, cues: Iterable[str]) -> bool:
        query = "SELECT 1 FROM gaps WHERE cue = ? AND row = ?"
        return not any(self.db.execute(query, (cue, row)).fetchone() for cue in cues)

    def files_per_row(self, cues: Iterable[str] = (), chosen: Filter = NO_FILTER) -> Ints:
        """How many entries that pass a filter hold each row: none where one of `cues` has a gap."""
        if chosen:
            rows = self.selection(chosen).rows
            counts = np.bincount(rows, minlength=self.snapshot.rows).astype(np.int32)
        else:
            counts = np.ones(self.snapshot.rows, dtype=np.int32)
            for row, files in self.db.execute("SELECT row, files FROM contents WHERE files != 1"):
                counts[row] = files
        for cue in cues:
            counts[self.gaps(cue)] = 0
        return counts

    def lacking(self, cues: Sequence[str]) -> dict[frozenset[str], int]:
        """The number of pictures by which of a few `cues` they lack."""
        bits = np.zeros(self.snapshot.rows, np.intp)
        for place, cue in enumerate(cues):
            bits[self.gaps(cue)] |= 1 << place
        return {
            frozenset(cue for place, cue in enumerate(cues) if code >> place & 1): int(count)
            for code, count in enumerate(np.bincount(bits, self.files_per_row()).tolist())
            if count
        }

    def smallest_hashes(self, count: int, cues: Iterable[str] = ()) -> Ints:
        """The first rows in order of hash that some entry holds and that have all of `cues`."""
        return np.array(catalogue.smallest_hashes(self.db, count, cues), np.intp)

    def _entry(self, condition: str, value: object) -> Entry | None:
        found = self.db.execute(f"{ENTRIES} WHERE {condition}", (value,)).fetchone()
        return as_entry(found) if found else None

    def _integers(self, query: str, *values: object) -> Ints:
        return np.fromiter((number for (number,) in self.db.execute(query, values)), np.intp)


def _is_storable(location: str) -> bool:
    """A request may hold text that no file system could have given."""
    try:
        return bool(os.fsencode(location))
    except UnicodeEncodeError:
        return False
