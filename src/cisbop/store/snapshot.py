"""The arrays of one revision of a library, shared by all who read that revision."""

import sqlite3
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.store import array_files, catalogue
from cisbop.store.array_files import StoredCue

T = TypeVar("T")

_REMEMBERED = 32


class Snapshot:
    """Maps the files at once, while the transaction that names them keeps them from being swept."""

    def __init__(self, db: sqlite3.Connection, folder: Path, revision: int) -> None:
        self.folder, self.revision = folder, revision
        self.display = catalogue.stored_display(db)
        self.rows = catalogue.count_rows(db)
        self.cues = catalogue.stored_cues(db)
        self.vectors: dict[str, Floats] = {}
        """Without the cues whose file is missing or cut short."""
        self.bounds: dict[str, tuple[Floats, NDArray[np.uint8]]] = {}
        """Each cue's packed coder and its codes, unless that cache is gone."""
        self._remembered: dict[Hashable, Any] = {}
        self._remembering = threading.Lock()
        for cue in self.cues.values():
            with suppress(FileNotFoundError, ValueError, EOFError):
                path = folder / array_files.VECTORS / cue.file
                shape = (self.rows, cue.length)
                self.vectors[cue.name] = array_files.map_array(path, cue.number_type, shape)
                if cue.bounds and cue.coded:
                    self.bounds[cue.name] = _map_bounds(
                        folder / array_files.BOUNDS / cue.bounds, cue
                    )

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, kept under `key` until the library changes or newer keys crowd it out."""
        result: T
        with self._remembering:
            if key in self._remembered:
                result = self._remembered[key] = self._remembered.pop(key)
                return result
        result = compute()
        with self._remembering:
            self._remembered[key] = result
            if len(self._remembered) > _REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return result


def _map_bounds(stem: Path, cue: StoredCue) -> tuple[Floats, NDArray[np.uint8]]:
    with stem.with_suffix(".coder").open("rb") as file:
        packed, block_shape = np.load(file), np.load(file)
    numbers, rows = block_shape.tolist()
    shape = (-(-cue.coded // rows), numbers, rows)
    return packed, array_files.map_array(stem.with_suffix(".codes"), np.dtype(np.uint8), shape)
