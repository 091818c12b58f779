"""The methods of a library. Each hands its work to the package whose job it is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import Display, DisplayLike, find_display
from cisbop.errors import LibraryError, QueryError
from cisbop.library import previews
from cisbop.library.search import Inquiry, find_entry, needed_cues, scope
from cisbop.query import Example, Examples, Hit, Identity, Query, Round, as_id, as_query, several
from cisbop.query.cue_tree import Cues
from cisbop.search import threads
from cisbop.search.terms import resolve
from cisbop.sources import locate
from cisbop.store.store import Store
from cisbop.store.view import Entry

if TYPE_CHECKING:
    from cisbop.duplicates import Copies
    from cisbop.indexing.report import OnProgress, Report
    from cisbop.search.distinctiveness import Distribution
    from cisbop.store.summary import Status

Location = str | os.PathLike[str]


def default_folder() -> Path:
    """The folder that `CISBOP_LIBRARY` names, or else one in the user's data folder."""
    if named := os.environ.get("CISBOP_LIBRARY"):
        return Path(named)
    from platformdirs import user_data_path

    return user_data_path("cisbop", appauthor=False) / "library"


class Library:
    """Indexed pictures, kept in a folder that the first `index` creates.

    Threads may share a library, and it sees what other processes commit. `display` is for a new
    library; an existing one that was built for another is refused.
    """

    def __init__(self, folder: Location | None = None, display: DisplayLike | None = None) -> None:
        self.folder = Path(locate(default_folder() if folder is None else folder))
        self.store = Store(self.folder, None if display is None else find_display(display))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self.store.reading() as view:
            return int(view.files_per_row().sum())

    def close(self) -> None:
        """Let go of the library's files."""
        self.store.close()

    @property
    def display(self) -> Display:
        """The display that the library's vectors are computed for."""
        with self.store.reading() as view:
            return view.snapshot.display

    def index(
        self,
        *sources: Location | Iterable[Location],
        cues: Cues = None,
        exclude: str | Sequence[str] = (),
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: OnProgress = lambda done, total: None,
    ) -> Report:
        """Add or refresh sources: folders, files, URLs, or text files that list them.

        Args:
            sources: With none, all known ones are refreshed.
            cues: Cues to compute besides the model-free ones, from now on.
            exclude: Globs of names or relative paths that these sources leave out from now on.
                An empty one clears the earlier ones.
            workers: Local processes: by default one a core. With 0 this process does the work.
            scheduler: The address of a Dask cluster to use in their place.
            on_progress: Called with the number of files read and their total.
        """
        from cisbop.indexing.pipeline import choose_workers, index

        given = [
            location
            for source in sources
            for location in ([source] if isinstance(source, str | os.PathLike) else source)
        ]
        if sources and not given:
            raise LibraryError("the list of sources is empty")
        return index(
            self.store,
            given,
            cues=cues,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            workers=choose_workers(workers, scheduler),
            on_progress=on_progress,
        )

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

    def duplicates(
        self, under: Location | None = None, on_progress: OnProgress | None = None
    ) -> list[Copies]:
        """Groups of files that hold one picture, each with the one to keep. Nothing is deleted."""
        from cisbop.duplicates import find_duplicates

        return find_duplicates(self.store, _folder(under), on_progress)

    def export(self, path: Location, *, cues: Cues = None, under: Location | None = None) -> int:
        """Write vectors to a .parquet, .npz or .csv file. Returns the number of pictures."""
        from cisbop.export.vector_files import export

        with self.store.reading() as view:
            return export(view, Path(path).expanduser(), cues, _folder(under))

    def status(self) -> Status:
        """What the library holds, what was skipped, and what is offline."""
        from cisbop.store.summary import read_status

        return read_status(self.store)

    def forget(self, source: Location) -> int:
        """Drop a source and erase its vectors and previews. Returns the pictures dropped."""
        from cisbop.indexing.maintenance import forget

        return forget(self.store, source)

    def check(self) -> list[str]:
        """Verify the library and rebuild its caches. Returns the damage found, if any."""
        from cisbop.indexing.maintenance import check

        return check(self.store)


def _folder(under: Location | None) -> str | None:
    return None if under is None else locate(under)
