"""The record, in a folder of moved files, of where each came from.

It is one JSON object a line, and each line is on the disk before its file is touched.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cisbop.duplicates.transfer import FileFacts
from cisbop.errors import SourceError
from cisbop.files import sync_folder
from cisbop.sources.listing import MOVED_MARK

_LOCK_SECONDS = 3.0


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
