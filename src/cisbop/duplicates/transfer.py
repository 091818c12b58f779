"""Moving one file so that it is never lost or overwritten, and the journal of such moves.

The journal, in a folder of moved files, says where each came from. It is one JSON object a line,
and each line is on the disk before its file is touched.
"""

import errno
import json
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cisbop.duplicates.local_files import read_attributes, sha256_of, write_attributes
from cisbop.errors import SourceError
from cisbop.files import sync_folder
from cisbop.sources.listing import MOVED_MARK

_IS_WINDOWS = sys.platform == "win32"
_LOCK_SECONDS = 3.0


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


class MoveRecord(NamedTuple):
    """A move that was begun. It may never have happened, or have been undone since."""

    origin: str
    name: str
    """Its path within the folder, with forward slashes."""
    drive: str
    """Where the drive that it came from was mounted."""
    batch: int
    """The same for all the files of one move, and never used for another."""
    facts: FileFacts
    links: tuple[tuple[str, str], ...] = ()
    """Each link in an album that led to it, and the kept file that the link leads to instead."""
    owner: str = ""
    """For a companion, the origin of the picture that it left with."""


def read_journal(folder: Path) -> list[MoveRecord]:
    """The latest record for each name, oldest first."""
    records: dict[str, MoveRecord] = {}
    with suppress(FileNotFoundError):
        for line in (folder / MOVED_MARK).read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError):  # A kill or a full disk cuts one short.
                fields = json.loads(line)
                facts, links = FileFacts(**fields["facts"]), map(tuple, fields.get("links", ()))
                record = MoveRecord(**fields | {"facts": facts, "links": tuple(links)})
                name = PurePosixPath(record.name.replace(os.sep, "/"))
                if not name.is_absolute() and ".." not in name.parts:
                    records.pop(record.name, None)
                    records[record.name] = record
    return list(records.values())


def append_record(folder: Path, record: MoveRecord) -> None:
    """Each record starts a new line, in case the last one was cut short."""
    _write(folder / MOVED_MARK, "ab", [record])


def rewrite_journal(folder: Path, records: Iterable[MoveRecord]) -> None:
    """Replace all the records at once. On a full disk the old ones stay, which does no harm."""
    partial = folder / f"{MOVED_MARK}.new"
    with suppress(OSError):
        _write(partial, "wb", records)
        partial.replace(folder / MOVED_MARK)
    partial.unlink(missing_ok=True)


def mark_folder(folder: Path) -> None:
    """Make `folder` one of moved files, which is not indexed and can be restored."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MOVED_MARK).touch()
    sync_folder(folder)


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Mark `folder`, and keep other moves and restores out of it."""
    from filelock import FileLock, Timeout

    mark_folder(folder)
    try:
        held = FileLock(folder / f"{MOVED_MARK}.lock").acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise SourceError(
            f"files are being moved to or from {folder}: try again when that has finished"
        ) from None
    with held:
        yield


def _write(path: Path, mode: str, records: Iterable[MoveRecord]) -> None:
    lines = (json.dumps(each._asdict() | {"facts": each.facts._asdict()}) for each in records)
    with path.open(mode) as file:
        file.writelines(f"\n{line}".encode() for line in lines)
        file.flush()
        os.fsync(file.fileno())
