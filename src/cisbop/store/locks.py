"""The lock files by which writers take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cisbop.store import catalogue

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
        raise catalogue.busy_error(folder) from None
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
