"""The end of a run: which missing files moved, which were deleted, and which are out of reach.

It works from the catalogue alone, so a resumed run settles as an undisturbed one would.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from cisbop.indexing.listing import Listing, has_files, is_inside, separator
from cisbop.indexing.report import Report
from cisbop.pictures.sources import is_local, open_source
from cisbop.store import sources as stored
from cisbop.store.sources import KnownSource
from cisbop.store.survey import Arrival, Known, Survey
from cisbop.store.writer import Writer


class Settlement:
    """`added_after` is the last file id that existed before this run."""

    def __init__(self, writer: Writer, survey: Survey, report: Report, added_after: int) -> None:
        self.db, self.survey, self.report, self.added_after = writer.db, survey, report, added_after
        self.sources = {source.id: source for source in stored.known_sources(self.db).values()}
        self.is_reachable = cache(
            lambda source: has_files(open_source(self.sources[source].location))
        )
        self.offline: dict[int, dict[str, str]] = defaultdict(dict)

    def settle(self, listings: Sequence[Listing]) -> None:
        vanished = self._vanished(listings)
        drained = self._move({file.id for file in vanished})
        for file, sources in vanished.items():
            if file.id not in drained:
                self._remove(file, sources)
        for listing in listings:
            self._conclude(listing)
        for source in {source for sources in drained.values() for source in sources}:
            if not stored.count_pictures(self.db, source) and not self.is_reachable(source):
                stored.set_moved(self.db, source)
                self.offline.pop(source, None)
        self.report.causes = {
            location: cause for parts in self.offline.values() for location, cause in parts.items()
        }
        self.report.offline = list(self.report.causes)

    def _vanished(self, listings: Sequence[Listing]) -> dict[Known, list[int]]:
        """The files that a source no longer lists, but for those in a part that it cannot read."""
        unreadable = {listing.known.id: listing.unreadable for listing in listings}
        vanished: dict[Known, list[int]] = defaultdict(list)
        for source, file in self.survey.vanished():
            shelters = [
                part
                for part in unreadable[source]
                if is_inside(file.location, part.location)
                or (file.location == part.location and not part.dangling)
            ]
            if shelters:
                # A dangling link counts as offline only here, where it had led to pictures.
                self.offline[source][shelters[0].location] = shelters[0].reason
            else:
                vanished[file].append(source)
        return vanished

    def _move(self, vanished: set[int]) -> dict[int, list[int]]:
        """Merge each arrival with an entry that left. Returns the sources that each one left."""
        moves, from_offline = [], defaultdict(list)
        for arrival in self.survey.arrivals():
            if arrival.old.id in vanished or self._is_gone(arrival.old):
                moves.append(arrival)
            else:
                for source in self.survey.sources_of(arrival.old.id):
                    if _keeps_its_path(arrival, self.sources[source], self.sources[arrival.source]):
                        from_offline[source].append(arrival)
        for source, arrivals in from_offline.items():
            # A few copies from a drive that is now unplugged do not make it a renamed drive.
            found = len({arrival.old.id for arrival in arrivals})
            if 2 * found > stored.count_pictures(self.db, source) and not self.is_reachable(source):
                moves += arrivals
        return self._merge(moves)

    def _merge(self, moves: Iterable[Arrival]) -> dict[int, list[int]]:
        left: dict[int, list[int]] = {}
        merged: set[int] = set()
        for new, _, old in moves:
            if merged.isdisjoint((new.id, old.id)):
                merged |= {new.id, old.id}
                left[old.id] = self.survey.sources_of(old.id)
                self.survey.move(old.id, new.id)
                self.report.moved += 1
                if new.id > self.added_after:
                    self.report.added -= 1
                else:
                    self.report.unchanged -= 1
        return left

    def _remove(self, file: Known, sources: list[int]) -> None:
        for source in sources:
            self.survey.leave(source, file.id)
        if not self.survey.sources_of(file.id) or self._is_gone(file):
            self.survey.remove(file.id)
            self.report.removed += file.row is not None

    def _is_gone(self, file: Known) -> bool:
        """Whether a file that other sources hold is certainly not there any more."""
        if not is_local(file.location):
            return False
        try:
            os.lstat(file.location)
        except FileNotFoundError:
            return all(
                is_inside(file.location, self.sources[source].location)
                and self.is_reachable(source)
                for source in self.survey.sources_of(file.id)
            )
        except OSError:
            pass
        return False

    def _conclude(self, listing: Listing) -> None:
        source, offline = listing.known, self.offline[listing.known.id]
        if listing.failure:
            offline[source.location] = listing.failure
        else:
            offline |= {
                part.location: part.reason for part in listing.unreadable if not part.dangling
            }
            stored.set_indexed(self.db, source.id)
        stored.set_offline(self.db, source.id, offline)
        never_reached = not (source.indexed or source.moved)
        if listing.failure and never_reached and not stored.count_pictures(self.db, source.id):
            stored.remove_source(self.db, source.id)


def _keeps_its_path(arrival: Arrival, old: KnownSource, new: KnownSource) -> bool:
    """Whether a picture lies where it would if its old source had been renamed or moved whole.

    In a source that was there before, the old folder's own name must have come along.
    """
    if old.id == new.id or is_local(old.location) != is_local(new.location):
        return False
    slash = separator(old.location)
    root = old.location.rstrip(slash)
    if new.indexed or arrival.old.location == root:
        root = root.rpartition(slash)[0]
    return is_inside(arrival.old.location, root) and arrival.new.location.endswith(
        arrival.old.location.removeprefix(root)
    )
