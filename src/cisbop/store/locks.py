"""The lock files by which writers take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cisbop.errors import LibraryError

_RUN_LOCK = ".writer.lock"
_RUN_PATIENCE = 3.0


@contextmanager
def running(folder: Path) -> Iterator[None]:
    """The sole right to run a long job on a library, such as indexing, checking or forgetting."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / _RUN_LOCK).acquire(timeout=_RUN_PATIENCE)
    except Timeout:
        raise LibraryError(
            f"another process is writing to {folder}: try again when it has finished"
        ) from None
    with held:
        yield


def is_running(folder: Path) -> bool:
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
