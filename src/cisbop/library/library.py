"""The methods of a library. Each hands its work to the package whose job it is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal

import numpy as np

from cisbop.arrays import Floats
from cisbop.errors import QueryError
from cisbop.library import previews
from cisbop.library.base import Location
from cisbop.library.copies import CopyFinding
from cisbop.library.exporting import Exporting
from cisbop.library.items import Items
from cisbop.library.search import Inquiry, find_entry, needed_cues, scope
from cisbop.library.source_management import SourceManagement
from cisbop.library.updating import Updating
from cisbop.query import Example, Examples, Hit, Identity, Query, Round, as_id, as_query, several
from cisbop.query.cue_tree import Cues
from cisbop.search import threads
from cisbop.search.terms import resolve
from cisbop.sources import locate
from cisbop.store.view import Entry

if TYPE_CHECKING:
    from cisbop.search.distinctiveness import Distribution


class Library(Updating, SourceManagement, Items, CopyFinding, Exporting):
    """Indexed pictures, kept in a folder that the first `index` creates.

    Threads may share a library, and it sees what other processes commit. `display` is for a new
    library; an existing one that was built for another is refused.
    """

    def __len__(self) -> int:
        with self.store.reading() as view:
            return int(view.files_per_row().sum())

    def search(
        self,
        like: Query | Examples = (),
        n: int = 10,
        *,
        cues: Cues = None,
        match: Literal["all", "any"] | None = None,
        unlike: Examples | None = None,
        palette: str | None = None,
        under: Location | None = None,
        exclude: Identity | Iterable[Identity] | None = None,
    ) -> list[Hit]:
        """The `n` pictures that look most like an example, a list of them, or a `Query`.

        The keywords are those of `Query`. An example's own file is never a hit; its copies are.
        """
        query = as_query(
            like,
            cues=cues,
            match=match,
            unlike=unlike,
            palette=palette,
            under=under,
            exclude=exclude,
        )
        with self.store.reading() as view:
            return Inquiry(view, query).best(n)

    def search_many(
        self, queries: Iterable[Query | Examples], n: int = 10, *, cues: Cues = None
    ) -> list[list[Hit]]:
        """`search` for each of `queries`, on all cores."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads.cores()) as pool:
            return list(pool.map(lambda query: self.search(query, n, cues=cues), several(queries)))

    def rank(
        self, like: Query | Examples, picture: Location | Identity, *, cues: Cues = None
    ) -> int:
        """The place of one of the library's pictures among all the hits of a search."""
        with self.store.reading() as view:
            entry = self.entry(picture)
            rank = Inquiry(view, as_query(like, cues=cues)).rank(find_entry(view, entry.id))
        if rank is None:
            raise QueryError(f"{entry.location} has no rank: this query leaves it out")
        return rank

    def recall(
        self,
        rounds: Sequence[Round] = (),
        *,
        like: Examples = (),
        palette: str | None = None,
        cues: Cues = None,
        under: Location | None = None,
        n: int = 9,
        seed: int = 0,
    ) -> list[Entry]:
        """The pictures to show next to someone who is looking for one that they remember.

        `rounds` holds what they were shown and picked so far: drop the last one to undo it.
        `like` or `palette` gives the search a place to start.
        """
        from cisbop.library.recalling import recall

        examples = several(like)
        start = Query(examples, palette=palette, cues=cues) if examples or palette else None
        with self.store.reading() as view:
            return recall(view, rounds, start, cues=cues, under=_folder(under), n=n, seed=seed)

    def distributions(self, like: Example, *, cues: Cues = None) -> list[Distribution]:
        """In each cue, the distances from a picture to the reference sample (thesis Fig. 5)."""
        from cisbop.search.distinctiveness import distributions

        with self.store.reading() as view:
            return distributions(Inquiry(view, as_query(like, cues=cues)).scorer)

    def lacking(self, query: Query) -> int:
        """The pictures that `query` cannot rank, because one of its cues is yet to be computed."""
        with self.store.reading() as view:
            cues = needed_cues(query, resolve(query.cues))
            return int(scope(view, []).files.sum() - scope(view, cues).files.sum())

    def entry(self, picture: Location | Identity) -> Entry:
        """The catalogue entry with this id or location."""
        with self.store.reading() as view:
            if not isinstance(picture, str | os.PathLike):
                return find_entry(view, as_id(picture))
            entry = view.entry_at(locate(picture))
        if entry is None:
            raise QueryError(f"{locate(picture)} is not in the library")
        return entry

    def entries(self, under: Location | None = None) -> Iterator[Entry]:
        """All entries, or those in a folder, in order of location."""
        after = ""
        while True:
            # A page at a time, so that a caller who lingers keeps no writer waiting.
            with self.store.reading() as view:
                page = list(islice(view.entries(_folder(under), after), 4096))
            if not page:
                return
            yield from page
            after = page[-1].location

    def random(self, n: int, seed: int | None = None) -> list[Entry]:
        """Up to `n` different pictures. With one seed, a larger `n` continues the same order."""
        with self.store.reading() as view:
            held = np.flatnonzero(scope(view, []).files)
            return view.first_entries(np.random.default_rng(seed).permutation(held)[:n].tolist())

    def vectors(self, picture: Location | Identity) -> dict[str, Floats]:
        """The stored vectors of one of the library's pictures, as float32."""
        entry_id = self.entry(picture).id
        with self.store.reading() as view:
            row = find_entry(view, entry_id).row
            return {
                name: vectors[row].astype(np.float32)
                for name, vectors in view.snapshot.vectors.items()
                if view.has_vectors(row, [name])
            }

    def preview(self, picture: Location | Identity, long_side: int = 384) -> bytes:
        """One of the library's pictures as an upright sRGB JPEG without metadata."""
        entry = self.entry(picture)
        cached = previews.cached_preview(self.folder, entry, long_side)
        return cached or previews.make_preview(self.folder, entry, long_side)


def _folder(under: Location | None) -> str | None:
    return None if under is None else locate(under)
