"""A checksum for each row of an array file, kept in the catalogue.

Bytes that a committed checksum covers are never changed: a writer first commits `NO_CHECKSUM` in
its place. So a row that differs from its checksum is damaged, whatever writers do meanwhile.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cisbop.arrays import Ints

NO_CHECKSUM = 0
_PAGE = 128
_TYPE = np.dtype("<u4")
_BYTES_AT_ONCE = 1 << 20

Sums: TypeAlias = NDArray[np.uint32]


def compute(data: bytes | NDArray[Any], row_bytes: int) -> Sums:
    """Each row's words times fixed odd numbers, summed modulo 2**32.

    Such a multilinear hash notices every change to one word, and nearly every other. Unlike a CRC
    it takes one NumPy call for any number of rows. Words have 16 bits, which mixes better, but
    rows of whole kilobytes take 32, which is quicker: every search verifies the blocks of bounds.
    """
    word = np.dtype("<u2" if row_bytes % 1024 else "<u4")
    words = np.frombuffer(data, word).reshape(-1, row_bytes // word.itemsize)
    sums: Sums = np.einsum("ij,j->i", words, _multipliers(words.shape[1])) + np.uint32(1)
    return sums


def read(db: sqlite3.Connection, file: str, stop: int, start: int = 0) -> Sums:
    """The checksums of a file's rows from `start` up to `stop`."""
    first, last = start // _PAGE, -(-stop // _PAGE)
    sums = np.full((last - first, _PAGE), NO_CHECKSUM, _TYPE)
    query = """SELECT page - :first, sums FROM checksums
        WHERE file = :file AND page >= :first AND page < :last"""
    if found := db.execute(query, {"file": file, "first": first, "last": last}).fetchall():
        pages, blobs = zip(*found, strict=True)
        sums[list(pages)] = np.frombuffer(b"".join(blobs), _TYPE).reshape(-1, _PAGE)
    return sums.reshape(-1)[start % _PAGE :][: stop - start]


def read_some(db: sqlite3.Connection, file: str, rows: Ints) -> Sums:
    """The checksums of these rows."""
    pages, places = np.unique(rows // _PAGE, return_inverse=True)
    return _read_pages(db, file, pages.tolist())[places, rows % _PAGE]


def write(db: sqlite3.Connection, file: str, rows: Ints, sums: ArrayLike) -> None:
    pages, places = np.unique(rows // _PAGE, return_inverse=True)
    stored = _read_pages(db, file, pages.tolist())
    stored[places, rows % _PAGE] = sums
    db.executemany(
        "REPLACE INTO checksums (file, page, sums) VALUES (?, ?, ?)",
        [(file, page, each.tobytes()) for page, each in zip(pages.tolist(), stored, strict=True)],
    )


def drop(db: sqlite3.Connection, file: str) -> None:
    db.execute("DELETE FROM checksums WHERE file = ?", (file,))


def are_met(stored: Sums, rows: NDArray[Any], row_bytes: int) -> bool:
    """Whether these rows have their `stored` checksums, or are not covered by any."""
    return bool(np.all((stored == compute(rows, row_bytes)) | (stored == NO_CHECKSUM)))


def of_file(path: Path, row_bytes: int, rows: range) -> Sums:
    """The checksums that some of a file's rows have now. Those that it lacks get none."""
    sums, step = np.full(len(rows), NO_CHECKSUM, _TYPE), max(1, _BYTES_AT_ONCE // row_bytes)
    with path.open("rb") as file:
        file.seek(rows.start * row_bytes)
        for start in range(0, len(rows), step):
            data = file.read(min(step, len(rows) - start) * row_bytes)
            whole = len(data) // row_bytes
            sums[start : start + whole] = compute(data[: whole * row_bytes], row_bytes)
    return sums


def damaged_rows(db: sqlite3.Connection, path: Path, row_bytes: int, rows: range) -> Ints:
    """Those of `rows` that are changed or cut off in a file."""
    return differing(db, path.name, rows, lambda: of_file(path, row_bytes, rows))


def differing(db: sqlite3.Connection, file: str, rows: range, found: Callable[[], Sums]) -> Ints:
    """The covered rows whose stored checksums are not those `found` afterwards."""
    stored = read(db, file, rows.stop, rows.start)
    places = np.flatnonzero((stored != found()) & (stored != NO_CHECKSUM))
    # A writer may have invalidated and rewritten some of them since.
    suspects = places + rows.start
    return suspects[read_some(db, file, suspects) == stored[places]] if len(places) else suspects


def _read_pages(db: sqlite3.Connection, file: str, pages: list[int]) -> Sums:
    found = db.execute(
        """SELECT coalesce(sums, zeroblob(:size)) FROM json_each(:pages)
        LEFT JOIN checksums ON file = :file AND page = value""",
        {"size": _PAGE * _TYPE.itemsize, "pages": json.dumps(pages), "file": file},
    )
    return np.frombuffer(bytearray().join(sums for (sums,) in found), _TYPE).reshape(-1, _PAGE)


@cache
def _multipliers(count: int) -> Sums:
    return np.frombuffer(hashlib.shake_128(b"cisbop").digest(4 * count), _TYPE) | np.uint32(1)
