"""Moving one file so that nothing is overwritten, and a whole copy exists at every moment."""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cisbop.duplicates.local_files import sha256_of
from cisbop.errors import SourceError
from cisbop.files import sync_folder
from cisbop.sources.attributes import read_attributes, write_attributes

_IS_WINDOWS = sys.platform == "win32"


class FileFacts(NamedTuple):
    """What a move has to preserve. Another drive's file system may not hold it all."""

    sha256: str
    size: int
    modified: int
    mode: int
    user: int
    group: int

    @classmethod
    def of(cls, path: Path) -> "FileFacts":
        found = path.lstat()
        mode = stat.S_IMODE(found.st_mode)
        return cls(
            sha256_of(path), found.st_size, found.st_mtime_ns, mode, found.st_uid, found.st_gid
        )


def partial_copy(target: Path, facts: FileFacts) -> Path:
    """The name that a copy has until it is complete."""
    return target.with_name(f".cisbop-partial-{facts.sha256[:16]}")


def transfer(source: Path, target: Path, facts: FileFacts) -> None:
    """Move a file, or raise and leave it where it was. `target` must not exist.

    A kill may leave the file under both names, or a `partial_copy` beside the target.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        before = source.lstat()
        _copy(source, target, facts)
        if source.lstat().st_mtime_ns != before.st_mtime_ns:
            remove(target)
            raise SourceError("it changed while it was being moved") from None
        _drop_old_name(source, target)


def apply_facts(path: Path, facts: FileFacts) -> None:
    """Give a file its date, permissions and owner, as far as its drive and our rights allow."""
    with suppress(OSError):
        os.utime(path, ns=(path.stat().st_atime_ns, facts.modified))
    with suppress(OSError):
        path.chmod(facts.mode)
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, facts.user, facts.group)


def remove(path: Path) -> None:
    """Delete a file if it is there. Windows refuses that while it is read-only."""
    with suppress(FileNotFoundError):
        if _IS_WINDOWS:
            path.chmod(path.stat().st_mode | stat.S_IWRITE)
        path.unlink()


def _copy(source: Path, target: Path, facts: FileFacts) -> None:
    partial = partial_copy(target, facts)
    remove(partial)
    try:
        with source.open("rb") as reading, partial.open("xb") as writing:
            shutil.copyfileobj(reading, writing)
            writing.flush()
            os.fsync(writing.fileno())
        if sha256_of(partial) != facts.sha256:
            raise SourceError("its copy came out different, so it stays where it is")
        if not write_attributes(partial, read_attributes(source)):
            raise SourceError("the other drive cannot hold its tags, so it stays where it is")
        with suppress(OSError):
            shutil.copystat(source, partial)  # For its flags, and on Linux its access lists.
        apply_facts(partial, facts)
        _rename(partial, target)
    finally:
        remove(partial)


def _rename(source: Path, target: Path) -> None:
    """A link is refused where the target exists, while a rename would replace it."""
    if _IS_WINDOWS:  # There a rename is refused too.
        source.rename(target)
        return
    try:
        os.link(source, target)
    except OSError:  # FAT and many shares have no links.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "another file is in its place", target) from None
        source.rename(target)
    else:
        _drop_old_name(source, target)


def _drop_old_name(source: Path, target: Path) -> None:
    sync_folder(target.parent)
    try:
        remove(source)
    except OSError:
        remove(target)
        raise
