"""The methods that read a library's catalogue without ranking it."""

import builtins
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import CisbopError, QueryError
from cisbop.library import previews
from cisbop.library.base import LibraryBase, Location
from cisbop.library.scope import scope
from cisbop.library.search import find_entry
from cisbop.query import Filter, Folders, Identity, Where, as_id, check_count
from cisbop.sources import locate
from cisbop.store.entries import Entry
from cisbop.store.facets import Facets, FolderSummary
from cisbop.store.view import View

_PAGE = 4096


class PictureCount(NamedTuple):
    """The pictures that pass a filter, and those that it left out only for having no date."""

    pictures: int
    undated: int
    unread: int
    """The pictures whose details the filter needs, and that `index` has yet to read."""


class Browsing(LibraryBase):
    """A part of `Library`."""

    def __len__(self) -> int:
        with self.store.reading() as view:
            return int(view.files_per_row().sum())

    def entry(self, picture: Location | Identity) -> Entry:
        """The catalogue entry with this id or location."""
        with self.store.reading() as view:
            return entry_of(view, picture)

    def lookup(self, pictures: Sequence[int | str]) -> builtins.list[Entry | None]:
        """The entries with these ids or exact locations. The file system is not consulted."""
        with self.store.reading() as view:
            return [view.entry_at(p) if isinstance(p, str) else view.entry(p) for p in pictures]

    def entries(self, under: Folders = None) -> Iterator[Entry]:
        """All entries, or those in some folders, in order of location."""
        chosen, after = Filter.of(under), ""
        chosen = replace(chosen, folders=tuple(map(locate, chosen.folders)))
        while True:
            # A page at a time, so that a caller who lingers keeps no writer waiting.
            with self.store.reading() as view:
                page = [*islice(view.entries(chosen, after), _PAGE)]
            if not page:
                return
            yield from page
            after = page[-1].location

    def list(
        self, where: Where = None, under: Folders = None, *, n: int | None = None, offset: int = 0
    ) -> builtins.list[Entry]:
        """The entries that pass a filter, newest first: all, or `n` of them from `offset` on."""
        check_count(offset, least=0)
        check_count(n or 0, least=0)
        with self.store.reading() as view:
            return view.newest(view.located(Filter.of(under, where)), n, offset)

    def count(self, where: Where = None, under: Folders = None) -> PictureCount:
        """How many pictures pass a filter, and how many it leaves out for having no date."""
        with self.store.reading() as view:
            chosen = view.located(Filter.of(under, where))
            selection = view.selection(chosen)
            return PictureCount(len(selection.rows), selection.undated, view.unread(chosen))

    def facets(self) -> Facets:
        """The library's years, cameras, lenses, keywords and formats, with their counts."""
        with self.store.reading() as view:
            return view.facets()

    def folders(self, under: Location | None = None) -> builtins.list[FolderSummary]:
        """The folders with pictures that lie directly in a folder, or else the outermost ones."""
        with self.store.reading() as view:
            (parent,) = view.located(Filter.of(under)).folders or (None,)
            return view.folders(parent)

    def holds_folder(self, folder: str) -> bool:
        """Whether some location starts with this very folder. The file system is not consulted."""
        with self.store.reading() as view:
            return view.holds_folder(folder)

    def random(self, n: int, seed: int | None = None) -> builtins.list[Entry]:
        """Up to `n` different pictures. With one seed, a larger `n` continues the same order."""
        check_count(n, least=0)
        with self.store.reading() as view:
            held = np.flatnonzero(scope(view, []).files)
            return view.first_entries(np.random.default_rng(seed).permutation(held)[:n].tolist())

    def cues(self) -> dict[str, Cue]:
        """The cues that the library holds, and that this process can compare a picture in."""
        cues = {}
        with self.store.reading() as view:
            for name, stored in view.snapshot.cues.items():
                with suppress(CisbopError):  # Such as a CISBOP_MODEL that names no model.
                    if is_known(name) and stored.matches(cue := find_cue(name, stored.version)):
                        cues[name] = cue
        return cues

    def vectors(self, picture: Location | Identity) -> dict[str, Floats]:
        """The stored vectors of one of the library's pictures, as float32."""
        with self.store.reading() as view:
            row = entry_of(view, picture).row
            return {
                name: vectors[row].astype(np.float32)
                for name, vectors in view.snapshot.vectors.items()
                if view.has_vectors(row, [name])
            }

    def cue_vectors(self, cue: Cue | str, ids: Sequence[int]) -> builtins.list[Floats | None]:
        """Many pictures' stored vectors of one cue, with None where it is yet to be computed."""
        with self.store.reading() as view:
            cue = find_cue(cue, view.versions.get(cue)) if isinstance(cue, str) else cue
            vectors, row_of = view.vectors(cue), view.rows_of(ids)
            return [
                vectors[row].astype(np.float32)
                if row is not None and view.has_vectors(row, [cue.name])
                else None
                for row in map(row_of.get, ids)
            ]

    def preview(self, picture: Location | Identity, long_side: int = 384) -> bytes:
        """One of the library's pictures as an upright sRGB JPEG without metadata."""
        entry = self.entry(picture)
        cached = self.cached_preview(entry, long_side)
        return cached or self.preview_task(entry, long_side)()

    def cached_preview(self, entry: Entry, long_side: int) -> bytes | None:
        """What `preview` would return, if it needs no decoding."""
        return previews.cached_preview(self.folder, entry, long_side)

    def preview_task(self, entry: Entry, long_side: int) -> Callable[[], bytes]:
        """The call that makes and caches a preview. It can be sent to another process."""
        return partial(previews.make_preview, self.folder, entry, long_side)

    def read(self, picture: Location | Identity) -> bytes:
        """The file of one of the library's pictures, or while it is offline its largest preview."""
        return previews.read_entry(self.folder, self.entry(picture))


def entry_of(view: View, picture: Location | Identity) -> Entry:
    """The entry with this id or location, or a `QueryError`."""
    if not isinstance(picture, str | os.PathLike):
        return find_entry(view, as_id(picture))
    entry = view.entry_at(locate(picture))
    if entry is None:
        raise QueryError(f"{locate(picture)} is not in the library")
    return entry
