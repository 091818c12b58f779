"""A library's folder, which any number may read while writers take turns."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.store import catalogue, erasure, locks
from cisbop.store.array_files import MappedVectors
from cisbop.store.connections import Connections
from cisbop.store.migrations import migrate
from cisbop.store.snapshot import Snapshot
from cisbop.store.verifier import Verifier
from cisbop.store.view import View
from cisbop.store.writer import Writer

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
        self._files = MappedVectors()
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
            with locks.lock_folder(folder), self._writer(folder) as writer:
                # Windows cannot delete a file that is mapped.
                self._unmap()
                yield writer

    @contextmanager
    def editing(self) -> Iterator[Writer]:
        """A writer for a short change. It waits its turn, and goes on during a long job."""
        with (
            catalogue.storage_errors(self.folder, OSError),
            self._editing,
            self._writer(self._claim_folder()) as writer,
        ):
            writer.spare_rows = writer.rows // _ROWS_PER_SPARE
            yield writer

    def is_being_written(self) -> bool:
        """Whether some process or thread has a long job under way."""
        return locks.is_folder_locked(self.folder)

    def close(self) -> None:
        """Let go of the files. They are opened again when they are next needed."""
        self._unmap()
        if opened := self._opened.pop(os.getpid(), None):
            opened[0].close()

    def _unmap(self) -> None:
        self._snapshot = None
        self._files.clear()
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
                snapshot = self._snapshot = Snapshot(db, self._files, verifier, revision)
        return snapshot

    @contextmanager
    def _writer(self, folder: Path) -> Iterator[Writer]:
        with closing(catalogue.connect(folder / catalogue.FILE_NAME)) as db:
            if catalogue.format_of(db, folder) < catalogue.FORMAT:
                with locks.write_queue(folder):
                    migrate(db, folder, self._display)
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
