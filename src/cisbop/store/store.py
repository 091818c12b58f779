"""A library's folder, which any number may read while writers take turns."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.store import catalogue, erasure, migrations
from cisbop.store.verifier import Verifier
from cisbop.store.view import Kept, Snapshot, View
from cisbop.store.writer import Writer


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
        self.sees_commits = True
        self._stand_in: sqlite3.Connection | None = None
        found = self._find_format() if self._state else 0
        if found < migrations.FORMAT and not (found and self._migrate()):
            self._stand_in = self._copy_to_memory(display, is_empty=not found)

    def serves(self, folder: Path) -> bool:
        """Whether these connections still show the library that is in `folder` now."""
        state = _state_of(folder / catalogue.FILE_NAME, with_changes=not self.sees_commits)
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
                return migrations.format_of(db, self.folder)
        except sqlite3.OperationalError as error:
            if not (self.sees_commits and catalogue.is_read_only(error)) or self._state[-1]:
                raise
        # SQLite makes a log even to read, unless it is told that the file stands still.
        self._address += "&immutable=1"
        self.sees_commits = False
        return self._find_format()

    def _migrate(self) -> bool:
        """False if the library is read-only or full, or an older cisbop is writing to it."""
        try:
            with catalogue.lock_folder(self.folder), closing(catalogue.connect(self._path)) as db:
                migrations.migrate(db, self.folder)
        except (OSError, sqlite3.OperationalError, LibraryError):
            return False
        return True

    def _copy_to_memory(self, display: Display | None, *, is_empty: bool) -> sqlite3.Connection:
        address = f"file:{os.urandom(8).hex()}?mode=memory&cache=shared"
        copy = catalogue.connect(address)
        if not is_empty:
            with closing(catalogue.connect(self._address)) as db:
                db.backup(copy)
        migrations.migrate(copy, self.folder, display)
        self._address, self.sees_commits = address, False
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


def _connection(folder: Path) -> AbstractContextManager[sqlite3.Connection]:
    return closing(catalogue.connect(folder / catalogue.FILE_NAME))


_ROWS_PER_SPARE = 64


class Store:
    """Safe to share between threads. It reads as empty until the first write creates it.

    If its folder is replaced, or is a link that comes to point elsewhere, it follows.
    """

    def __init__(self, folder: Path, display: Display | None = None) -> None:
        self._named, self._display = folder.absolute(), display
        # By process, since a connection must not be used across a fork.
        self._opened: dict[int, tuple[Connections, Verifier]] = {}
        self._opening, self._editing = threading.Lock(), threading.Lock()
        self._snapshot: Snapshot | None = None
        self._kept = Kept.nothing()
        with self.reading():
            pass

    @property
    def folder(self) -> Path:
        return self._named.resolve()

    @property
    def exists(self) -> bool:
        return (self._named / catalogue.FILE_NAME).exists()

    def require(self) -> None:
        """Refuse a folder that holds no library, as after a typing error."""
        if not self.exists:
            raise LibraryError(f"there is no library at {self.folder}: `cisbop index` creates one")

    @contextmanager
    def reading(self) -> Iterator[View]:
        """The library as last committed, unchanging for as long as the block lasts."""
        connections, verifier = self._connected()
        with catalogue.storage_errors(connections.folder), connections.borrowed() as db:
            snapshot = self._begin_reading(db, verifier)
            if snapshot.readable != snapshot.cues.keys():
                # A writer may have replaced the files at the very moment that they were mapped.
                db.rollback()
                snapshot = self._begin_reading(db, verifier)
            yield View(db, snapshot)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """A writer for a long job, of which a library has one at a time.

        What is not committed when the block ends is dropped.
        """
        with catalogue.storage_errors(self.folder, OSError):
            folder = self._claim_folder()
            with (
                catalogue.lock_folder(folder),
                _connection(folder) as db,
                self._writer(db, folder) as writer,
            ):
                # Windows cannot delete a file that is mapped.
                self._unmap()
                yield writer

    @contextmanager
    def editing(self) -> Iterator[Writer]:
        """A writer for a short change. It waits its turn, and goes on during a long job."""
        with (
            catalogue.storage_errors(self.folder, OSError),
            self._editing,
            self._editor(folder := self._claim_folder()) as db,
            self._writer(db, folder) as writer,
        ):
            writer.spare_rows = writer.rows // _ROWS_PER_SPARE
            yield writer

    def is_being_written(self) -> bool:
        """Whether some process or thread has a long job under way."""
        return catalogue.is_folder_locked(self.folder)

    def close(self) -> None:
        """Let go of the files. They are opened again when they are next needed."""
        self._unmap()
        self._kept = Kept.nothing()
        if opened := self._opened.pop(os.getpid(), None):
            opened[0].close()

    def _unmap(self) -> None:
        self._snapshot = None
        self._kept.files.clear()
        if opened := self._opened.get(os.getpid()):
            opened[1].unmap()

    def _begin_reading(self, db: sqlite3.Connection, verifier: Verifier) -> Snapshot:
        if verifier.finds_change():
            self._snapshot = None
        db.execute("BEGIN")
        (revision,) = db.execute("SELECT revision FROM library").fetchone()
        snapshot = self._snapshot
        if not (snapshot and (snapshot.verifier, snapshot.revision) == (verifier, revision)):
            with catalogue.storage_errors(verifier.folder, OSError):
                snapshot = Snapshot(db, self._kept, verifier, revision)
            self._snapshot = snapshot
        return snapshot

    def _editor(self, folder: Path) -> AbstractContextManager[sqlite3.Connection]:
        """A new connection would read the schema and prepare each statement again."""
        connections, _ = self._connected()
        is_usable = self.exists and connections.sees_commits and connections.folder == folder
        return connections.borrowed() if is_usable else _connection(folder)

    @contextmanager
    def _writer(self, db: sqlite3.Connection, folder: Path) -> Iterator[Writer]:
        if migrations.format_of(db, folder) < migrations.FORMAT:
            with catalogue.write_queue(folder):
                migrations.migrate(db, folder, self._display)
        self._check_display(db)
        writer = Writer(db, folder)
        try:
            erasure.tidy(writer)
            yield writer
        except BaseException:
            writer.abandon()
            raise

    def _connected(self) -> tuple[Connections, Verifier]:
        with catalogue.storage_errors(self._named, OSError):
            opened = self._opened.get(os.getpid())
            if opened and opened[0].serves(self._named):
                return opened
            with self._opening:
                if self._opened.get(os.getpid()) is opened:
                    self.close()
                return self._opened.get(os.getpid()) or self._open()

    def _open(self) -> tuple[Connections, Verifier]:
        connections = Connections(self.folder, self._display)
        with connections.borrowed() as db:
            self._check_display(db)
        opened = connections, Verifier(connections.folder, connections.borrowed)
        self._opened[os.getpid()] = opened
        return opened

    def _check_display(self, db: sqlite3.Connection) -> None:
        built_for = catalogue.stored_display(db)
        if self._display not in (None, built_for):
            raise LibraryError(
                f"{self.folder} was built for another display ({built_for.name}): "
                "leave the display out, or index into a new library"
            )

    def _claim_folder(self) -> Path:
        """A library deletes stray files in its own folder, so it never moves into another's."""
        self.folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in self.folder.iterdir()} - {"lost+found"}
        if any(not name.startswith(".") for name in names) and not self.exists:
            raise LibraryError(
                f"{self.folder} holds other files and is no library: name a new or empty folder"
            )
        return self.folder
