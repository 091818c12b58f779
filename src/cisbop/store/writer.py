"""Adding to a library. Vectors reach the disk first, and count once the catalogue commits."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cisbop.cues.cue import Cue
from cisbop.store import array_files, catalogue, checksums, jpeg_files
from cisbop.store.array_files import StoredCue

_WAIT_SECONDS = 300
# A reader that is further behind loads its columns anew.
_CHANGES_KEPT = 4096


class Content(NamedTuple):
    """What a picture file's bytes determine, apart from its vectors."""

    hash: bytes
    size: int
    width: int
    height: int


class Writer:
    """Inside a transaction unless it is `idle`. Other writers take their turns between its own.

    So after any commit, `rows` may have grown and `cues` may have changed.
    """

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db, self.folder = db, folder
        self.display = catalogue.stored_display(db)
        self.cues: dict[str, StoredCue] = {}
        self.rows = 0
        self.spare_rows = 0
        """The room that a full vector file gains, so that readers need not map it at each row."""
        self._unwritten: dict[str, dict[int, bytes | None]] = defaultdict(dict)
        """By cue and row, a vector, or None for a gap."""
        self._unsynced: set[Path] = set()
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA cache_size = -16000")
        db.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
        self._begin()

    def commit(self) -> None:
        if self._unwritten or self._unsynced or self.db.total_changes != self._changes:
            self._end()
            self._begin()

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Commit, and leave the library to other writers while the block lasts."""
        self._end()
        try:
            yield
        finally:
            if not self.db.in_transaction:
                self._begin()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write and commit in the middle of an `idle` block."""
        self._begin()
        yield
        self._end()

    def abandon(self) -> None:
        """Drop what is not committed, and give back the space that it took."""
        self._unwritten.clear()
        self._unsynced.clear()
        with suppress(sqlite3.Error, OSError), catalogue.busy_timeout(self.db, 1):
            self.db.rollback()
            self._begin()
            self.sweep()
            self.empty_log(0)

    def holds(self, cue: Cue) -> bool:
        """Whether the library keeps this version of a cue."""
        return cue.name in self.cues and self.cues[cue.name].matches(cue)

    def begin_cue(self, name: str, version: str, length: int, dtype: str) -> None:
        """Start a cue's vectors afresh, with a gap in every row."""
        if name in self.cues:
            self.drop_cue(name)
        cue = StoredCue(name, version, length, dtype, array_files.new_name(name))
        array_files.write_at(cue.path(self.folder), {}, self.rows * cue.row_bytes)
        self.db.execute("INSERT INTO gaps (cue, row) SELECT ?, row FROM contents", (name,))
        self.update(cue._replace(modified=array_files.modified(cue.path(self.folder))))

    def drop_cue(self, name: str) -> None:
        self.drop_bounds(name)
        checksums.drop(self.db, self.cues.pop(name).file)
        self.db.execute("DELETE FROM gaps WHERE cue = ?", (name,))
        self.db.execute("DELETE FROM cues WHERE name = ?", (name,))

    def drop_bounds(self, name: str) -> None:
        for path in array_files.bounds_paths(self.folder, self.cues[name]):
            checksums.drop(self.db, path.name)
        self.update(self.cues[name]._replace(bounds=None, coded=0, fitted_on=0))

    def update(self, cue: StoredCue) -> None:
        columns, places = ", ".join(cue._fields), ", ".join("?" * len(cue))
        self.db.execute(f"REPLACE INTO cues ({columns}) VALUES ({places})", cue)
        self.cues[cue.name] = cue

    def append(self, content: Content, vectors: Mapping[str, bytes]) -> int:
        """Store a new content with the bytes of its vectors, and return its row."""
        row, self.rows = self.rows, self.rows + 1
        self.db.execute(
            "INSERT INTO contents (row, hash, size, width, height) VALUES (?, ?, ?, ?, ?)",
            (row, *content),
        )
        for name in self.cues:
            if name in vectors:
                self._unwritten[name][row] = vectors[name]
            else:
                self.open_gaps(name, [row])
        return row

    def write_copy(self, content_hash: bytes, jpeg: bytes) -> None:
        """Store an item's reduced copy, which reaches the disk before the next commit."""
        self._unsynced.add(jpeg_files.write_copy(self.folder, content_hash, jpeg))

    def open_gaps(self, name: str, rows: list[int]) -> None:
        """Record that these rows have no vector of a cue."""
        gaps = [(name, row) for row in rows]
        self.db.executemany("INSERT OR IGNORE INTO gaps (cue, row) VALUES (?, ?)", gaps)
        self._unwritten[name].update(dict.fromkeys(rows))

    def fill_gaps(self, row: int, vectors: Mapping[str, bytes]) -> bool:
        """Store those of `vectors` that a row lacks, and say whether there were any."""
        close = "DELETE FROM gaps WHERE cue = ? AND row = ?"
        filled = [name for name in vectors if self.db.execute(close, (name, row)).rowcount]
        for name in filled:
            self._unwritten[name][row] = vectors[name]
        return bool(filled)

    def overwrite(self, vectors: Mapping[str, Mapping[int, bytes]]) -> None:
        """Replace vectors, by cue and row. This commits first, to take their checksums away."""
        for name, by_row in vectors.items():
            rows = np.array([*by_row])
            checksums.write(self.db, self.cues[name].file, rows, checksums.NO_CHECKSUM)
            self._invalidate_bounds(name, by_row)
        self.commit()
        for name, by_row in vectors.items():
            self._unwritten[name].update(by_row)

    def sweep(self) -> None:
        """Commit, and delete the array files that the catalogue does not name."""
        self.commit()
        kept = {
            self.folder / array_files.VECTORS: {cue.file for cue in self.cues.values()},
            self.folder / array_files.BOUNDS: {cue.bounds or "" for cue in self.cues.values()},
        }
        array_files.delete(
            [path for folder in kept for path in folder.glob("*") if path.stem not in kept[folder]]
        )

    def empty_log(self, seconds: float) -> bool:
        """Clear the write-ahead log of earlier revisions, if their readers finish in time."""
        with self.idle(), catalogue.busy_timeout(self.db, seconds):
            return not self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _begin(self) -> None:
        with catalogue.write_queue(self.folder):
            self.db.execute("BEGIN IMMEDIATE")
        self.cues = catalogue.stored_cues(self.db)
        self.rows = self._committed_rows = catalogue.count_rows(self.db)
        self._changes = self.db.total_changes

    def _end(self) -> None:
        for name, by_row in self._unwritten.items():
            self._write_vectors(self.cues[name], by_row)
        array_files.sync(self._unsynced, {path.parent for path in self._unsynced})
        self._unwritten.clear()
        self._unsynced.clear()
        if self.db.total_changes != self._changes:
            self.db.execute("UPDATE library SET revision = random()")
            last = "SELECT max(serial) FROM changes"
            self.db.execute(f"DELETE FROM changes WHERE serial < ({last}) - {_CHANGES_KEPT}")
        self.db.execute("COMMIT")

    def _write_vectors(self, cue: StoredCue, by_row: Mapping[int, bytes | None]) -> None:
        path, size = cue.path(self.folder), cue.row_bytes
        was_sound = array_files.modified(path) == cue.modified is not None
        pieces = {row * size: vector or bytes(size) for row, vector in by_row.items()}
        is_full = not path.exists() or path.stat().st_size < self.rows * size
        array_files.start_writing(path, pieces, is_full * (self.rows + self.spare_rows) * size)
        self._unsynced.add(path)
        sums = checksums.compute(b"".join(pieces.values()), size)
        sums[[vector is None for vector in by_row.values()]] = checksums.NO_CHECKSUM
        checksums.write(self.db, cue.file, np.array([*by_row]), sums)
        self.update(cue._replace(modified=array_files.modified(path) if was_sound else None))
        self._invalidate_bounds(cue.name, by_row)

    def _invalidate_bounds(self, name: str, rows: Iterable[int]) -> None:
        """The codes that were made from these rows' earlier vectors no longer hold."""
        cue, changed = self.cues[name], [row for row in rows if row < self._committed_rows]
        if cue.bounds and changed:
            self.update(array_files.invalidate_bounds(self.db, self.folder, cue, changed))


