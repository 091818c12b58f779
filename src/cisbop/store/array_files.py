"""The array files beside the catalogue. Only as much of one counts as the catalogue says."""

import math
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.cues.cue import Cue

VECTORS = "vectors"
CACHE = "cache"
BOUNDS = f"{CACHE}/bounds"
PREVIEWS = f"{CACHE}/previews"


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

    def matches(self, cue: Cue) -> bool:
        """Whether vectors of `cue` may be compared with the stored ones."""
        return (self.version, self.length, self.dtype) == (str(cue.version), cue.length, cue.dtype)


def new_name(stem: str) -> str:
    """A file name never used before, so that a reader never sees a file replaced."""
    return f"{stem}-{os.urandom(4).hex()}"


def map_array(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """The start of a file as a read-only array. Raises ValueError if the file is too short."""
    size = math.prod(shape) * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    return np.frombuffer(mapped, dtype).reshape(shape)


def write_at(path: Path, pieces: dict[int, bytes], size: int = 0) -> None:
    """Write each piece at its offset, pad the file to `size`, and wait for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f"{new_name(path.name)}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def delete(paths: list[Path]) -> None:
    """Windows keeps a file that another process has mapped; the next sweep takes it."""
    for path in paths:
        with suppress(PermissionError):
            path.unlink()
