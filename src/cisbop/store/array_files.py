"""The array files beside the catalogue. Only as much of one counts as the catalogue says."""

import math
import mmap
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.cues.cue import Cue
from cisbop.files import sync_folder

VECTORS = "vectors"
CACHE = "cache"
BOUNDS = f"{CACHE}/bounds"
PREVIEWS = f"{CACHE}/previews"
COPIES = "items"


class StoredCue(NamedTuple):
    """A row of the catalogue's table of cues."""

    name: str
    version: str
    length: int
    dtype: str
    file: str
    bounds: str | None = None
    coded: int = 0
    fitted_on: int = 0
    modified: int | None = None

    @property
    def number_type(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def row_bytes(self) -> int:
        return self.length * self.number_type.itemsize

    def path(self, folder: Path) -> Path:
        return folder / VECTORS / self.file

    def mapped(self, folder: Path, rows: int) -> NDArray[Any]:
        """The vectors (rows, length), unverified."""
        return map_array(self.path(folder), self.number_type, (rows, self.length))

    def matches(self, cue: Cue) -> bool:
        """Whether vectors of `cue` may be compared with the stored ones."""
        return (self.version, self.length, self.dtype) == (str(cue.version), cue.length, cue.dtype)


def new_name(stem: str) -> str:
    """A file name never used before, so that a reader never sees a file replaced."""
    return f"{stem}-{os.urandom(4).hex()}"


def modified(path: Path) -> int | None:
    """A file's modification time in nanoseconds, or None if it is missing."""
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


def map_array(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The start of a file as a read-only array. Raises ValueError if the file is too short."""
    size = math.prod(shape) * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    return np.frombuffer(mapped, dtype).reshape(shape)


class MappedVectors:
    """Keeps vector files mapped from one revision to the next.

    A new mapping has to fault in again each page that a search touches, which takes several times
    as long as the search.
    """

    def __init__(self) -> None:
        self._by_file: dict[tuple[Path, int], NDArray[Any]] = {}

    def of(self, folder: Path, cues: Iterable[StoredCue], rows: int) -> dict[str, NDArray[Any]]:
        """The first `rows` vectors of each cue whose file has that many."""
        by_file, by_cue = {}, {}
        for cue in cues:
            with suppress(FileNotFoundError, ValueError):
                status = (path := cue.path(folder)).stat()
                whole = self._by_file.get((path, status.st_ino))
                if (present := status.st_size // cue.row_bytes) >= rows:
                    if whole is None or len(whole) < rows:
                        whole = cue.mapped(folder, present)
                    by_file[path, status.st_ino], by_cue[cue.name] = whole, whole[:rows]
        self._by_file = by_file
        return by_cue

    def clear(self) -> None:
        self._by_file = {}


def write_at(path: Path, pieces: dict[int, bytes], size: int = 0) -> None:
    """Write each piece at its offset, pad the file to `size`, and wait for the disk."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        sync_folder(path.parent)
    with path.open("r+b") as file:
        position = 0
        for offset in sorted(pieces):
            if offset != position:
                file.seek(offset)
            position = offset + file.write(pieces[offset])
        if file.seek(0, os.SEEK_END) < size:
            file.seek(size - 1)
            file.write(b"\0")
        file.flush()
        os.fsync(file.fileno())


def delete(paths: list[Path]) -> None:
    """Windows keeps a file that another process has mapped; the next sweep takes it."""
    for path in paths:
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
