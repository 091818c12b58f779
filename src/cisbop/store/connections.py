"""The connections by which a process reads one catalogue."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.store import catalogue, locks
from cisbop.store.migrations import migrate


class Connections:
    """A pool for one process and one catalogue file. It migrates an older format first.

    If the catalogue is missing, or is of an older format and cannot be written, they lead to a
    stand-in in memory.
    """

    def __init__(self, folder: Path, display: Display | None) -> None:
        self.folder, self._path = folder, folder / catalogue.FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._is_closed = False
        self._state = _state_of(self._path)
        self._address = f"{self._path.as_uri()}?mode=rw"  # A reader never creates the file.
        self._sees_commits = True
        self._stand_in: sqlite3.Connection | None = None
        found = self._find_format() if self._state else 0
        if found < catalogue.FORMAT and not (found and self._migrate()):
            self._stand_in = self._copy_to_memory(display, is_empty=not found)

    def serves(self, folder: Path) -> bool:
        """Whether these connections still show the library that is in `folder` now."""
        state = _state_of(folder / catalogue.FILE_NAME, with_changes=not self._sees_commits)
        # While one folder is being swapped for another, the old library goes on answering.
        return not state or state == self._state[: len(state)]

    @contextmanager
    def borrowed(self) -> Iterator[sqlite3.Connection]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = catalogue.connect(self._address)
            # Hits lie all over the catalogue, and this spares a system call for each.
            db.execute(f"PRAGMA mmap_size = {1 << 30}")
        try:
            yield db
        finally:
            db.rollback()
            self._idle.append(db)
            if self._is_closed:
                self.close()

    def close(self) -> None:
        self._is_closed = True
        idle, self._idle = self._idle, []
        for db in idle:
            db.close()

    def __del__(self) -> None:
        # A thread may borrow from a closed pool, so the stand-in lasts for as long as the pool.
        if self._stand_in:
            self._stand_in.close()

    def _find_format(self) -> int:
        try:
            with closing(catalogue.connect(self._address)) as db:
                return catalogue.format_of(db, self.folder)
        except sqlite3.OperationalError as error:
            if not (self._sees_commits and catalogue.is_read_only(error)) or self._state[-1]:
                raise
        # SQLite makes a log even to read, unless it is told that the file stands still.
        self._address += "&immutable=1"
        self._sees_commits = False
        return self._find_format()

    def _migrate(self) -> bool:
        """False if the library is read-only or full, or an older cisbop is writing to it."""
        try:
            with locks.lock_folder(self.folder), closing(catalogue.connect(self._path)) as db:
                migrate(db, self.folder)
        except (OSError, sqlite3.OperationalError, LibraryError):
            return False
        return True

    def _copy_to_memory(self, display: Display | None, *, is_empty: bool) -> sqlite3.Connection:
        address = f"file:{os.urandom(8).hex()}?mode=memory&cache=shared"
        copy = catalogue.connect(address)
        if not is_empty:
            with closing(catalogue.connect(self._address)) as db:
                db.backup(copy)
        migrate(copy, self.folder, display)
        self._address, self._sees_commits = address, False
        return copy


def _state_of(path: Path, *, with_changes: bool = True) -> tuple[int, ...]:
    """What tells a file from its successor, then what tells that it has changed. () if missing."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    if not with_changes:
        return found.st_dev, found.st_ino
    try:
        logged = Path(f"{path}-wal").stat().st_size
    except FileNotFoundError:
        logged = 0
    return found.st_dev, found.st_ino, found.st_mtime_ns, logged
