"""Reading vectors and bounds, so that damage never gives a wrong answer in silence.

Whatever is handed out has been compared with its checksums: the rows that are asked for, or else
the whole file, once. Since a file may be damaged later, a thread rechecks those in use.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import LibraryError
from cisbop.store import array_files, catalogue, checksums
from cisbop.store.array_files import DamagedBoundsError, StoredBounds, StoredCue
from cisbop.text import counted

_LOOK_SECONDS = 0.1
_SHORTEST_PAUSE, _PAUSE_PER_SECOND_OF_WORK = 3.0, 300


class StoredVectors:
    """A cue's vectors at one revision. Indexing verifies those rows, and `np.asarray` all."""

    def __init__(
        self, mapped: Floats, cue: StoredCue, verifier: "Verifier", is_sound: bool
    ) -> None:
        self.shape, self.dtype = mapped.shape, mapped.dtype
        self._mapped, self._cue, self._verifier, self._is_sound = mapped, cue, verifier, is_sound

    def __len__(self) -> int:
        return len(self._mapped)

    def __getitem__(self, rows: int | Sequence[int] | Ints, /) -> Floats:
        found: Floats = self._mapped[rows]
        if self._is_sound:
            return found
        with self._verifier.borrow() as db:
            stored = checksums.read_some(db, self._cue.file, np.array(rows, np.intp, ndmin=1))
        if checksums.are_met(stored, found, self._cue.row_bytes):
            return found
        # Unless a writer has just replaced these rows, this raises.
        return np.asarray(self)[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        if not self._is_sound:
            self._verifier.verify(self._cue)
            self._is_sound = True
        return np.asarray(self._mapped, dtype, copy=copy)


class _InUse(NamedTuple):
    row_bytes: int
    modified: int | None
    cue: StoredCue


class Verifier:
    """What one process knows of the soundness of one library's files.

    `borrow` lends a connection that is in no transaction, and so sees the latest checksums.
    """

    def __init__(
        self, folder: Path, borrow: Callable[[], AbstractContextManager[sqlite3.Connection]]
    ) -> None:
        self.folder, self.borrow = folder, borrow
        self._sound: dict[str, int | None] = {}
        """The vector files that were verified in full, with their modification times then."""
        self._bounds: dict[str, tuple[object, StoredBounds | None]] = {}
        self.in_use: dict[Path, _InUse] = {}
        """The files that the latest snapshot has asked for."""
        self._damaged: set[Path] = set()
        self._has_found_damage, self._rechecking = False, threading.Lock()
        self._looked_at, self._recheck_at = 0.0, time.monotonic() + _SHORTEST_PAUSE

    def vectors(self, cue: StoredCue, mapped: Floats) -> StoredVectors:
        """A file that anything but a writer has changed is verified in full first."""
        path = cue.path(self.folder)
        self.in_use[path] = _InUse(cue.row_bytes, modified := array_files.modified(path), cue)
        if path in self._damaged:
            self.verify(cue)
        elif modified not in (None, cue.modified, self._sound.get(cue.file)):
            # A writer may have changed it since this revision, or may be doing so now.
            with self._between_writes() as db:
                latest = db and catalogue.stored_cues(db).get(cue.name)
                is_changed = latest and latest.modified != array_files.modified(path)
            if is_changed:
                self.verify(cue)
        return StoredVectors(mapped, cue, self, is_sound=cue.file in self._sound)

    def verify(self, cue: StoredCue) -> None:
        """Raise `LibraryError` if any of a cue's vectors is damaged."""
        path = cue.path(self.folder)
        modified = array_files.modified(path)
        try:
            with self.borrow() as db:
                rows = range(catalogue.count_rows(db))
                damaged = len(checksums.damaged_rows(db, path, cue.row_bytes, rows))
        except FileNotFoundError:
            return  # It has a successor, and stays readable where it is mapped.
        # Other processes are spared the work or are warned, and `index` knows to mend it.
        if (verdict := None if damaged else modified) != cue.modified:
            with suppress(sqlite3.OperationalError), self._between_writes() as db:
                if db and array_files.modified(path) == modified:
                    db.execute("UPDATE cues SET modified = ? WHERE file = ?", (verdict, cue.file))
                    db.commit()
        if damaged:
            self._damaged.add(path)
            raise LibraryError(
                f"{self.folder} has {counted(damaged, 'damaged vector')} of {cue.name}: "
                "run `cisbop check` and then `cisbop index`"
            )
        self._damaged.discard(path)
        self._sound[cue.file] = modified

    def bounds(self, cue: StoredCue) -> StoredBounds | None:
        """A cue's bounds, unless they are missing or damaged. A search is exact without them."""
        paths = array_files.bounds_paths(self.folder, cue)
        state = paths, cue.coded, *map(array_files.modified, paths)
        known_state, bounds = self._bounds.get(cue.name, (None, None))
        if known_state != state:
            self._bounds[cue.name] = state, (bounds := self._load_bounds(cue))
        if bounds:
            block_bytes = bounds.codes[0].size
            self.in_use[paths[1]] = _InUse(block_bytes, array_files.modified(paths[1]), cue)
        return bounds

    def finds_change(self) -> bool:
        """Whether a file in use has a new date or damage, and so has to be asked for again."""
        if (now := time.monotonic()) - self._looked_at < _LOOK_SECONDS:
            return False
        self._looked_at, files = now, dict(self.in_use)
        if now >= self._recheck_at and self._rechecking.acquire(blocking=False):
            threading.Thread(target=self._recheck, args=(files,), daemon=True).start()
        if self._has_found_damage:
            self._has_found_damage = False
            return True
        return any(array_files.modified(path) != file.modified for path, file in files.items())

    def unmap(self) -> None:
        self._bounds.clear()

    def _recheck(self, files: Mapping[Path, _InUse]) -> None:
        started = time.thread_time()
        try:
            for path, (row_bytes, _, cue) in files.items():
                # What cannot be read here is reported by the search that needs it.
                with suppress(OSError, sqlite3.Error), self.borrow() as db:
                    rows = range(path.stat().st_size // row_bytes)
                    if len(checksums.damaged_rows(db, path, row_bytes, rows)):
                        self._damaged.add(path)
                        self._bounds.pop(cue.name, None)
                        self._has_found_damage = True
        finally:
            pause = _PAUSE_PER_SECOND_OF_WORK * (time.thread_time() - started)
            self._recheck_at = time.monotonic() + max(_SHORTEST_PAUSE, pause)
            self._rechecking.release()

    def _load_bounds(self, cue: StoredCue) -> StoredBounds | None:
        try:
            with self.borrow() as db:
                return array_files.load_bounds(db, self.folder, cue)
        except FileNotFoundError:
            return None
        except DamagedBoundsError:
            logging.getLogger("cisbop").warning(
                "The search bounds of %s in %s are damaged. Searches stay exact, but are slower "
                "until `cisbop index` has rebuilt them.",
                cue.name,
                self.folder,
            )
            return None

    @contextmanager
    def _between_writes(self) -> Iterator[sqlite3.Connection | None]:
        """A connection that holds off writers if it may, or None while one is at work."""
        with self.borrow() as db:
            is_busy = False
            try:
                with catalogue.busy_timeout(db, 0):
                    db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                is_busy = catalogue.is_busy(error)
            yield None if is_busy else db
