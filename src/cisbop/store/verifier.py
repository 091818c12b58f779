"""Keeping damaged vectors and bounds from a process's searches, at next to no cost to them.

Bounds are verified before their first use. So is a vector file that is small, or whose
modification time is not the one in the catalogue. That leaves the silent decay of a large file:
a search passes the rows that it reads to `verify_rows`, and a background thread checks the rest.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import LibraryError
from cisbop.store import array_files, bounds_files, catalogue, checksums
from cisbop.store.array_files import StoredCue
from cisbop.store.bounds_files import DamagedBoundsError, StoredBounds
from cisbop.text import counted

SMALL_BYTES = 1_000_000
_FIRST_PASS_SECONDS = 3.0
_LOOKS_BEFORE_A_PASS = 100
_ROWS_SINGLY = 50_000
_PAUSE_PER_PASS = 300


class Verifier:
    """What one process knows of the soundness of one library's files.

    `borrow` lends a connection that is in no transaction, and so sees the latest checksums.
    """

    def __init__(
        self, folder: Path, borrow: Callable[[], AbstractContextManager[sqlite3.Connection]]
    ) -> None:
        self.folder, self._borrow = folder, borrow
        self.findings = 0
        """Grows whenever damage is found, so that what was accepted before can be dropped."""
        self._sound: dict[str, int | None] = {}
        """The vector files that were verified in full, with their modification times then."""
        self._damaged: dict[str, int] = {}
        self._seen_rows: dict[str, set[int]] = {}
        self._looks = 0
        self._bounds: dict[str, tuple[object, StoredBounds | None]] = {}
        self._next_pass = time.monotonic() + _FIRST_PASS_SECONDS
        self._passing, self._is_closed = threading.Lock(), False

    def require_sound(self, cue: StoredCue) -> None:
        """Raise `LibraryError` if a cue's vectors are found to be damaged."""
        if cue.file in self._damaged or self._is_in_doubt(cue):
            self._verify(cue)
        if count := self._damaged.get(cue.file):
            raise LibraryError(
                f"{self.folder} has {counted(count, 'damaged vector')} of {cue.name}: "
                "run `cisbop check` and then `cisbop index`"
            )

    def verify_rows(self, cue: StoredCue, vectors: Floats, rows: Ints) -> None:
        """`require_sound`, after a look at those of `rows` that have not had one."""
        if cue.file in self._sound:
            return
        seen = self._seen_rows.setdefault(cue.file, set())
        if len(rows) <= _ROWS_SINGLY:
            new = np.array([*set(rows.tolist()) - seen], np.intp)
            if not len(new) or self._are_sound(cue, vectors, new):
                seen.update(new.tolist())
                return
        self._verify(cue)
        self.require_sound(cue)

    def bounds(self, cue: StoredCue, *, afresh: bool = False) -> StoredBounds | None:
        """A cue's bounds, unless they are missing or damaged. A search is exact without them."""
        state = cue.coded, *map(array_files.modified, paths := bounds_files.paths(self.folder, cue))
        known_state, bounds = self._bounds.get(cue.name, (None, None))
        if known_state == (paths, state) and not (afresh and bounds):
            return bounds
        try:
            with self._borrow() as db:
                bounds = bounds_files.load(db, self.folder, cue)
        except FileNotFoundError:
            bounds = None
        except DamagedBoundsError:
            logging.getLogger("cisbop").warning(
                "The search bounds of %s in %s are damaged. Searches stay exact, but are slower "
                "until `cisbop index` has rebuilt them.",
                cue.name,
                self.folder,
            )
            bounds = None
            self.findings += 1
        self._bounds[cue.name] = (paths, state), bounds
        return bounds

    def start_pass_if_due(self, cues: Mapping[str, StoredCue]) -> None:
        """Verify everything on another thread, now and then. A short process never gets to it."""
        if time.monotonic() >= self._next_pass and self._passing.acquire(blocking=False):
            threading.Thread(target=self._pass, args=(cues,), daemon=True).start()

    def unmap(self) -> None:
        self._bounds.clear()

    def close(self) -> None:
        self._is_closed = True
        with self._passing:
            self.unmap()

    def _pass(self, cues: Mapping[str, StoredCue]) -> None:
        started = time.thread_time()
        try:
            for cue in sorted(cues.values(), key=lambda cue: cue.file not in self._seen_rows):
                # What cannot be read here is reported by the search that needs it.
                with suppress(OSError, sqlite3.Error):
                    if not self._is_closed:
                        self._verify(cue)
                    if not self._is_closed and cue.bounds and cue.name in self._bounds:
                        self.bounds(cue, afresh=True)
        finally:
            pause = max(_FIRST_PASS_SECONDS, _PAUSE_PER_PASS * (time.thread_time() - started))
            self._next_pass = time.monotonic() + pause
            self._passing.release()

    def _are_sound(self, cue: StoredCue, vectors: Floats, rows: Ints) -> bool:
        self._looks += 1
        if self._looks == _LOOKS_BEFORE_A_PASS:
            self._next_pass = 0
        with self._borrow() as db:
            stored = checksums.read_some(db, cue.file, rows)
        found = checksums.compute(vectors[rows], cue.row_bytes)
        return bool(np.all((stored == found) | (stored == checksums.UNCOVERED)))

    def _is_in_doubt(self, cue: StoredCue) -> bool:
        path = cue.path(self.folder)
        try:
            found = path.stat()
        except FileNotFoundError:
            return False  # It has a successor, and stays readable where it is mapped.
        if found.st_size <= SMALL_BYTES and cue.file not in self._sound:
            return True
        if found.st_mtime_ns in (cue.modified, self._sound.get(cue.file)):
            return False
        # A writer may have changed it since this revision, or may be doing so now.
        with self._between_writes() as db:
            latest = db and catalogue.stored_cues(db).get(cue.name)
            return bool(latest and latest.modified != array_files.modified(path))

    def _verify(self, cue: StoredCue) -> None:
        path = cue.path(self.folder)
        modified = array_files.modified(path)
        try:
            with self._borrow() as db:
                rows = catalogue.count_rows(db)
                damaged = len(checksums.damaged_rows(db, path, cue.row_bytes, rows))
        except FileNotFoundError:
            return
        if damaged:
            self.findings += cue.file not in self._damaged
            self._damaged[cue.file] = damaged
        else:
            self._damaged.pop(cue.file, None)
            self._sound[cue.file] = modified
            self._seen_rows.pop(cue.file, None)
        # Other processes are spared the work, or are warned.
        if (verdict := None if damaged else modified) != cue.modified:
            with suppress(sqlite3.OperationalError), self._between_writes() as db:
                if db and array_files.modified(path) == modified:
                    db.execute("UPDATE cues SET modified = ? WHERE file = ?", (verdict, cue.file))
                    db.commit()

    @contextmanager
    def _between_writes(self) -> Iterator[sqlite3.Connection | None]:
        """A connection that holds off writers if it may, or None while one is at work."""
        with self._borrow() as db:
            is_busy = False
            try:
                with catalogue.patience(db, 0):
                    db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                is_busy = catalogue.is_busy(error)
            yield None if is_busy else db
