"""The end of a run: which missing files moved, which were deleted, and which are out of reach.

It works from the catalogue alone, so a resumed run settles as an undisturbed one would.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from cisbop.indexing.availability import Availability
from cisbop.indexing.discovery import Listing
from cisbop.indexing.relocation import Relocation, find_relocation
from cisbop.indexing.report import Report
from cisbop.sources.listing import Exclusions
from cisbop.store import source_records as stored
from cisbop.store.source_records import KnownSource
from cisbop.store.survey import Arrival, Known, Survey


class Reconciliation:
    """`added_after` is the last file id that existed before this run."""

    def __init__(
        self, survey: Survey, listings: Sequence[Listing], report: Report, added_after: int
    ) -> None:
        self.db, self.survey, self.listings = survey.db, survey, listings
        self.report, self.added_after = report, added_after
        self.availability = Availability(
            self.db, {each.known.id: each.unreadable for each in listings}
        )
        self.offline: dict[int, dict[str, str]] = defaultdict(dict)
        self.merged: set[int] = set()
        self.went_to: dict[int, Counter[int]] = defaultdict(Counter)

    def run(self) -> None:
        vanished = self._vanished()
        self._move({file.id for file in vanished})
        for file, sources in vanished.items():
            if file.id not in self.merged:
                self._remove(file, sources)
        for listing in self.listings:
            self._conclude(listing)
        for source, successors in self.went_to.items():
            if not stored.count_pictures(self.db, source) and not self.availability.is_reachable(
                source
            ):
                stored.set_moved(self.db, source, successors.most_common(1)[0][0])
                self.offline.pop(source, None)
        self.report.causes = {
            location: cause for parts in self.offline.values() for location, cause in parts.items()
        }
        self.report.offline = list(self.report.causes)

    def _vanished(self) -> dict[Known, list[int]]:
        """The files that a source no longer lists, but for those that it cannot reach."""
        failed = {each.known.id for each in self.listings if each.failure}
        vanished: dict[Known, list[int]] = defaultdict(list)
        for source, file in self.survey.vanished():
            if source in failed:
                continue
            if shelter := self.availability.shelter(source, file.location):
                self.offline[source][shelter.location] = shelter.reason
            else:
                vanished[file].append(source)
        return vanished

    def _move(self, vanished: set[int]) -> None:
        """Merge each arrival with an entry that has left its place."""
        in_doubt = defaultdict(list)
        for arrival in list(self.survey.arrivals()):
            holders = self.survey.sources_of(arrival.old.id)
            if arrival.old.id in vanished or self.availability.is_gone(
                arrival.old.location, holders
            ):
                self._merge([arrival])
            else:
                for source in holders:
                    in_doubt[source].append(arrival)
        for source, arrivals in in_doubt.items():
            old, pictures = (
                self.availability.sources[source],
                stored.count_pictures(self.db, source),
            )
            relocation = find_relocation(old, pictures, arrivals, self.availability.sources)
            if relocation and not self.availability.is_reachable(source):
                self._relocate(old, relocation)

    def _merge(self, arrivals: Iterable[Arrival]) -> None:
        for new, source, old in arrivals:
            if self.merged.isdisjoint((new.id, old.id)):
                self.merged |= {new.id, old.id}
                for holder in set(self.survey.sources_of(old.id)) - {source}:
                    self.went_to[holder][source] += 1
                self.survey.move(old.id, new.id)
                self.report.moved += 1
                self._uncount(new)

    def _relocate(self, old: KnownSource, relocation: Relocation) -> None:
        self._merge(relocation.arrivals)
        for file in self.survey.files_of(old.id):
            # It was edited on the way. One without a counterpart may yet be on the old drive.
            if (moved_to := relocation.counterpart(file.location)) and self.survey.has(moved_to):
                self._remove(file, [old.id])
        new = self.availability.sources[relocation.arrivals[0].source]
        if relocation.old_root and not new.indexed and old.excludes:
            self._inherit_excludes(new, old.excludes)

    def _inherit_excludes(self, source: KnownSource, excludes: list[str]) -> None:
        """What was kept out under the old name stays out under the new."""
        stored.set_excludes(self.db, source.id, [*dict.fromkeys([*source.excludes, *excludes])])
        exclusions = Exclusions(excludes, source.location)
        for file in self.survey.files_of(source.id):
            path = file.location.removeprefix(source.location).replace(os.sep, "/").lstrip("/")
            if exclusions.cover(path):
                self.survey.leave(source.id, file.id)
                if not self.survey.sources_of(file.id):
                    self.survey.remove(file.id)
                    self._uncount(file)

    def _uncount(self, file: Known) -> None:
        """Take back the count that reading gave to an entry that does not stay."""
        if file.row is not None and file.id > self.added_after:
            self.report.added -= 1
        elif file.row is not None:
            self.report.unchanged -= 1

    def _remove(self, file: Known, sources: list[int]) -> None:
        for source in sources:
            self.survey.leave(source, file.id)
        holders = self.survey.sources_of(file.id)
        if not holders or self.availability.is_gone(file.location, holders):
            self.survey.remove(file.id)
            self.report.removed += file.row is not None

    def _conclude(self, listing: Listing) -> None:
        source, offline = listing.known, self.offline[listing.known.id]
        if listing.failure:
            offline[source.location] = listing.failure
        else:
            # A dangling link is offline only if it had led to pictures, as `_vanished` finds.
            offline |= {
                each.location: each.reason for each in listing.unreadable if not each.dangling
            }
            unmounted = [mount for mount in source.mounts if mount in offline]
            stored.set_indexed(self.db, source.id, sorted({*listing.mounts, *unmounted}))
        stored.set_offline(self.db, source.id, offline)
        never_reached = not (source.indexed or source.successor or listing.listed)
        if listing.failure and never_reached and not stored.count_pictures(self.db, source.id):
            stored.remove_source(self.db, source.id)
