"""A library's folder, which any number may read while one writes."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cisbop.colour.display import LINEARISED, Display
from cisbop.errors import LibraryError
from cisbop.store import catalogue
from cisbop.store.snapshot import Snapshot
from cisbop.store.view import View

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from cisbop.store.writer import Writer

LOCK_NAME = ".writer.lock"
_LOCK_PATIENCE = 3.0


class Store:
    """Safe to share between threads. It reads as empty until the first write creates it."""

    def __init__(self, folder: Path, display: Display | None = None) -> None:
        self.folder = folder
        self._display = display
        # By process, since a connection must not be used across a fork.
        self._idle: dict[int, list[sqlite3.Connection]] = defaultdict(list)
        self._snapshot: Snapshot | None = None
        with self.reading():
            pass

    @property
    def exists(self) -> bool:
        return (self.folder / catalogue.FILE_NAME).exists()

    def require(self) -> None:
        """Refuse a folder that holds no library, as after a typing error."""
        if not self.exists:
            raise LibraryError(f"there is no library at {self.folder}: `cisbop index` creates one")

    @contextmanager
    def reading(self) -> Iterator[View]:
        """The library as last committed, unchanging for as long as the block lasts."""
        with catalogue.storage_errors(self.folder), self._connection() as db:
            db.execute("BEGIN")
            (revision,) = db.execute("SELECT revision FROM library").fetchone()
            snapshot = self._snapshot
            if snapshot is None or snapshot.revision != revision:
                with catalogue.storage_errors(self.folder, OSError):
                    snapshot = self._snapshot = Snapshot(db, self.folder, revision)
            yield View(db, snapshot)

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        """The sole right to write. What is not committed when the block ends is dropped."""
        from filelock import Timeout

        from cisbop.store.writer import Writer

        with catalogue.storage_errors(self.folder, OSError):
            self._claim_folder()
            try:
                held = self._lock().acquire(timeout=_LOCK_PATIENCE)
            except Timeout:
                raise LibraryError(
                    f"another process is writing to {self.folder}: try again when it has finished"
                ) from None
            with held, closing(catalogue.connect(self.folder / catalogue.FILE_NAME)) as db:
                if not catalogue.is_created(db, self.folder):
                    catalogue.create(db, self._display or LINEARISED)
                self._check_display(db)
                yield Writer(db, self)

    def is_being_written(self) -> bool:
        """Whether some process or thread holds the right to write."""
        from filelock import Timeout

        if not (self.folder / LOCK_NAME).exists():
            return False
        try:
            with self._lock().acquire(timeout=0.02, poll_interval=0.005):
                return False
        except Timeout:
            return True

    def close(self) -> None:
        """Let go of the files. They are opened again when they are next needed."""
        self._snapshot = None
        for db in self._idle.pop(os.getpid(), ()):
            db.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            db, is_kept = self._idle[os.getpid()].pop(), True
        except IndexError:
            with catalogue.storage_errors(self.folder, OSError):
                db, is_kept = self._open()
        try:
            yield db
        finally:
            db.rollback()
            if is_kept:
                self._idle[os.getpid()].append(db)
            else:
                db.close()

    def _open(self) -> tuple[sqlite3.Connection, bool]:
        """A connection to read by, and whether it will see later commits and so may be kept."""
        if self.exists:
            path = self.folder / catalogue.FILE_NAME
            # SQLite makes a log even to read, unless it is told that the file stands still.
            is_frozen = not (os.access(self.folder, os.W_OK) or Path(f"{path}-wal").exists())
            with ExitStack() as unless_usable:
                db = catalogue.connect(f"{path.as_uri()}?immutable=1" if is_frozen else path)
                unless_usable.callback(db.close)
                if catalogue.is_created(db, self.folder):
                    self._check_display(db)
                    # Hits lie all over the catalogue, and this spares a system call for each.
                    db.execute(f"PRAGMA mmap_size = {1 << 30}")
                    unless_usable.pop_all()
                    return db, not is_frozen
        empty = catalogue.connect(":memory:")
        catalogue.create(empty, self._display or LINEARISED)
        return empty, False

    def _check_display(self, db: sqlite3.Connection) -> None:
        built_for = catalogue.stored_display(db)
        if self._display not in (None, built_for):
            raise LibraryError(
                f"{self.folder} was built for another display ({built_for.name}): "
                "leave the display out, or index into a new library"
            )

    def _claim_folder(self) -> None:
        """A library deletes stray files in its own folder, so it never moves into another's."""
        self.folder.mkdir(parents=True, exist_ok=True)
        others = [path for path in self.folder.iterdir() if not path.name.startswith(".")]
        if others and not self.exists:
            raise LibraryError(
                f"{self.folder} holds other files and is no library: name a new or empty folder"
            )

    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self.folder / LOCK_NAME)
