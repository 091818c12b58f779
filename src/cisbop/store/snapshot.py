"""The arrays of one revision of a library, shared by all who read that revision."""

import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from cisbop.arrays import Floats, Ints
from cisbop.store import array_files, bounds_files, catalogue
from cisbop.store.array_files import MappedVectors
from cisbop.store.bounds_files import StoredBounds
from cisbop.store.verifier import Verifier

T = TypeVar("T")

_REMEMBERED = 32
_LOOK_AGAIN_SECONDS = 0.1


class Snapshot:
    """Maps the vector files at once, since a later revision may delete them."""

    def __init__(
        self, db: sqlite3.Connection, files: MappedVectors, verifier: Verifier, revision: int
    ) -> None:
        self.folder, self.revision = verifier.folder, revision
        self.display = catalogue.stored_display(db)
        self.rows = catalogue.count_rows(db)
        self.cues = catalogue.stored_cues(db)
        mapped = files.of(self.folder, self.cues.values(), self.rows)
        self.is_whole = len(mapped) == len(self.cues)
        self._verifier, self._findings = verifier, verifier.findings
        self._modified: dict[Path, int | None] = {}
        self._looked_at = time.monotonic()
        self._remembered: dict[Hashable, Any] = {}
        self._remembering = threading.Lock()
        # These do not refer to the snapshot, so that its files are let go with its last reader.
        folder, cues, modified = self.folder, self.cues, self._modified

        def vectors(name: str) -> Floats:
            path = cues[name].path(folder)
            modified[path] = array_files.modified(path)
            verifier.require_sound(cues[name])
            return mapped[name]

        def bounds(name: str) -> StoredBounds | None:
            path = bounds_files.paths(folder, cues[name])[1]
            modified[path] = array_files.modified(path)
            return verifier.bounds(cues[name])

        self.vectors: Mapping[str, Floats] = _OnFirstUse(mapped, vectors)
        """Without the cues whose file is missing or cut short. Damage raises `LibraryError`."""
        self.bounds: Mapping[str, StoredBounds] = _OnFirstUse(
            [name for name in mapped if cues[name].coded], bounds
        )
        """Without the cues whose cache is missing or damaged."""

    def verify_rows(self, cues: Iterable[str], rows: Ints) -> None:
        """Raise `LibraryError` if one of the rows that an answer rests on is damaged."""
        for name in cues:
            if self.rows:
                self._verifier.verify_rows(self.cues[name], self.vectors[name], rows)

    def serves(self, verifier: Verifier, revision: int) -> bool:
        """Whether it is of this revision, and no file in use has changed or proved damaged."""
        then = self._verifier, self.revision, self._findings
        if then != (verifier, revision, verifier.findings):
            return False
        if (now := time.monotonic()) - self._looked_at < _LOOK_AGAIN_SECONDS:
            return True
        self._looked_at = now
        files = list(self._modified.items())
        return all(array_files.modified(path) in (modified, None) for path, modified in files)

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


class _OnFirstUse(Mapping[str, T]):
    """Loads each value when it is first wanted. A name whose value is None is left out."""

    def __init__(self, names: Iterable[str], load: Callable[[str], T | None]) -> None:
        self._names, self._load = dict.fromkeys(names), load
        self._loaded: dict[str, T | None] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded and name in self._names:
            self._loaded[name] = self._load(name)
        if (value := self._loaded[name]) is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
