"""What a file of vectors holds, whatever its format: which pictures, fields and cues."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from cisbop.arrays import Floats, Mask, Vectors
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import LibraryError, QueryError
from cisbop.query import Filter, cue_tree
from cisbop.query.cue_tree import Cues
from cisbop.query.fields import Entry
from cisbop.search.terms import Term, resolve
from cisbop.store.view import View

FORMAT = 1
COLUMNS = ("location", "hash", "width", "height", "captured")
ITEM_COLUMNS = ("key", "item_metadata")
_CHUNK = 8192


@dataclass(frozen=True)
class VectorColumn:
    """A cue's stored vectors, and the term whose filter they pass through, if one was named."""

    cue: str
    stored: Vectors
    bins: Sequence[str]
    filtered_by: Term | None = None

    def numbers(self, entries: list[Entry]) -> Floats:
        vectors = self.stored[[entry.row for entry in entries]]
        return (self.filtered_by.view(vectors) if self.filtered_by else vectors).astype("<f4")


class ExportTable:
    """The pictures that pass a filter and have all the exported cues, in order of location."""

    def __init__(self, view: View, cues: Cues, chosen: Filter) -> None:
        if not view.snapshot.rows:
            raise LibraryError(f"{view.snapshot.folder} holds no pictures yet: run `cisbop index`")
        self._view, self._chosen = view, chosen
        self.columns = _all_columns(view) if cues is None else _named_columns(view, cues)
        names = {column.cue for column in self.columns.values()}
        files = view.files_per_row(names, chosen)
        self.pictures = int(files.sum())
        self._is_complete: Mask = files > 0
        # Programs find a CSV file's vectors by position, so only items bring further fields.
        has_items = any(entry.key is not None for chunk in self.chunks() for entry in chunk)
        self.field_names = COLUMNS + ITEM_COLUMNS if has_items else COLUMNS
        if clashes := self.columns.keys() & {*self.field_names, "metadata"}:
            raise QueryError(f"the cue {min(clashes)} has the name of another column: rename it")

    def chunks(self) -> Iterator[list[Entry]]:
        passing = self._view.entries(self._chosen)
        entries = (entry for entry in passing if self._is_complete[entry.row])
        while chunk := list(islice(entries, _CHUNK)):
            yield chunk

    def fields(self, entry: Entry) -> dict[str, Any]:
        """These formats hold text only, so bytes of a name that are not UTF-8 become ``\\xe9``."""
        location = os.fsencode(entry.location).decode(errors="backslashreplace")
        metadata = None if entry.key is None else json.dumps(entry.metadata or {})
        values = (location, entry.hash.hex(), entry.width, entry.height, entry.captured)
        return dict(zip(self.field_names, (*values, entry.key, metadata), strict=False))

    def description(self) -> str:
        """JSON that says how the vectors were computed."""
        versions = self._view.versions
        cues = {name: {"version": versions[each.cue]} for name, each in self.columns.items()}
        display = asdict(self._view.snapshot.display)
        return json.dumps({"format": FORMAT, "display": display, "cues": cues})


def _all_columns(view: View) -> dict[str, VectorColumn]:
    names = sorted(name for name in view.snapshot.cues if _is_exported_by_default(view, name))
    return {name: _whole_column(view, name) for name in names}


def _is_exported_by_default(view: View, cue: str) -> bool:
    """Another script's cue is left out if it would exclude pictures indexed without it."""
    if is_known(cue):
        return find_cue(cue, view.versions[cue]).ranks
    return not view.files_per_row()[view.gaps(cue)].any()


def _whole_column(view: View, name: str) -> VectorColumn:
    stored = view.snapshot.cues[name]
    bins: Sequence[str] = [*map(str, range(stored.length))]
    if is_known(name) and stored.matches(cue := find_cue(name, stored.version)):
        bins = cue.bin_names
    return VectorColumn(name, view.stored_vectors(name), bins)


def _named_columns(view: View, cues: Cues) -> dict[str, VectorColumn]:
    tree, columns = cue_tree.parse(cues), {}
    for leaf, term in zip(cue_tree.flatten(tree), resolve(tree, view.versions), strict=True):
        stored = view.vectors(term.cue)
        if leaf.filter is None:
            columns[leaf.cue] = VectorColumn(leaf.cue, stored, term.cue.bin_names)
        else:
            column = VectorColumn(leaf.cue, stored, _filtered_bins(term), term)
            columns[f"{leaf.cue}:{leaf.filter}"] = column
    return columns


def _filtered_bins(term: Term) -> Sequence[str]:
    if isinstance(term.filter, slice):
        return term.cue.bin_names[term.filter]
    return [*map(str, range(term.view(np.ones(term.cue.length)).size))]
