"""The files of vectors and of search bounds. Only as much of one counts as the catalogue says."""

import io
import math
import mmap
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.files import sync_folder
from cisbop.store import checksums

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
        return _map_array(self.path(folder), self.number_type, (rows, self.length))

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


def _map_array(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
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
    is_new = not path.exists()
    start_writing(path, pieces, size)
    sync([path], [path.parent] * is_new)


def start_writing(path: Path, pieces: dict[int, bytes], size: int = 0) -> None:
    """As `write_at`, but the caller has yet to `sync`."""
    if not path.exists():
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


def sync(files: Iterable[Path], folders: Iterable[Path]) -> None:
    """Wait for the disk. Most file systems then commit all that was written at the first call."""
    for path in files:
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    for folder in folders:
        sync_folder(folder)


def delete(paths: list[Path]) -> None:
    """Windows keeps a file that another process has mapped; the next sweep takes it."""
    for path in paths:
        with suppress(PermissionError):
            path.unlink(missing_ok=True)


BLOCK_ROWS = 1024


class DamagedBoundsError(Exception):
    """The files of a cue's bounds are there, but are not as they were written."""


class StoredBounds(NamedTuple):
    packed: Floats
    codes: NDArray[np.uint8]
    """Shape (blocks, numbers, rows in a block)."""


def bounds_paths(folder: Path, cue: StoredCue) -> tuple[Path, Path]:
    """The coder's file and that of the codes."""
    stem = folder / BOUNDS / str(cue.bounds)
    return stem.with_suffix(".coder"), stem.with_suffix(".codes")


def load_bounds(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> StoredBounds:
    """Verify and map the bounds. Raises `DamagedBoundsError` or `FileNotFoundError`."""
    packed, numbers = read_coder(db, folder, cue)
    path, blocks = bounds_paths(folder, cue)[1], -(-cue.coded // BLOCK_ROWS)
    try:
        codes = _map_array(path, np.dtype(np.uint8), (blocks, numbers, BLOCK_ROWS))
    except ValueError:
        raise DamagedBoundsError from None
    found = partial(checksums.compute, codes, numbers * BLOCK_ROWS)
    if len(checksums.differing(db, path.name, range(blocks), found)):
        raise DamagedBoundsError
    return StoredBounds(packed, codes)


def read_coder(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> tuple[Floats, int]:
    """The packed coder, and how many codes it gives a row."""
    path = bounds_paths(folder, cue)[0]
    data, (stored,) = path.read_bytes(), checksums.read(db, path.name, 1)
    if stored == checksums.NO_CHECKSUM:
        raise FileNotFoundError(path)  # A writer has dropped it, and is about to delete it.
    if not data or len(data) % 2 or checksums.compute(data, len(data))[0] != stored:
        raise DamagedBoundsError
    return parse_coder(data)


def parse_coder(data: bytes) -> tuple[Floats, int]:
    file = io.BytesIO(data)
    return np.load(file), int(np.load(file)[0])


def write_coder(
    db: sqlite3.Connection, folder: Path, cue: StoredCue, packed: Floats, numbers: int
) -> None:
    file = io.BytesIO()
    np.save(file, packed)
    np.save(file, (numbers, BLOCK_ROWS))
    path, data = bounds_paths(folder, cue)[0], file.getvalue()
    write_at(path, {0: data})
    checksums.write(db, path.name, np.arange(1), checksums.compute(data, len(data)))


def write_blocks(
    db: sqlite3.Connection, folder: Path, cue: StoredCue, blocks: dict[int, NDArray[np.uint8]]
) -> None:
    """Store the codes of blocks that no checksum covers."""
    path = bounds_paths(folder, cue)[1]
    write_at(path, {n * codes.size: codes.tobytes() for n, codes in blocks.items()})
    sums = [checksums.compute(codes, codes.size)[0] for codes in blocks.values()]
    checksums.write(db, path.name, np.array([*blocks]), sums)


def invalidate_bounds(
    db: sqlite3.Connection, folder: Path, cue: StoredCue, rows: list[int]
) -> StoredCue:
    """Give up the blocks that hold `rows`, and the last if it has room. Returns the cue then."""
    blocks = np.array([*rows, cue.coded]) // BLOCK_ROWS
    checksums.write(db, bounds_paths(folder, cue)[1].name, blocks, checksums.NO_CHECKSUM)
    return cue._replace(coded=int(blocks.min()) * BLOCK_ROWS)


def blocks_to_encode(db: sqlite3.Connection, folder: Path, cue: StoredCue, rows: int) -> list[int]:
    """The blocks of a library of `rows` rows that are still to be encoded."""
    sums = checksums.read(db, bounds_paths(folder, cue)[1].name, -(-rows // BLOCK_ROWS))
    blocks: list[int] = np.flatnonzero(sums == checksums.NO_CHECKSUM).tolist()
    return blocks
