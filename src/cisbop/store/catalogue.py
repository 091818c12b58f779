"""The SQLite catalogue: connecting to it, its locks and its failures."""

import errno
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.store.array_files import StoredCue

APPLICATION = int.from_bytes(b"cisb")
FILE_NAME = "catalogue.sqlite"
_OLDEST_SQLITE = (3, 35)


def connect(path: Path | str) -> sqlite3.Connection:
    """A connection that begins no transaction by itself and may pass between threads."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise LibraryError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and a library needs 3.35 or later: "
            "use a Python from python.org, uv or conda-forge"
        )
    db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False, uri=True)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def stored_display(db: sqlite3.Connection) -> Display:
    """The display that the library was built for."""
    return Display.from_dict(json.loads(db.execute("SELECT display FROM library").fetchone()[0]))


def identity(db: sqlite3.Connection) -> str:
    """What tells this library, and any copy of it, from all others."""
    return str(db.execute("SELECT identity FROM library").fetchone()[0])


def stored_cues(db: sqlite3.Connection) -> dict[str, StoredCue]:
    found = db.execute(f"SELECT {', '.join(StoredCue._fields)} FROM cues")
    return {cue.name: cue for cue in map(StoredCue._make, found)}


def count_rows(db: sqlite3.Connection) -> int:
    """The rows of each vector file that count."""
    return int(db.execute("SELECT coalesce(max(row) + 1, 0) FROM contents").fetchone()[0])


def smallest_hashes(db: sqlite3.Connection, count: int, cues: Iterable[str]) -> list[int]:
    """The first rows in order of hash that some file holds and that have all of `cues`."""
    found = db.execute(
        # Both exclusions have indexes of their own, so only the index of hashes is read.
        """SELECT row FROM contents WHERE row NOT IN (
            SELECT row FROM gaps WHERE cue IN (SELECT value FROM json_each(?))
            UNION ALL SELECT row FROM contents WHERE files != 1 AND files = 0
        ) ORDER BY hash LIMIT ?""",
        (json.dumps(list(cues)), count),
    )
    return [row for (row,) in found]


def row_of(db: sqlite3.Connection, content_hash: bytes) -> int | None:
    """The row that holds a content's vectors, if the library has met it."""
    found = db.execute("SELECT row FROM contents WHERE hash = ?", (content_hash,)).fetchone()
    return found[0] if found else None


@contextmanager
def busy_timeout(db: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """Wait no longer than this for other connections, while the block lasts."""
    (usual,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")


def _busy_error(folder: Path) -> LibraryError:
    return LibraryError(f"another process is writing to {folder}: try again when it has finished")


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def is_read_only(error: Exception) -> bool:
    """Whether a failure comes from a folder or a disk that cannot be written."""
    if isinstance(error, sqlite3.Error):
        return error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))
    return isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS


@contextmanager
def storage_errors(folder: Path, *also: type[OSError]) -> Iterator[None]:
    """Report a failure of the database, or one of `also`, as a `LibraryError`."""
    caught: tuple[type[Exception], ...] = (sqlite3.OperationalError, *also)
    try:
        yield
    except caught as error:
        if is_busy(error):
            raise _busy_error(folder) from error
        cause = getattr(error, "strerror", None) or error
        raise LibraryError(
            f"cannot use the library {folder}: {cause}. What was committed is safe: "
            "check the disk's space and permissions, then try again"
        ) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise LibraryError(
            f"the catalogue of {folder} is damaged ({error}): "
            "restore it from a backup, or index into a new library"
        ) from error


_RUN_LOCK = ".writer.lock"
_QUEUE_LOCK = ".queue.lock"
_LOCK_SECONDS = 3.0


@contextmanager
def lock_folder(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """The sole right to run a long job on a library, such as indexing, checking or forgetting."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / _RUN_LOCK).acquire(timeout=_LOCK_SECONDS if wait else 0)
    except Timeout:
        raise _busy_error(folder) from None
    with held:
        yield


@contextmanager
def write_queue(folder: Path) -> Iterator[None]:
    """Hold this while waiting for SQLite's write lock.

    SQLite keeps no queue, so a writer that commits and begins again would starve all others.
    """
    from filelock import FileLock

    with FileLock(folder / _QUEUE_LOCK).acquire(poll_interval=0.002):
        yield


def is_folder_locked(folder: Path) -> bool:
    """Whether some process or thread has a long job under way, as far as this one may see."""
    from filelock import FileLock, Timeout

    if not (folder / _RUN_LOCK).exists():
        return False
    try:
        with FileLock(folder / _RUN_LOCK).acquire(timeout=0.02, poll_interval=0.005):
            return False
    except Timeout:
        return True
    except OSError:
        return False
