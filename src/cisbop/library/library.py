"""The `Library` that users hold. It delegates, and imports a job's code only when that runs."""

from __future__ import annotations

import builtins
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import Display, DisplayLike, find_display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import CisbopError, LibraryError, QueryError, SourceError
from cisbop.examples import id_of
from cisbop.grouping import grouped_search
from cisbop.indexing.item_changes import Change, Delete, Metadata, Put, SetMetadata, Written
from cisbop.library import previews
from cisbop.library.search import (
    LibrarySearch,
    count_pictures,
    entry_of,
    library_tiers,
    scope,
    searchable,
)
from cisbop.postgres import is_database_url, require_extra
from cisbop.query.backend import Backend, Named
from cisbop.query.cue_tree import Cues
from cisbop.query.example_forms import Example, Examples, Identity, Picture, several
from cisbop.query.facets import Facets
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders
from cisbop.query.query import Criteria, Query, Round, as_query, check_count, without_none
from cisbop.query.records import Hit, LeftOut, Original
from cisbop.search import threads
from cisbop.search.examples import Distribution, distributions
from cisbop.sources.locations import Location, locate
from cisbop.store import decisions
from cisbop.store.filtering import FolderSummary
from cisbop.store.store import Store

if TYPE_CHECKING:
    from cisbop.duplicates.bursts import Burst
    from cisbop.duplicates.groups import Copies
    from cisbop.duplicates.local_files import OnProblem
    from cisbop.duplicates.moving import MoveReport
    from cisbop.library.picture_files import Copied
    from cisbop.postgres.export import Changes
    from cisbop.store.summary import Report, Status
    from cisbop.workers.pool import OnProgress

Pictures = Iterable[Location | Identity]

_PAGE = 4096


def default_folder() -> Path:
    """The folder that `CISBOP_LIBRARY` names, or else one in the user's data folder."""
    if named := os.environ.get("CISBOP_LIBRARY"):
        return Path(named)
    from platformdirs import user_data_path

    return user_data_path("cisbop", appauthor=False) / "library"


def _ignore(*_: object) -> None:
    pass


