"""A cue's search bounds in the cache: a small file for its coder, and one for blocks of codes."""

import io
import sqlite3
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.store import array_files, checksums
from cisbop.store.array_files import StoredCue

BLOCK_ROWS = 1024


class DamagedBoundsError(Exception):
    """The files of a cue's bounds are there, but are not as they were written."""


class StoredBounds(NamedTuple):
    packed: Floats
    codes: NDArray[np.uint8]
    """Shape (blocks, numbers, rows in a block)."""


def bounds_paths(folder: Path, cue: StoredCue) -> tuple[Path, Path]:
    """The coder's file and that of the codes."""
    stem = folder / array_files.BOUNDS / str(cue.bounds)
    return stem.with_suffix(".coder"), stem.with_suffix(".codes")


def load_bounds(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> StoredBounds:
    """Verify and map the bounds. Raises `DamagedBoundsError` or `FileNotFoundError`."""
    packed, numbers = read_coder(db, folder, cue)
    path, blocks = bounds_paths(folder, cue)[1], -(-cue.coded // BLOCK_ROWS)
    try:
        codes = array_files.map_array(path, np.dtype(np.uint8), (blocks, numbers, BLOCK_ROWS))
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
    array_files.write_at(path, {0: data})
    checksums.write(db, path.name, np.arange(1), checksums.compute(data, len(data)))


def write_blocks(
    db: sqlite3.Connection, folder: Path, cue: StoredCue, blocks: dict[int, NDArray[np.uint8]]
) -> None:
    """Store the codes of blocks that no checksum covers."""
    path = bounds_paths(folder, cue)[1]
    array_files.write_at(path, {n * codes.size: codes.tobytes() for n, codes in blocks.items()})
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
