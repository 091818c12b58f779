"""Adding to a library. Vectors reach the disk first, and count once the catalogue commits."""

import io
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.store import array_files, catalogue
from cisbop.store.array_files import StoredCue
from cisbop.store.snapshot import Snapshot
from cisbop.store.view import View


class Content(NamedTuple):
    """What a picture file's bytes determine, apart from its vectors."""

    hash: bytes
    size: int
    width: int
    height: int
    captured: str | None


class Writer:
    """Always inside a transaction, which `commit` ends and begins anew."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db, self.folder = db, folder
        self.display = catalogue.stored_display(db)
        self.cues: dict[str, StoredCue] = {}
        self.rows = 0
        self._unwritten: dict[str, dict[int, bytes]] = defaultdict(dict)
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA cache_size = -16000")
        self._begin()

    def commit(self) -> None:
        for name, by_row in self._unwritten.items():
            cue = self.cues[name]
            pieces = {row * cue.row_bytes: vector for row, vector in by_row.items()}
            array_files.write_at(self.folder / array_files.VECTORS / cue.file, pieces)
        self._unwritten.clear()
        self.db.execute("UPDATE library SET revision = random()")
        self.db.execute("COMMIT")
        self._begin()

    def view(self) -> View:
        """The library as of the last commit, for as long as nothing else is changed."""
        return View(self.db, Snapshot(self.db, self.folder, 0))

    def begin_cue(self, name: str, version: str, length: int, dtype: str) -> None:
        """Start a cue's vectors afresh, with a gap in every row."""
        cue = StoredCue(name, version, length, dtype, array_files.new_name(name))
        array_files.write_at(
            self.folder / array_files.VECTORS / cue.file, {}, self.rows * cue.row_bytes
        )
        self.db.execute(
            "INSERT OR IGNORE INTO gaps (cue, row) SELECT ?, row FROM contents", (name,)
        )
        self.update(cue)

    def update(self, cue: StoredCue) -> None:
        columns, places = ", ".join(cue._fields), ", ".join("?" * len(cue))
        self.db.execute(f"REPLACE INTO cues ({columns}) VALUES ({places})", cue)
        self.cues[cue.name] = cue

    def holds(self, cue: Cue) -> bool:
        """Whether the library keeps this version of a cue."""
        return cue.name in self.cues and self.cues[cue.name].matches(cue)

    def append(self, content: Content, vectors: Mapping[str, bytes]) -> int:
        """Store a new content with the bytes of its vectors, and return its row."""
        row, self.rows = self.rows, self.rows + 1
        self.db.execute(
            """INSERT INTO contents (row, hash, size, width, height, captured)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (row, *content),
        )
        for name, cue in self.cues.items():
            if name not in vectors:
                self.db.execute("INSERT INTO gaps (cue, row) VALUES (?, ?)", (name, row))
            self._unwritten[name][row] = vectors.get(name) or bytes(cue.row_bytes)
        return row

    def fill_gaps(self, row: int, vectors: Mapping[str, bytes]) -> bool:
        """Store those of `vectors` that a row lacks, and say whether there were any."""
        close = "DELETE FROM gaps WHERE cue = ? AND row = ?"
        lacking = [name for name in vectors if self.db.execute(close, (name, row)).rowcount]
        for name in lacking:
            self._unwritten[name][row] = vectors[name]
            # Its bounds were made from the gap.
            if self.cues[name].bounds:
                self.drop_bounds(name)
        return bool(lacking)

    def begin_bounds(self, name: str, packed: Floats, block_shape: tuple[int, ...]) -> None:
        """Start a cue's bounds afresh, with a new coder and no codes."""
        stem, header = array_files.new_name(name), io.BytesIO()
        np.save(header, packed)
        np.save(header, block_shape)
        array_files.write_at(
            self.folder / array_files.BOUNDS / f"{stem}.coder", {0: header.getvalue()}
        )
        self.update(self.cues[name]._replace(bounds=stem, coded=0, fitted_on=self.rows))

    def write_codes(self, name: str, first_block: int, codes: NDArray[np.uint8], rows: int) -> None:
        """Store blocks that reach to row `rows`. The first may replace one that was part full."""
        cue = self.cues[name]
        path = self.folder / array_files.BOUNDS / f"{cue.bounds}.codes"
        array_files.write_at(path, {first_block * codes[0].size: codes.tobytes()})
        self.update(cue._replace(coded=rows))

    def drop_bounds(self, name: str) -> None:
        self.update(self.cues[name]._replace(bounds=None, coded=0, fitted_on=0))

    def sweep(self) -> None:
        """Commit, and delete the files that the catalogue no longer names."""
        self.commit()
        kept = {
            self.folder / array_files.VECTORS: {cue.file for cue in self.cues.values()},
            self.folder / array_files.BOUNDS: {cue.bounds or "" for cue in self.cues.values()},
        }
        strays = [
            path for folder in kept for path in folder.glob("*") if path.stem not in kept[folder]
        ]
        if strays:
            self.outwait_readers()
            array_files.delete(strays)

    def outwait_readers(self, *, vacuum: bool = False) -> bool:
        """Empty the write-ahead log of earlier revisions, if their readers finish in time."""
        self.db.execute("COMMIT")
        if vacuum:
            self.db.execute("VACUUM")
        is_busy = self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        self._begin()
        return not is_busy

    def _begin(self) -> None:
        self.db.execute("BEGIN IMMEDIATE")
        self.cues = catalogue.stored_cues(self.db)
        self.rows = catalogue.count_rows(self.db)