class Library(Backend):
    """Indexed pictures, kept in a folder that the first `index` creates.

    Threads may share a library, and it sees what other processes commit. `display` is for a new
    library; an existing one that was built for another is refused.
    """

    def __init__(self, folder: Location | None = None, display: DisplayLike | None = None) -> None:
        named = os.path.expanduser(default_folder() if folder is None else folder)  # noqa: PTH111
        self.store = Store(Path(named), None if display is None else find_display(display))

    def close(self) -> None:
        """Let go of the library's files."""
        self.store.close()

    @property
    def folder(self) -> Path:
        """Where the library is now, with any links resolved."""
        return self.store.folder

    @property
    def display(self) -> Display:
        """The display that the library's vectors are computed for."""
        with self.store.reading() as view:
            return view.snapshot.display

    def create(self) -> None:
        """Make an empty library in the folder, unless there is one."""
        if not self.store.exists:
            with self.store.writing():
                pass

    def require(self) -> None:
        """Raise `LibraryError` if the folder holds no library, as after a typing error."""
        self.store.require()

    def status(self) -> Status:
        """What the library holds, what was skipped, and what is offline."""
        from cisbop.store.summary import read_status

        return read_status(self.store)

    def check(self) -> builtins.list[str]:
        """Verify the library and rebuild its caches. Returns the damage found, if any."""
        from cisbop.indexing.maintenance import check

        return check(self.store)

    # Searching

    def _search(self, query: Query, n: int) -> builtins.list[Hit]:
        with self.store.reading() as view:
            return grouped_search(searchable(view), query, n)

    def search_many(
        self, queries: Iterable[Query | Examples], n: int = 10, *, cues: Cues = None
    ) -> builtins.list[builtins.list[Hit]]:
        """`search` for each of `queries`, on all cores."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads.cores()) as pool:
            return list(pool.map(lambda query: self.search(query, n, cues=cues), several(queries)))

    def trace(
        self, picture: Picture | Identity, *, exclude: Iterable[Named] = ()
    ) -> builtins.list[Original]:
        """The files that a crop, a screenshot or an edit was made from, the best first; or none.

        A second exposure of the very same view may be among them.
        """
        from cisbop.library.trace import one_thread, trace

        excluded = [*map(self._id_of, several(exclude))]
        with self.store.reading() as view, one_thread:
            return trace(view, picture, excluded)

    def rank(
        self, like: Query | Examples, picture: Location | Identity, *, cues: Cues = None
    ) -> int:
        """The place of one of the library's pictures among all the hits of a search."""
        with self.store.reading() as view:
            entry = entry_of(view, picture)
            rank = LibrarySearch(view, as_query(like, cues=cues)).rank(entry)
        if rank is None:
            raise QueryError(f"{entry.location} has no rank: this query leaves it out")
        return rank

    def distributions(self, like: Example, *, cues: Cues = None) -> builtins.list[Distribution]:
        """In each cue, the distances from a picture to the reference sample (thesis Fig. 5)."""
        with self.store.reading() as view:
            _, scorer = LibrarySearch(view, as_query(like, cues=cues)).tiers[0]
            if scorer.examples is None:
                raise QueryError("distributions are measured from a picture: give an example")
            return distributions(scorer.examples)

    def recall(
        self, rounds: Sequence[Round] = (), *, n: int = 9, seed: int = 0, **fields: Any
    ) -> builtins.list[Entry]:
        """The pictures to show next to someone who is looking for one that they remember.

        `rounds` holds what they were shown and picked so far: drop the last one to undo it. No
        picture is shown twice, nor a copy of one that was. The other keywords are those of `Query`,
        whose parts, if any are given, say where to start.
        """
        from cisbop.library.recall import next_pictures

        criteria = Criteria(**without_none(fields))
        with self.store.reading() as view:
            return next_pictures(view, rounds, criteria, n, seed)

    # Browsing

    def _list(self, chosen: Filter, n: int | None, offset: int) -> builtins.list[Entry]:
        with self.store.reading() as view:
            return view.newest(view.located(chosen), n, offset)

    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        with self.store.reading() as view:
            return count_pictures(view, chosen, cues)

    def _id_of(self, picture: Named) -> int:
        return id_of(picture, lambda at: getattr(self.lookup([at])[0], "id", None))

    def _fold(self, ids: Sequence[int]) -> builtins.list[builtins.list[Entry]]:
        from cisbop.cues.fingerprint import FINGERPRINT
        from cisbop.duplicates.folding import fold

        stored: dict[int, Floats] = {}
        with suppress(LibraryError):  # A library of an earlier release may lack the cue.
            found = zip(ids, self.cue_vectors(FINGERPRINT, ids), strict=True)
            stored = {at: vector for at, vector in found if vector is not None}
        return fold([*filter(None, self.lookup(ids))], stored)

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

    def facets(self) -> Facets:
        """The years, cameras, lenses, keywords, formats and values of metadata, with counts."""
        with self.store.reading() as view:
            return view.facets()

    def folders(self, under: Location | None = None) -> builtins.list[FolderSummary]:
        """The folders with pictures that lie directly in a folder, or else the outermost ones."""
        with self.store.reading() as view:
            (parent,) = view.located(Filter.of(under)).folders or (None,)
            return view.folders(parent)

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

    def default_cues(self) -> str:
        """What ranks a search that names no cues, such as ``best``. A hit's `cues` are its own."""
        with self.store.reading() as view:
            return library_tiers(view)[0].cues

    def vectors(self, picture: Location | Identity) -> dict[str, Floats]:
        """The stored vectors of one of the library's pictures, as float32."""
        with self.store.reading() as view:
            row = entry_of(view, picture).row
            cues = [name for name in view.snapshot.readable if view.has_vectors(row, [name])]
            return {name: view.stored_vectors(name)[row].astype(np.float32) for name in cues}

    def cue_vectors(self, cue: Cue | str, ids: Sequence[int]) -> builtins.list[Floats | None]:
        """Many pictures' stored vectors of one cue, with None where it is yet to be computed."""
        with self.store.reading() as view:
            cue = find_cue(cue, view.versions.get(cue)) if isinstance(cue, str) else cue
            rows = {
                at: row
                for at, row in view.rows_of(ids).items()
                if view.has_vectors(row, [cue.name])
            }
            vectors = view.vectors(cue)[[*rows.values()]].astype(np.float32)
            return [*map(dict(zip(rows, vectors, strict=True)).get, ids)]

    def preview(self, picture: Location | Identity, long_side: int = 384) -> bytes:
        """One of the library's pictures as an upright sRGB JPEG without metadata.

        While it is offline, the JPEG is made from the largest preview that is stored.
        """
        return previews.any_preview(self.folder, self.entry(picture), long_side)

    def read(self, picture: Location | Identity) -> bytes:
        """The file of one of the library's pictures, or while it is offline its largest preview."""
        return previews.read_entry(self.folder, self.entry(picture))

    # Sources

    def index(
        self,
        *sources: Location | Iterable[Location],
        cues: Cues = None,
        exclude: str | Sequence[str] = (),
        workers: int | None = None,
        scheduler: str | None = None,
        reread: bool = False,
        on_progress: OnProgress = _ignore,
        on_backfill: Callable[[builtins.list[str]], None] = _ignore,
    ) -> Report:
        """Add or refresh sources: folders, files, URLs, or text files that list them.

        Args:
            sources: With none, all known ones are refreshed.
            cues: Cues to compute besides the model-free ones, from now on.
            exclude: Globs of names or relative paths that these sources leave out from now on.
                An empty one clears the earlier ones.
            workers: Local processes: by default one a core. With 0 this process does the work.
            scheduler: The address of a Dask cluster to use in their place.
            reread: Read every file, to notice an edit that kept its size and date.
            on_progress: Called with the number of files read and their total.
            on_backfill: Called with the names of the cues, such as the models, that are computed
                last. The pictures can be searched by then, and `on_progress` starts again at 0.
        """
        from cisbop.indexing.pipeline import index
        from cisbop.workers.pool import choose_workers

        return index(
            self.store,
            _locations(sources),
            cues=cues,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            workers=choose_workers(workers, scheduler),
            reread=reread,
            on_progress=on_progress,
            on_backfill=on_backfill,
        )

    def watch(
        self,
        *sources: Location | Iterable[Location],
        on_progress: OnProgress = _ignore,
        on_report: Callable[[Report], None] = _ignore,
        stop: threading.Event | None = None,
        **options: Any,
    ) -> None:
        """Index the sources, and again whenever they change. Unfinished files are waited for.

        Args:
            sources: With none, all known ones are followed.
            on_progress: As for `index`, in each run.
            on_report: Called after each run with its report, which covers the changed sources.
            stop: Set it to make this method return, also in the middle of a run.
            options: The other keywords of `index`. `cues` and `reread` apply to the first run.
        """
        from cisbop.indexing.watching import watch

        watch(self.store, self.index, _locations(sources), on_progress, on_report, stop, options)

    def forget(self, source: Location | Iterable[Location] = (), *, cue: str | None = None) -> int:
        """Drop pictures, or a cue, and erase their vectors and previews. No file is touched.

        Args:
            source: A source, a folder, a picture or a text file that lists them; or several.
            cue: A cue to drop from all pictures, in place of a `source`.

        Returns:
            The number of pictures dropped.
        """
        from cisbop.indexing import maintenance

        given = several(source)
        if bool(given) == (cue is not None):
            raise LibraryError("name either what to forget, such as a folder, or a cue")
        if cue is None:
            return maintenance.forget(self.store, given)
        maintenance.forget_cue(self.store, cue)
        return 0

    # Items. Each write is on disk when it returns, and is safe to repeat.

    def put(self, key: str, picture: Picture, metadata: Metadata | None = None) -> bool:
        """Add a picture at the location ``item:KEY``, or replace it. Returns whether it is new.

        `metadata` replaces the item's fields. Without it they stay as they are.
        """
        return not self._write(Put(key, picture, metadata)).existed

    def set_metadata(self, key: str, metadata: Metadata) -> None:
        """Set these fields of an item and keep its others. None removes a field."""
        self._write(SetMetadata(key, metadata))

    def delete(self, key: str) -> bool:
        """Remove an item and erase its copy. Returns whether it was there."""
        return self._write(Delete(key)).existed

    def write_items(self, changes: Iterable[Change]) -> builtins.list[Written | CisbopError]:
        """Make many changes in order, in one commit. One that fails gives its error instead."""
        from cisbop.indexing.items import write_items

        return write_items(self.store, changes)

    def _write(self, change: Change) -> Written:
        (outcome,) = self.write_items([change])
        if isinstance(outcome, CisbopError):
            raise outcome
        return outcome

    # Copies

    def duplicates(
        self,
        under: Folders = None,
        on_progress: OnProgress | None = None,
        *,
        prefer: Folders = None,
        among: Pictures | None = None,
        on_problem: OnProblem | None = None,
    ) -> builtins.list[Copies]:
        """Groups of files that hold one picture, and which of them are spare or suggested.

        Files in the folders `prefer` are kept, and their copies on other drives count as spare.
        `among` limits the search to some pictures. `on_problem` hears the location of each
        suspected copy that has gone, changed or cannot be read, and the reason.
        """
        from cisbop.duplicates.detection import COPIES
        from cisbop.library.copies import find_groups

        entries = None if among is None else self._entries(among)
        groups = find_groups(
            self.store,
            COPIES,
            under,
            entries,
            prefer,
            on_progress or _ignore,
            on_problem or _ignore,
        )
        return sorted(groups, key=lambda group: group.keep)

    def bursts(
        self,
        under: Folders = None,
        on_progress: OnProgress | None = None,
        *,
        on_problem: OnProblem | None = None,
    ) -> builtins.list[Burst]:
        """Groups of frames that were taken within seconds and look alike, each sharpest first."""
        from cisbop.duplicates.detection import BURSTS
        from cisbop.library.copies import find_groups

        bursts = find_groups(
            self.store, BURSTS, under, None, None, on_progress or _ignore, on_problem or _ignore
        )
        return sorted(bursts, key=lambda burst: burst.captured, reverse=True)

    def choose_keeper(self, picture: Location | Identity, group: Pictures = ()) -> None:
        """Always keep this file. It replaces an earlier choice among the others of its `group`."""
        from cisbop.duplicates.local_files import state_of

        entry, *rivals = self._entries([picture, *group])
        try:
            keeper = decisions.Keeper(entry.id, state_of(entry.location).inode)
        except SourceError as error:
            raise SourceError(f"{entry.location} cannot be kept: {error}") from error
        decisions.choose_keeper(self.folder, entry.hash, keeper, [each.hash for each in rivals])

    def mark_not_copies(self, pictures: Pictures) -> None:
        """Never again take any of these pictures for a copy of another of them."""
        entries = set(self._entries(pictures))
        if len(entries) < 2:
            raise QueryError("name two or more pictures that are not copies of each other")
        decisions.set_apart(self.folder, [entry.hash for entry in entries])

    def clear_decisions(self, pictures: Pictures | None = None) -> None:
        """Undo `choose_keeper` and `mark_not_copies` among these pictures, or by default all."""
        self.store.require()
        hashes = None if pictures is None else [entry.hash for entry in self._entries(pictures)]
        decisions.clear_decisions(self.folder, hashes)

    def count_decisions(self) -> int:
        """The chosen keepers, plus the pairs of pictures that are marked as not copies."""
        return sum(map(len, decisions.read_decisions(self.folder)))

    def move_spares(
        self,
        groups: Sequence[Copies],
        folder: Location,
        on_progress: OnProgress | None = None,
        *,
        suggested: bool = False,
    ) -> MoveReport:
        """Move the spare files of `groups` into `folder`, from where `restore` puts them back.

        With `suggested`, those go too. Each, and the file that is kept for it, is checked again
        first. Nothing is overwritten.
        """
        from cisbop.library.copies import move_spares

        return move_spares(self.store, groups, folder, on_progress or _ignore, suggested)

    def check_move_folder(self, folder: Location) -> Path:
        """Where `folder` is, provided that leaving it out of the index would hide no pictures."""
        from cisbop.library.copies import check_move_folder

        return check_move_folder(self.store, folder)

    @staticmethod
    def restore(
        folder: Location, batch: int | None = None, on_progress: OnProgress | None = None
    ) -> MoveReport:
        """Put back all that was moved to `folder`, or one `batch`. It needs no library."""
        from cisbop.duplicates.moving import restore
        from cisbop.library.copies import local_folder

        return restore(Path(local_folder(folder)), batch, on_progress or _ignore)

    @staticmethod
    def moved_files(folder: Location) -> MoveReport:
        """What `restore` would put back from `folder`."""
        from cisbop.duplicates.moving import moved_files
        from cisbop.library.copies import local_folder

        return moved_files(Path(local_folder(folder)))

    def _entries(self, pictures: Pictures) -> builtins.list[Entry]:
        with self.store.reading() as view:
            return [entry_of(view, picture) for picture in pictures]

    # Exports

    def copy_to(
        self,
        folder: Location,
        pictures: Pictures,
        *,
        size: int | None = None,
        on_progress: OnProgress = _ignore,
    ) -> Copied:
        """Copy the originals and their sidecars to `folder`, where nothing is overwritten.

        With `size`, they become upright sRGB JPEGs without metadata, at most so many pixels long.
        """
        from cisbop.library.picture_files import copy_to

        return copy_to(folder, self._entries(pictures), size, self.folder, on_progress)

    def export(
        self, path: Location, *, cues: Cues = None, under: Folders = None, embedding: bool = False
    ) -> int:
        """Write vectors to a .parquet, .npz or .csv file, or to a ``postgresql://`` URL.

        With `embedding`, a file gets the one vector that `cisbop.embed` makes of `cues`, as a
        database always does. Returns the number of pictures that it then holds.
        """
        from cisbop.export.vector_files import export

        if is_database_url(path):
            return self.export_to_database(str(path), cues=cues, under=under).pictures
        self.store.require()
        with self.store.reading() as view:
            chosen = view.located(Filter.of(under))
            return export(view, Path(path).expanduser(), cues, chosen, embedding=embedding)

    def export_to_database(
        self,
        url: str,
        *,
        cues: Cues = None,
        under: Folders = None,
        replace: bool = False,
        on_progress: OnProgress = _ignore,
    ) -> Changes:
        """Bring the tables in PostgreSQL in step with the library, and say what that took.

        The tables of another library are refused, unless `replace` is given.
        """
        require_extra()
        from cisbop.postgres.export import synchronise

        self.store.require()
        return synchronise(
            self.store, url, cues, Filter.of(under), on_progress, of_any_library=replace
        )


def _locations(sources: Sequence[Location | Iterable[Location]]) -> list[Location]:
    """The arguments of `index` or `watch` as one list. An empty one must not mean all sources."""
    given = [location for source in sources for location in several(source)]
    if sources and not given:
        raise LibraryError("the list of sources is empty")
    return given
