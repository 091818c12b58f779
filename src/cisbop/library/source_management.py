"""The methods that manage where a library's pictures come from."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from cisbop.errors import LibraryError
from cisbop.library.base import Location
from cisbop.library.updating import Updating
from cisbop.sources import Source

if TYPE_CHECKING:
    from cisbop.indexing.report import OnProgress, Report


class _StoppedError(Exception):
    """Ends a run that is under way. What it has committed stays."""


class SourceManagement(Updating):
    """A part of `Library`."""

    def watch(
        self,
        *sources: Location | Iterable[Location],
        on_progress: OnProgress = lambda done, total: None,
        on_report: Callable[[Report], None] = lambda report: None,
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
        from cisbop.indexing.discovery import named_sources
        from cisbop.indexing.watching import Watcher

        named, stop = named_sources(_flat(sources)), stop or threading.Event()
        if sources and not named:
            raise LibraryError("the list of sources is empty")
        if not named:
            self.store.require()

        def advance(done: int, total: int) -> None:
            if stop.is_set():
                raise _StoppedError
            on_progress(done, total)

        def index(changed: list[Source]) -> Report:
            report = self.index(changed, on_progress=advance, **options)
            for once in ("cues", "reread"):
                options.pop(once, None)
            on_report(report)
            return report

        with suppress(_StoppedError):
            Watcher(self.store, named, index, stop).run()

    def forget(self, source: Location | Iterable[Location] = (), *, cue: str | None = None) -> int:
        """Drop pictures, or a cue, and erase their vectors and previews. No file is touched.

        Args:
            source: A source, a folder, a picture or a text file that lists them; or several.
            cue: A cue to drop from all pictures, in place of a `source`.

        Returns:
            The number of pictures dropped.
        """
        from cisbop.indexing import removal

        given = _flat([source])
        if bool(given) == (cue is not None):
            raise LibraryError("name either what to forget, such as a folder, or a cue")
        if cue is None:
            return removal.forget(self.store, given)
        removal.forget_cue(self.store, cue)
        return 0


def _flat(sources: Sequence[Location | Iterable[Location]]) -> list[Location]:
    return [
        location
        for source in sources
        for location in ([source] if isinstance(source, str | os.PathLike) else source)
    ]
