"""A library's folder, which any number may read while one writes."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.store import catalogue, locks
from cisbop.store.connections import Connections
from cisbop.store.migrations import migrate
from cisbop.store.snapshot import Snapshot
from cisbop.store.view import View
from cisbop.store.writer import Writer


class Store:
    """Safe to share between threads. It reads as empty until the first write creates it.

    If its folder is replaced, or is a link that comes to point elsewhere, it follows.
    """

    def __init__(self, folder: Path, display: Display | None = None) -> None:
        self._named, self._display = folder.absolute(), display
        # By process, since a connection must not be used across a fork.
        self._connections: dict[int, Connections] = {}
        self._opening = threading.Lock()
        self._snapshot: Snapshot | None = None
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
        connections = self._connected()
        folder = connections.folder
        with catalogue.storage_errors(folder), connections.borrowed() as db:
            db.execute("BEGIN")
            (revision,) = db.execute("SELECT revision FROM library").fetchone()
            snapshot = self._snapshot
            if snapshot is None or snapshot.revision != revision:
                with catalogue.storage_errors(folder, OSError):
                    snapshot = self._snapshot = Snapshot(db, folder, revision)
            yield View(db, snapshot)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """The sole right to write. What is not committed when the block ends is dropped."""
        folder = self.folder
        with catalogue.storage_errors(folder, OSError):
            self._claim_folder()
            with (
                locks.running(folder),
                closing(catalogue.connect(folder / catalogue.FILE_NAME)) as db,
            ):
                migrate(db, folder, self._display)
                self._check_display(db)
                # Windows cannot delete a file that is mapped.
                self._snapshot = None
                yield Writer(db, folder)

    def is_being_written(self) -> bool:
        """Whether some process or thread holds the right to write."""
        return locks.is_running(self.folder)

    def close(self) -> None:
        """Let go of the files. They are opened again when they are next needed."""
        self._snapshot = None
        if connections := self._connections.pop(os.getpid(), None):
            connections.close()

    def _connected(self) -> Connections:
        connections = self._connections.get(os.getpid())
        with catalogue.storage_errors(self._named, OSError):
            if connections and connections.serves(self._named):
                return connections
            with self._opening:
                connections = self._connections.get(os.getpid())
                if not (connections and connections.serves(self._named)):
                    self.close()
                    connections = Connections(self.folder, self._display)
                    with connections.borrowed() as db:
                        self._check_display(db)
                    self._connections[os.getpid()] = connections
        return connections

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
        names = {path.name for path in self.folder.iterdir()} - {"lost+found"}
        if any(not name.startswith(".") for name in names) and not self.exists:
            raise LibraryError(
                f"{self.folder} holds other files and is no library: name a new or empty folder"
            )
