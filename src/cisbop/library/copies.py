"""The methods that deal with copies of one picture, and with bursts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cisbop.errors import QueryError, SourceError
from cisbop.library.base import LibraryBase, Location
from cisbop.library.browsing import entry_of
from cisbop.query import Filter, Identity
from cisbop.query.conditions import Folders
from cisbop.sources import is_local, locate
from cisbop.sources.locations import is_inside
from cisbop.sources.packages import package_of
from cisbop.store import decisions, source_records
from cisbop.store.entries import Entry
from cisbop.store.summary import read_status

if TYPE_CHECKING:
    from cisbop.duplicates.bursts import Burst
    from cisbop.duplicates.detection import G, Method
    from cisbop.duplicates.groups import Copies
    from cisbop.duplicates.moving import MoveReport

OnProgress = Callable[[int, int], None]
OnProblem = Callable[[str, str], None]
Pictures = Iterable[Location | Identity]


class CopyFinding(LibraryBase):
    """A part of `Library`."""

    def duplicates(
        self,
        under: Folders = None,
        on_progress: OnProgress | None = None,
        *,
        prefer: Folders = None,
        among: Pictures | None = None,
        on_problem: OnProblem | None = None,
    ) -> list[Copies]:
        """Groups of files that hold one picture, and which of them are spare or suggested.

        Files in the folders `prefer` are kept, and their copies on other drives count as spare.
        `among` limits the search to some pictures. `on_problem` hears the location of each
        suspected copy that has gone, changed or cannot be read, and the reason.
        """
        from cisbop.duplicates.detection import COPIES

        groups = self._groups(COPIES, under, among, prefer, on_progress, on_problem)
        return sorted(groups, key=lambda group: group.keep)

    def bursts(
        self,
        under: Folders = None,
        on_progress: OnProgress | None = None,
        *,
        on_problem: OnProblem | None = None,
    ) -> list[Burst]:
        """Groups of frames that were taken within seconds and look alike, each sharpest first."""
        from cisbop.duplicates.detection import BURSTS

        bursts = self._groups(BURSTS, under, None, None, on_progress, on_problem)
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
        from cisbop.duplicates import journal, moving
        from cisbop.duplicates.local_files import Digests

        target = moving.Destination(self.check_move_folder(folder), local_sources(self))
        journal.mark_folder(target.folder)  # It can be restored even if nothing is spare.
        removals, decided = moving.advised(groups, suggested), decisions.read_decisions(self.folder)
        plan = moving.plan_move(removals, lambda _: target, decided, Digests())
        return moving.carry_out(plan, on_progress or _ignore)

    def check_move_folder(self, folder: Location) -> Path:
        """Where `folder` is, provided that leaving it out of the index would hide no pictures."""
        location = _local_folder(folder)
        with self.store.reading() as view:
            holds_pictures = view.holds_folder(location)
        remedy = "name a new or empty folder to move spare files to"
        ours = [*local_sources(self), str(self.folder)]
        if holds_pictures or any(each == location or is_inside(each, location) for each in ours):
            raise SourceError(f"{location} holds indexed pictures or the library: {remedy}")
        if is_inside(location, str(self.folder)) or package_of(str(Path(location, "_"))):
            raise SourceError(f"{location} is inside a library: {remedy}")
        if Path(location).is_file():
            raise SourceError(f"{location} is a file: {remedy}")
        return Path(location)

    @staticmethod
    def restore(
        folder: Location, batch: int | None = None, on_progress: OnProgress | None = None
    ) -> MoveReport:
        """Put back all that was moved to `folder`, or one `batch`. It needs no library."""
        from cisbop.duplicates.restoring import restore

        return restore(Path(_local_folder(folder)), batch, on_progress or _ignore)

    @staticmethod
    def moved_files(folder: Location) -> MoveReport:
        """What `restore` would put back from `folder`."""
        from cisbop.duplicates.restoring import moved_files

        return moved_files(Path(_local_folder(folder)))

    def _entries(self, pictures: Pictures) -> list[Entry]:
        with self.store.reading() as view:
            return [entry_of(view, picture) for picture in pictures]

    def _groups(
        self,
        method: Method[G],
        under: Folders,
        among: Pictures | None,
        prefer: Folders,
        on_progress: OnProgress | None,
        on_problem: OnProblem | None,
    ) -> list[G]:
        from cisbop.duplicates.advice import Preferences
        from cisbop.duplicates.detection import Search, by_content, read_fingerprints

        with self.store.reading() as view:
            preferred = view.located(Filter.of(prefer)).folders
            entries = view.entries(view.located(Filter.of(under)))
            files = by_content(entries if among is None else self._entries(among))
            fingerprints = read_fingerprints(view, files)
        preferences = Preferences(decisions.read_decisions(self.folder), preferred)
        found = Search(method).run(files, fingerprints, preferences, on_progress or _ignore)
        for location, reason in sorted(found.problems.items()):
            (on_problem or _ignore)(location, reason)
        return found.groups


def local_sources(library: LibraryBase) -> list[str]:
    sources = read_status(library.store).sources
    return [each.location for each in sources if is_local(each.location)]


def local_drives(library: LibraryBase) -> set[Path]:
    """The folders at which a source begins, or goes on to another drive."""
    with library.store.reading() as view:
        sources = source_records.known_sources(view.db).values()
    tops = {Path(at) for each in sources for at in (each.location, *each.drives) if is_local(at)}
    return {top if top.is_dir() else top.parent for top in tops}


def _local_folder(folder: Location) -> str:
    if not is_local(location := locate(folder)):
        raise SourceError(
            f"{location} is no folder on this machine, so files cannot be moved there"
        )
    return location


def _ignore(*_: object) -> None:
    pass
