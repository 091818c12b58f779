"""The search for a library's copies, which takes minutes and so runs beside the requests."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cisbop.errors import CisbopError, ServerError
from cisbop.library import Library

if TYPE_CHECKING:
    from cisbop.duplicates import Copies

Stamp = tuple[int, ...] | None


@dataclass
class Findings:
    """One search, and how each file that it lists stood when it ended."""

    state: Literal["unasked", "running", "done", "failed"] = "unasked"
    progress: float = 0.0
    finished: str | None = None
    error: str | None = None
    groups: "list[Copies]" = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    _stood: "dict[Copies, bool]" = field(default_factory=dict)

    @property
    def counts(self) -> dict[str, int]:
        """The groups of each kind, but for those that no longer stood when last looked at."""
        return Counter(group.kind for group in self.groups if self._stood.get(group, True))

    def standing(self, group: "Copies") -> list[int]:
        """The ids of a group's files that are still untouched; none unless `keep` and a copy are.

        People delete by this list, and may come back to it after they have.
        """
        untouched = {
            location: entry_id
            for location, entry_id in zip(group.locations, group.ids, strict=True)
            if (stamp := _stamp(location)) and stamp == self.stamps[location]
        }
        self._stood[group] = stands = group.keep in untouched and len(untouched) > 1
        return list(untouched.values()) if stands else []


class DuplicateSearch:
    """At most one search at a time. `findings` is the latest."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._stopping = False
        self.findings = Findings()

    def start(self) -> None:
        if self.findings.state != "running":
            self.findings = Findings("running")
            threading.Thread(target=self._run, name="cisbop-copies", daemon=True).start()

    def stop(self) -> None:
        self._stopping = True

    def _run(self) -> None:
        outcome = Findings("failed", error="the search for copies broke off: see the server's log")
        try:
            groups = self._library.duplicates(on_progress=self._advance)
            stamps = {place: _stamp(place) for group in groups for place in group.locations}
            now = datetime.now(UTC).isoformat(timespec="seconds")
            outcome = Findings("done", 1.0, now, None, groups, stamps)
        except CisbopError as error:
            outcome.error = str(error)
        finally:
            self.findings = outcome

    def _advance(self, done: int, total: int) -> None:
        if self._stopping:
            raise ServerError("the server is stopping")
        self.findings.progress = done / max(total, 1)


def _stamp(location: str) -> Stamp:
    try:
        found = Path(location).lstat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
