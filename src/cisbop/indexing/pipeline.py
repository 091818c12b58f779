"""One run of indexing, from listing the sources to tidying up."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from cisbop.errors import LibraryError
from cisbop.indexing.backfill import backfill
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.cue_selection import adopt_cues
from cisbop.indexing.discovery import list_sources, named_sources, recheck_sources
from cisbop.indexing.drives import Listing
from cisbop.indexing.feeds import FeedSync
from cisbop.indexing.maintenance import finish_run
from cisbop.indexing.new_files import read_new_files
from cisbop.indexing.reconcile import Reconciliation
from cisbop.indexing.report import Report
from cisbop.query.cue_tree import Cues
from cisbop.search.terms import resolve
from cisbop.sources import Source
from cisbop.store import damage
from cisbop.store.source_records import last_file_id
from cisbop.store.store import Store
from cisbop.store.summary import Skipped
from cisbop.store.survey import ScanDiff
from cisbop.workers.pool import OnProgress, Workers


def index(
    store: Store,
    given: Iterable[str | os.PathLike[str]],
    *,
    cues: Cues,
    exclude: Sequence[str],
    workers: Workers,
    on_progress: OnProgress,
    reread: bool = False,
    on_backfill: Callable[[list[str]], None] = lambda cues: None,
) -> Report:
    """Bring `store` up to date with the `given` sources, or with all that it knows."""
    with closing(workers):
        named = named_sources(given)
        asked = [term.cue for term in resolve(cues)] if cues else []
        if not named and not store.exists:
            raise LibraryError(f"{store.folder} has no sources yet: name a folder of pictures")
        with store.writing() as writer:
            damage.check_vectors(writer, thorough=reread)
            damage.check_bounds(writer)
            wanted = adopt_cues(writer, asked, workers)
            scan, added_after = ScanDiff(writer), last_file_id(writer.db)
            listings = list_sources(writer, scan, named, exclude)
            report = read_new_files(
                scan,
                sources=_reached(listings),
                cues=[cue for cue in wanted if not cue.model],
                reread=reread,
                workers=workers,
                on_progress=on_progress,
            )
            recheck_sources(scan, listings)
            Reconciliation(scan, listings, report, added_after).run()
            report.skipped = [Skipped(*skipped) for skipped in scan.skipped()]
            feeds = FeedSync(
                writer, report, reread=reread, workers=workers, on_progress=on_progress
            )
            feeds.run(named)
            refresh_bounds(writer)
            backfill(
                scan,
                report,
                sources=_reached(listings),
                cues=wanted,
                workers=workers,
                on_progress=on_progress,
                on_backfill=on_backfill,
            )
            finish_run(writer)
    return report


def _reached(listings: Iterable[Listing]) -> dict[int, Source]:
    return {each.known.id: each.source for each in listings if not each.failure}
