"""What a library, and a run of `index`, tell their caller."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from cisbop.store import absences, migrations, records, source_records
from cisbop.store.store import Store


@dataclass(frozen=True)
class Skipped:
    """A picture file that is not in the results, or not in its present state."""

    location: str
    reason: str


@dataclass(frozen=True)
class SourceStatus:
    """A source as the last run found it. `offline` gives the reason for each part not reached."""

    location: str
    pictures: int
    indexed: str | None
    offline: dict[str, str]
    excludes: list[str]
    formerly: list[str]
    """Where its pictures came from. Those places are indexed again if they return."""


@dataclass(frozen=True)
class CueStatus:
    """A stored cue, and the number of pictures that wait for it."""

    version: str
    missing: int


@dataclass(frozen=True)
class Status:
    """What a library holds."""

    library: str
    format: int
    display: str
    pictures: int
    sources: list[SourceStatus]
    cues: dict[str, CueStatus]
    skipped: list[Skipped]
    indexing: bool
    items: int = 0
    """How many of the pictures were put under keys."""
    unread: int = 0
    """The pictures that have not been read since a migration, and so lack their details."""


def read_status(store: Store) -> Status:
    with store.reading() as view:
        db = view.db
        counts = view.files_per_row()
        offline, absent = source_records.offline_parts(db), absences.absent_drives(db)
        known, formerly = source_records.known_sources(db).values(), defaultdict(list)
        for source in known:
            formerly[source.successor].append(source.location)
        skipped = db.execute(
            "SELECT location, skipped FROM files WHERE skipped NOT NULL ORDER BY location"
        )
        return Status(
            library=str(store.folder),
            format=migrations.FORMAT,
            display=view.snapshot.display.name,
            pictures=int(counts.sum()),
            sources=[
                SourceStatus(
                    source.location,
                    source_records.count_pictures(db, source.id),
                    source.indexed,
                    absences.reasons(absent.get(source.id, {})) | offline.get(source.id, {}),
                    source.excludes,
                    formerly[source.id],
                )
                for source in known
                if not source.successor
            ],
            cues={
                name: CueStatus(cue.version, int(counts[view.gaps(name)].sum()))
                for name, cue in sorted(view.snapshot.cues.items())
            },
            skipped=[Skipped(os.fsdecode(location), reason) for location, reason in skipped],
            indexing=store.is_being_written(),
            items=records.count_items(db),
            unread=records.count_unread(db),
        )


@dataclass
class Report:
    """Counts of pictures, and what went wrong.

    `offline` lists the sources and folders that could not be reached, whose entries were kept.
    `causes` says why, for each of them. `placeholders` counts the cloud files that were left
    unread, because they are not on this machine. `notes` tells of cues that were left unfinished.
    """

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    placeholders: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    offline: list[str] = field(default_factory=list)
    causes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
