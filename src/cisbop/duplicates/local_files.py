"""What is on the disk right now, since the catalogue may be out of date.

That includes a file's *attributes*: extended attributes, or on Windows alternate streams. File
managers store tags, ratings and comments there.
"""

import hashlib
import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cisbop import sources
from cisbop.errors import SourceError
from cisbop.query.fields import Entry
from cisbop.sources.file_systems import is_placeholder

CHANGED = "it has changed"

OnProblem = Callable[[str, str], None]
"""Hears the location of a file that had to be left out, and the reason."""

# What systems and sync programs note for themselves.
_BOOKKEEPING = re.compile(
    r"(?:security|system|trusted|btrfs)\.|(?:user\.)?com\.dropbox\.|Zone\.Identifier"
    r"|com\.apple\.(?:quarantine|provenance|macl|lastuseddate|cscachefs)"
)


class FileState(NamedTuple):
    """What `stat` says about which file this is, and whether it has been touched."""

    device: int
    inode: int
    """Some drives and shares give 0 for every file."""
    size: int
    modified: int
    changed: int

    def is_same_file(self, other: "FileState") -> bool:
        """Hard links share an inode. A share that is mounted twice shows the same times on each."""
        if self.device == other.device:
            return self.inode == other.inode != 0
        return (self.modified, self.changed) == (other.modified, other.changed)


class LocalFile(NamedTuple):
    """A file that still holds what the catalogue says."""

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


@dataclass
class Digests:
    """The SHA-256 of files. Each is read again only once its state has changed."""

    known: dict[str, str] = field(default_factory=dict)

    def verified(self, location: str, content_hash: str) -> FileState:
        """The state of a file that has this content. A `SourceError` gives the cause alone."""
        state = state_of(location)
        if self._of(location, state) != content_hash:
            raise SourceError(CHANGED)
        return state

    def of_companion(self, path: Path) -> str:
        """A folder, a link, or a file that cannot be read, equals only itself."""
        try:
            return self._of(str(path), state_of(str(path)))
        except SourceError:
            return str(path)

    def variant(
        self,
        entries: Iterable[Entry],
        states: Mapping[Entry, FileState | str],
        on_problem: OnProblem,
    ) -> Variant | None:
        """Those of `entries`, which share one hash, that are present and unchanged, each once."""
        files, by_device = list[LocalFile](), defaultdict[int, dict[object, FileState]](dict)
        for entry in entries:
            try:
                if isinstance(state := states[entry], str):
                    raise SourceError(state)
                if self._of(entry.location, state) != entry.hash.hex():
                    raise SourceError(CHANGED)
            except SourceError as error:
                on_problem(entry.location, str(error))
                continue
            keys = (state.inode, state.changed)
            near = (seen[key] for seen in by_device.values() for key in keys if key in seen)
            if not any(map(state.is_same_file, near)):
                files.append(LocalFile(entry, state))
                by_device[state.device].update(dict.fromkeys(keys, state))
        return Variant(files) if files else None

    def _of(self, location: str, state: FileState) -> str:
        key = hashlib.sha256(ascii((location, *state)).encode()).hexdigest()[:32]
        if key not in self.known:
            try:
                digest = sha256_of(Path(location))
            except OSError as error:
                raise SourceError(f"it cannot be read: {error.strerror}") from error
            if state_of(location) != state:
                raise SourceError(CHANGED)
            self.known[key] = digest
        return self.known[key]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def states_of(entries: Iterable[Entry]) -> dict[Entry, FileState | str]:
    """The links in a folder's path are looked for once."""
    real_path = cache(os.path.realpath)
    return {entry: state_or_cause(entry.location, real_path) for entry in entries}


def state_or_cause(
    location: str, real_path: Callable[[str], str] = os.path.realpath
) -> FileState | str:
    try:
        return state_of(location, real_path)
    except SourceError as error:
        return str(error)


def state_of(location: str, real_path: Callable[[str], str] = os.path.realpath) -> FileState:
    """Raises `SourceError` for all but a regular local file that is reached through no link.

    A URL may be another name for any other file, and nothing can show that it is not.
    """
    if not sources.is_local(location):
        raise SourceError("it is not a local file")
    folder = os.path.dirname(location)  # noqa: PTH120
    try:
        found = os.lstat(location)
    except (FileNotFoundError, NotADirectoryError):
        has_folder = os.path.isdir(folder)  # noqa: PTH112
        raise SourceError("it is gone" if has_folder else "its folder is gone or offline") from None
    except OSError as error:
        raise SourceError(f"it cannot be read: {error.strerror}") from error
    if not stat.S_ISREG(found.st_mode) or real_path(folder) != folder:
        raise SourceError("it has become a link")
    if is_placeholder(found):
        raise SourceError("it is only in the cloud")
    return FileState(
        found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    )


def read_attributes(path: Path) -> dict[str, bytes]:
    """By name. A file system that has none gives none."""
    with suppress(OSError):
        return {name: _read(path, name) for name in _names(path) if not _BOOKKEEPING.match(name)}
    return {}


def write_attributes(path: Path, attributes: Mapping[str, bytes]) -> bool:
    """Whether the file has them all afterwards."""
    with suppress(OSError):
        for name, value in attributes.items():
            _write(path, name, value)
    return attributes.items() <= read_attributes(path).items()


if sys.platform != "win32":
    from xattr import getxattr as _read
    from xattr import listxattr as _names
    from xattr import setxattr as _write
else:
    import ctypes

    class _Stream(ctypes.Structure):  # WIN32_FIND_STREAM_DATA
        _fields_ = (("size", ctypes.c_int64), ("name", ctypes.c_wchar * 296))

    def _names(path: Path) -> Iterator[str]:
        """The first stream is the file's own content."""
        kernel, stream = ctypes.WinDLL("kernel32"), _Stream()
        kernel.FindFirstStreamW.restype = ctypes.c_ssize_t
        search = ctypes.c_ssize_t(kernel.FindFirstStreamW(str(path), 0, ctypes.byref(stream), 0))
        if search.value != -1:
            while kernel.FindNextStreamW(search, ctypes.byref(stream)):
                yield stream.name.split(":")[1]
            kernel.FindClose(search)

    def _read(path: Path, name: str) -> bytes:
        return Path(f"{path}:{name}").read_bytes()

    def _write(path: Path, name: str, value: bytes) -> None:
        Path(f"{path}:{name}").write_bytes(value)
