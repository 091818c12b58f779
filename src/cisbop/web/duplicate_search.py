"""The searches for a library's copies and bursts, which run in the background."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Generic, Literal, TypeVar

from cisbop.duplicates.bursts import Burst
from cisbop.duplicates.families import Copies
from cisbop.duplicates.grouping import clusters
from cisbop.duplicates.local_files import CHANGED, FileState, change_since, state_of
from cisbop.errors import CisbopError, ServerError, SourceError
from cisbop.library import Library

G = TypeVar("G", Copies, Burst)
SearchState = Literal["unasked", "running", "done", "failed"]

_QUICK_CHECK = 0.5  # Seconds. A check of the files that takes longer is not repeated at once.


@dataclass
class SearchRun(Generic[G]):
    """One search, and how each file that it lists stood when it ended."""

    state: SearchState = "unasked"
    progress: float = 0.0
    finished: str | None = None
    error: str | None = None
    groups: list[G] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The reason for each file that the search had to leave out."""
    files: dict[str, FileState] = field(default_factory=dict)
    _changes: dict[str, str | None] = field(default_factory=dict)
    _next_check: float = 0.0

    def note_files(self, locations: Iterable[str]) -> None:
        """Take these files, as they are now, for the ones that were compared."""
        for location in locations:
            with suppress(SourceError):
                self.files[location] = state_of(location)
        self.expect_changes()

    def note_return(self, locations: Iterable[str]) -> None:
        """Count files again that have been moved back, unless they were edited while away."""
        for location in self.files.keys() & set(locations):
            with suppress(SourceError):
                before, now = self.files[location], state_of(location)
                if (before.size, before.modified) == (now.size, now.modified):
                    self.files[location] = now
        self.expect_changes()

    def expect_changes(self) -> None:
        """Have `changes` look at every file again, however long that took last time."""
        self._next_check = 0

    def changes(self, library: Library) -> dict[str, str | None]:
        """Why each listed file no longer counts. None for one that has left the library."""
        ids: dict[str, int] = {}
        for group in self.groups:
            ids.update(zip(group.locations, group.ids, strict=True))
        began = time.monotonic()
        if began >= self._next_check:
            found = ((place, self._change(place)) for place in ids)
            entries = zip(ids, library.lookup([*ids.values()]), strict=True)
            forgotten = dict.fromkeys(place for place, entry in entries if entry is None)
            self._changes = {place: change for place, change in found if change} | forgotten
            took = time.monotonic() - began
            self._next_check = began + 10 * took if took > _QUICK_CHECK else 0
        return self._changes

    def _change(self, location: str) -> str | None:
        return change_since(location, self.files[location]) if location in self.files else CHANGED


class BackgroundSearch(Generic[G]):
    """At most one search at a time. `latest` is the one that runs, or else the last."""

    def __init__(self) -> None:
        self.latest: SearchRun[G] = SearchRun()
        self.is_stopping = False
        self._lock = threading.Lock()

    def start(self, search: Callable[..., list[G]]) -> bool:
        """False if one is running already."""
        with self._lock:
            if self.latest.state == "running":
                return False
            self.latest = SearchRun("running")
        threading.Thread(target=self._run, args=[search], name="cisbop-copies", daemon=True).start()
        return True

    def _run(self, search: Callable[..., list[G]]) -> None:
        run: SearchRun[G] = SearchRun("failed", error="the search broke off: see the server's log")
        try:
            run.groups = search(on_progress=self._advance, on_problem=run.unread.__setitem__)
            run.note_files({location for group in run.groups for location in group.locations})
            run.finished = datetime.now(UTC).isoformat(timespec="seconds")
            run.state, run.progress, run.error = "done", 1.0, None
        except CisbopError as error:
            run.error = str(error)
        finally:
            self.latest = run

    def _advance(self, done: int, total: int) -> None:
        if self.is_stopping:
            raise ServerError("the server is stopping")
        self.latest.progress = done / max(total, 1)


class DuplicateSearch:
    """A server's two searches."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.copies, self.bursts = BackgroundSearch[Copies](), BackgroundSearch[Burst]()
        self.preferred: Sequence[str] = ()
        self.changing = threading.Lock()
        """Held while a decision, a move or an undo changes the groups."""

    def find_copies(self, prefer: Sequence[str]) -> None:
        if self.copies.start(partial(self._library.duplicates, prefer=prefer)):
            self.preferred = prefer

    def find_bursts(self) -> None:
        self.bursts.start(self._library.bursts)

    def judge_again(self, ids: Collection[int]) -> None:
        """Replace the groups of these pictures, and those linked to them, after a decision."""
        run = self.copies.latest
        if run.state != "done":
            return
        links = [(group.ids[0], other) for group in run.groups for other in group.ids]
        linked = set(ids)
        for cluster in clusters(links):
            members = {each for link in cluster for each in link}
            linked |= members if members.intersection(ids) else set()
        known = [entry.id for entry in self._library.lookup(sorted(linked)) if entry]
        anew = self._library.duplicates(among=known, prefer=self.preferred)
        run.note_files(location for group in anew for location in group.locations)
        # Where the old ones were, or else where they belong, so that the page does not jump.
        rest = [group for group in run.groups if linked.isdisjoint(group.ids)]
        old = (at for at, group in enumerate(run.groups) if not linked.isdisjoint(group.ids))
        before = [at for at, group in enumerate(rest, 1) if anew and group.keep < anew[0].keep]
        place = next(old, max(before, default=0))
        run.groups = [*rest[:place], *anew, *rest[place:]]

    def stop(self) -> None:
        self.copies.is_stopping = self.bursts.is_stopping = True
