"""What is on the disk right now, since the catalogue may be out of date."""

import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cisbop import sources
from cisbop.descriptors import read_unchanged
from cisbop.duplicates.headers import Header, read_header
from cisbop.errors import CisbopError, SourceError
from cisbop.sources.file_systems import is_placeholder
from cisbop.store.entries import Entry

CHANGED = "it has changed"

OnProblem = Callable[[str, str], None]
"""Hears the location of a file that had to be left out, and the reason."""


class FileState(NamedTuple):
    """What `stat` says about which file this is, and whether it has been touched."""

    device: int
    inode: int
    size: int
    modified: int
    changed: int

    def is_same_file(self, other: "FileState") -> bool:
        """Hard links share an inode. A share that is mounted twice shows the same times on each."""
        if self.device == other.device:
            return self.inode == other.inode
        return (self.modified, self.changed) == (other.modified, other.changed)


class LocalFile(NamedTuple):
    """A file that has just been read, and still holds what the catalogue says."""

    entry: Entry
    state: FileState

    @property
    def location(self) -> str:
        return self.entry.location


@dataclass(eq=False)
class Variant:
    """One sequence of bytes, and the distinct files that hold it."""

    files: list[LocalFile]

    @property
    def entry(self) -> Entry:
        return self.files[0].entry

    @property
    def pixels(self) -> int:
        return self.entry.width * self.entry.height

    @property
    def modified(self) -> int:
        """The date of its oldest file."""
        return min(file.state.modified for file in self.files)

    @cached_property
    def header(self) -> Header:
        return read_header(self.read(), self.entry.location)

    def read(self) -> bytes:
        """Raises a `CisbopError` if the file has gone or changed."""
        return read_unchanged(self.entry.location, self.entry.hash)


def read_variant(entries: Iterable[Entry], on_problem: OnProblem) -> Variant | None:
    """Those of `entries`, which share one hash, that are present and unchanged, each file once."""
    files: list[LocalFile] = []
    for entry in entries:
        try:
            state = verified_state(entry.location, entry.hash)
        except SourceError as error:
            on_problem(entry.location, str(error))
        else:
            if not any(state.is_same_file(other.state) for other in files):
                files.append(LocalFile(entry, state))
    return Variant(files) if files else None


def verified_state(location: str, content_hash: bytes) -> FileState:
    """The state of a file that has just been hashed. A `SourceError` gives the cause alone."""
    state = state_of(location)
    try:
        read_unchanged(location, content_hash)
    except CisbopError:
        raise SourceError(
            CHANGED if os.access(location, os.R_OK) else "it cannot be read"
        ) from None
    if change := change_since(location, state):
        raise SourceError(change)
    return state


def change_since(location: str, state: FileState) -> str | None:
    """What has happened to a file since it had `state`, if anything."""
    try:
        return None if state_of(location) == state else CHANGED
    except SourceError as error:
        return str(error)


def state_of(location: str) -> FileState:
    """Raises `SourceError` for all but a regular local file that is reached through no link.

    A URL may be another name for any other file, and nothing can show that it is not.
    """
    if not sources.is_local(location):
        raise SourceError("it is not a local file")
    try:
        found = os.lstat(location)
    except (FileNotFoundError, NotADirectoryError):
        has_folder = os.path.isdir(os.path.dirname(location))  # noqa: PTH112, PTH120
        raise SourceError("it is gone" if has_folder else "its folder is gone or offline") from None
    except OSError as error:
        raise SourceError(f"it cannot be read: {error.strerror}") from error
    if not stat.S_ISREG(found.st_mode) or os.path.realpath(location) != location:
        raise SourceError("it has become a link")
    if is_placeholder(found):
        raise SourceError("it is only in the cloud")
    return FileState(
        found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    )
