"""What has been learnt from the contents of files, so that no question is answered twice."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from cisbop.descriptors import read_unchanged
from cisbop.duplicates.alignment import Alignment
from cisbop.duplicates.comparison import Comparison, compare, find_crop
from cisbop.duplicates.contents import Contents
from cisbop.duplicates.differences import SHARPNESS_SIDE, sharpness
from cisbop.duplicates.local_files import Digests, OnProblem, Variant
from cisbop.errors import CisbopError
from cisbop.files import write_file
from cisbop.store.array_files import CACHE, modified

T = TypeVar("T")

VERSION = 3
"""Raise it whenever the same files would give other evidence."""

_FILES_HELD = 4


class Frame(NamedTuple):
    sharpness: float
    encoding: str


@dataclass
class Evidence:
    """Contents are known by their SHA-256 in hexadecimal, so all of it outlasts a move."""

    looked_up: dict[str, int] = field(default_factory=dict)
    """The contents whose suspects are known, each with a checksum of what was looked up."""
    suspects: set[tuple[str, str]] = field(default_factory=set)
    """The pairs (whole, part), among those looked up, that are worth comparing."""
    comparisons: dict[str, tuple[Comparison, Comparison] | None] = field(default_factory=dict)
    crops: dict[str, Alignment | None] = field(default_factory=dict)
    frames: dict[str, Frame | None] = field(default_factory=dict)
    digests: Digests = field(default_factory=Digests)


@dataclass
class _Saved:
    version: int = VERSION
    prefer: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)


class EvidenceFile:
    """Evidence in a library's cache, with the folders that the page was last told to prefer."""

    def __init__(self, library: Path, name: str) -> None:
        self.path = library / CACHE / "copies" / f"{name}.json"
        self._modified: int | None = None
        self.evidence, self.prefer = Evidence(), tuple[str, ...]()

    def load(self) -> None:
        self.prefer = self._read().prefer

    def follow(self) -> None:
        """Take the file's evidence if another has written it.

        `forget` deletes it, and what it held of those pictures must not come back.
        """
        if self._modified != modified(self.path):
            self._read()

    def save(self) -> None:
        self.follow()
        saved = TypeAdapter(_Saved).dump_python(_Saved(VERSION, self.prefer, self.evidence))
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Unlike Pydantic's, this JSON can hold a folder's name that is no valid text.
            write_file(self.path, json.dumps(saved, default=list).encode())
            self._modified = modified(self.path)

    def _read(self) -> _Saved:
        """It is only a cache, so one that is damaged or of another version is passed over."""
        saved = _Saved()
        with suppress(OSError, ValueError, TypeError, KeyError):
            self._modified = modified(self.path)
            fields = json.loads(self.path.read_bytes())
            kept = fields if fields["version"] == VERSION else {"prefer": fields["prefer"]}
            saved = TypeAdapter(_Saved).validate_python(kept)
        self.evidence = saved.evidence
        return saved


class Comparer:
    """Answers from the evidence, or else from the files. It serves one thread.

    A file that has changed, or does not fit in memory, is reported and is then like no other.
    """

    def __init__(self, evidence: Evidence, on_problem: OnProblem) -> None:
        self._evidence, self._on_problem = evidence, on_problem
        self._contents, self._failed = lru_cache(_FILES_HELD)(_read), set[Variant]()

    def comparison(self, kept: Variant, variant: Variant) -> Comparison | None:
        """How `variant` stands beside `kept`, if both show the whole of one picture."""
        pair = sorted((kept, variant), key=lambda v: (v.pixels, v.entry.hash), reverse=True)
        found = self._answer(self._evidence.comparisons, compare, *pair)
        return found and found[pair.index(variant)]

    def crop(self, whole: Variant, part: Variant) -> Alignment | None:
        """Where `part` was cut from `whole`, if it was."""
        return self._answer(self._evidence.crops, find_crop, whole, part)

    def frame(self, variant: Variant) -> Frame | None:
        return self._answer(self._evidence.frames, _frame, variant)

    def _answer(
        self, answers: dict[str, T | None], work: Callable[..., T | None], *variants: Variant
    ) -> T | None:
        key = " ".join(each.entry.hash.hex() for each in variants)
        if key not in answers and self._failed.isdisjoint(variants):
            try:
                answers[key] = work(*map(self._contents, variants))
            except (CisbopError, OSError, MemoryError) as error:
                self._failed.add(largest := max(variants, key=lambda each: each.pixels))
                cause = "there is not enough memory" if isinstance(error, MemoryError) else error
                self._on_problem(largest.entry.location, f"it could not be compared: {cause}")
        return answers.get(key)


def _read(variant: Variant) -> Contents:
    return Contents(variant.entry, read_unchanged(variant.entry.location, variant.entry.hash))


def _frame(file: Contents) -> Frame:
    return Frame(sharpness(file.picture(SHARPNESS_SIDE)), file.encoding)