def renew_outdated(
    writer: Writer, described: Iterable[tuple[Content, Mapping[str, bytes]]]
) -> set[bytes]:
    """Take the new vectors of the contents that are outdated. Returns those that differ, by hash.

    It may commit what came before.
    """
    db, renewed = writer.db, {}
    if not db.execute("SELECT 1 FROM outdated").fetchone():
        return set()
    for content, vectors in described:
        query = "SELECT row FROM contents JOIN outdated USING (row) WHERE hash = ?"
        for (row,) in db.execute(query, (content.hash,)).fetchall():
            renewed[row] = content, vectors
    differing = {
        name: by_row for name in writer.cues if (by_row := _differing(writer, name, renewed))
    }
    if differing:
        writer.overwrite(differing)
    for row, (content, _) in renewed.items():
        # A decoder that now applies a crop gives another size.
        size = (content.width, content.height, row)
        db.execute("UPDATE contents SET width = ?, height = ? WHERE row = ?", size)
        db.execute("UPDATE files SET width = ?, height = ? WHERE row = ?", size)
        db.execute("DELETE FROM outdated WHERE row = ?", (row,))
    hashes = {renewed[row][0].hash for by_row in differing.values() for row in by_row}
    jpeg_files.erase_previews(writer.folder, hashes)
    return hashes


def _differing(
    writer: Writer, name: str, renewed: Mapping[int, tuple[Content, Mapping[str, bytes]]]
) -> dict[int, bytes]:
    cue = writer.cues[name]
    new = {row: vectors[name] for row, (_, vectors) in renewed.items() if name in vectors}
    rows = np.array([*new], np.intp)
    stored = checksums.read_some(writer.db, cue.file, rows)
    differs = stored != checksums.compute(b"".join(new.values()), cue.row_bytes)
    return {row: new[row] for row in rows[differs].tolist()}
