"""The methods that bring a library up to date, and check it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from cisbop.errors import LibraryError
from cisbop.query.cue_tree import Cues

if TYPE_CHECKING:
    from cisbop.indexing.report import OnProgress, Report
    from cisbop.store.summary import Status

from cisbop.library.base import LibraryBase, Location


class Updating(LibraryBase):
    """A part of `Library`."""

    def index(
        self,
        *sources: Location | Iterable[Location],
        cues: Cues = None,
        exclude: str | Sequence[str] = (),
        workers: int | None = None,
        scheduler: str | None = None,
        reread: bool = False,
        on_progress: OnProgress = lambda done, total: None,
        on_backfill: Callable[[list[str]], None] = lambda cues: None,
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
            reread=reread,
            on_progress=on_progress,
            on_backfill=on_backfill,
        )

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

    def check(self) -> list[str]:
        """Verify the library and rebuild its caches. Returns the damage found, if any."""
        from cisbop.indexing.maintenance import check

        return check(self.store)
