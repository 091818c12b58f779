"""Indexing again whenever the sources change."""

import logging
import os
import stat
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import watchfiles

from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import LibraryError
from cisbop.indexing.discovery import named_sources
from cisbop.sources import Source, is_local, sidecars
from cisbop.sources.file_systems import folder_identity
from cisbop.sources.listing import Exclusions
from cisbop.sources.locations import Location, enclosing, relative_path
from cisbop.store import source_records
from cisbop.store.store import Store
from cisbop.store.summary import Report
from cisbop.text import printable
from cisbop.workers.pool import OnProgress

QUIET_SECONDS = 2.0
"""A file counts as finished once it has not changed for this long."""
REFRESH_SECONDS = 900.0
"""Servers and network drives send no word of changes, so all is listed again this often."""

_TICK_MILLISECONDS = 250
_LOOKS_A_SECOND = 1000  # At single files and mount points, of which a list may name very many.
_PAUSE_PER_SECOND_OF_LISTING, _LONGEST_PAUSE = 8, 60.0

_log = logging.getLogger(__name__)
_Changes = set[tuple[watchfiles.Change, str]]


class _StoppedError(Exception):
    """Ends a run that is under way. What it has committed stays."""


def watch(
    store: Store,
    index: Callable[..., Report],
    given: Sequence[Location],
    on_progress: OnProgress,
    on_report: Callable[[Report], None],
    stop: threading.Event | None,
    options: dict[str, Any],
) -> None:
    """`Library.watch`, given that library's `index`."""
    named, stop = named_sources(given), stop or threading.Event()
    if not named:
        store.require()

    def advance(done: int, total: int) -> None:
        if stop.is_set():
            raise _StoppedError
        on_progress(done, total)

    def run(changed: list[Source]) -> Report:
        report = index(changed, on_progress=advance, **options)
        for once in ("cues", "reread"):
            options.pop(once, None)
        on_report(report)
        return report

    with suppress(_StoppedError):
        Watcher(store, named, run, stop).run()


class Watcher:
    """Calls `index` for all of the `named` sources, and then for each that changes.

    With none named it follows all that the library knows, also those that are added meanwhile.
    """

    def __init__(
        self,
        store: Store,
        named: Sequence[Source],
        index: Callable[[list[Source]], Report],
        stop: threading.Event,
    ) -> None:
        self.store, self.index, self.stop = store, index, stop
        self.named = {source.location: source for source in named}
        self.sources = dict(self.named)
        self.exclusions: dict[str, Exclusions] = {}
        self.offline: set[str] = set()

    def run(self) -> None:
        while not self.stop.is_set():
            self._follow_catalogue()
            self._watch()

    def _watch(self) -> None:
        """Until a drive or a source comes or goes, which calls for a new set of watches."""
        states, due = self._states(), set(self.sources)
        looked = refreshed = time.monotonic()
        # The first changes are yielded only once the watches are set, so none is missed.
        with closing(self._changes([at for at in self.sources if Path(at).is_dir()])) as changes:
            for changed in changes:
                due |= changed
                if time.monotonic() - refreshed > REFRESH_SECONDS:
                    due, refreshed = set(self.sources), time.monotonic()
                if due and self._try_indexing(due):
                    due = set()
                if time.monotonic() - looked > len(states) / _LOOKS_A_SECOND:
                    self._follow_catalogue()
                    now, looked = self._states(), time.monotonic()
                    has_new_source = not self.sources.keys() <= states.keys()
                    if has_new_source or any(states.get(at, now[at]) != now[at] for at in now):
                        return
                    states = now

    def _changes(self, folders: list[str]) -> Generator[set[str], None, None]:
        """The sources that may have changed, several times a second."""
        try:
            missed = set[str]()
            while not self.stop.is_set():
                yield from self._events(folders, missed)
                missed = set(folders)
        # An unreadable folder, too few watches, or a name that is not UTF-8.
        except (OSError, RuntimeError, UnicodeError) as error:
            cause = printable(str(error))
            _log.warning("Cannot watch for changes (%s). Listing the folders instead.", cause)
            yield from self._polls(set(folders))

    def _events(self, folders: list[str], missed: set[str]) -> Iterator[set[str]]:
        """Until a folder is added: a failure to watch it shows only when all watches are set."""
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            stop_event=self.stop,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=False,  # True would hide every failure to set a watch.
        ):
            added = (each for each in changes if each[0] == watchfiles.Change.added)
            new_folders = {each for each in added if os.path.isdir(each[1])}  # noqa: PTH112
            if self._affected(new_folders):
                return
            yield self._affected(changes) | missed
            missed = set()

    def _polls(self, folders: set[str]) -> Iterator[set[str]]:
        """All of `folders` now and then, until it is time to try watching again."""
        until, due_at = time.monotonic() + REFRESH_SECONDS, 0.0
        while (now := time.monotonic()) < until and not self.stop.wait(_TICK_MILLISECONDS / 1000):
            if now < due_at:
                yield set()
                continue
            yield folders
            pause = _PAUSE_PER_SECOND_OF_LISTING * (time.monotonic() - now)
            due_at = time.monotonic() + min(QUIET_SECONDS + pause, _LONGEST_PAUSE)

    def _try_indexing(self, due: set[str]) -> bool:
        """False if it has to wait for another process's run."""
        if self.store.is_being_written():
            return False
        self._follow_catalogue()
        sources = [replace(self.sources[at], quiet=QUIET_SECONDS) for at in due & set(self.sources)]
        try:
            self.offline.update(self.index(sources).offline if sources else ())
        except LibraryError:
            if not self.store.is_being_written():
                raise
            return False
        return True

    def _follow_catalogue(self) -> None:
        """Take in the sources that were added, and let go of those that were forgotten."""
        with self.store.reading() as view:
            known = source_records.known_sources(view.db)
        for location in self.exclusions.keys() - known.keys():
            self.sources.pop(location, None)
        if not self.named:
            self.sources = {at: Source(at) for at, each in known.items() if not each.successor}
        self.exclusions = {
            at: Exclusions(known[at].excludes, at) for at in self.sources.keys() & known.keys()
        }

    def _affected(self, changes: _Changes) -> set[str]:
        """The sources whose pictures these changes may concern."""
        affected: set[str] = set()
        for change, path in changes:
            may_matter = is_named_as_picture(path) or path.lower().endswith(sidecars.SUFFIXES)
            is_noise = change == watchfiles.Change.modified and Path(path).suffix and not may_matter
            if is_noise or enclosing(path, [str(self.store.folder)]):
                continue
            for source in self.sources.keys() & map(str, Path(path).parents):
                exclusions = self.exclusions.get(source, Exclusions((), source))
                if not exclusions.hide(relative_path(path, source)):
                    affected.add(source)
        return affected

    def _states(self) -> dict[str, tuple[object, ...]]:
        return {at: _state(at) for at in (*self.sources, *self.offline)}


def _state(location: str) -> tuple[object, ...]:
    """What changes without an event: the drive at a folder, or a file that is a source itself."""
    with suppress(OSError):
        if is_local(location):
            status = Path(location).stat()
            version = (
                status.st_mtime_ns if stat.S_ISREG(status.st_mode) else folder_identity(location)
            )
            return status.st_dev, status.st_ino, version
    return ()
