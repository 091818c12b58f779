"""One run of indexing, from listing the sources to tidying up."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from PIL import Image

from cisbop import sources
from cisbop.cues.cue import Cue
from cisbop.cues.registry import MODEL_FREE, default_cues, find_cue, is_known
from cisbop.descriptors import describe_image
from cisbop.errors import LibraryError
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.discovery import confirm_reach, list_sources
from cisbop.indexing.dispatch import read_pending
from cisbop.indexing.reconcile import Reconciliation
from cisbop.indexing.report import OnProgress, Report
from cisbop.indexing.workers import InProcess, Processes, Workers
from cisbop.query.cue_tree import Cues
from cisbop.search.terms import resolve
from cisbop.search.threads import cores
from cisbop.store import upkeep
from cisbop.store.source_records import last_file_id
from cisbop.store.store import Store
from cisbop.store.summary import Skipped
from cisbop.store.survey import Survey
from cisbop.store.writer import Writer


def index(
    store: Store,
    given: Iterable[str | os.PathLike[str]],
    *,
    cues: Cues,
    exclude: Sequence[str],
    workers: Workers,
    on_progress: OnProgress,
) -> Report:
    """Bring `store` up to date with the `given` sources, or with all that it knows."""
    with closing(workers):
        named = list(_sources(given))
        asked = [term.cue for term in resolve(cues)] if cues else []
        if not named and not store.exists:
            raise LibraryError(f"{store.folder} has no sources yet: name a folder of pictures")
        with store.writing() as writer:
            upkeep.mark_missing_vectors(writer)
            wanted = _adopt_cues(writer, asked)
            survey, added_after = Survey(writer.db), last_file_id(writer.db)
            listings = list_sources(writer, survey, named, exclude)
            reached = {each.known.id: each.source for each in listings if not each.failure}
            total, unchanged = survey.compare(reached, [cue.name for cue in wanted])
            report = Report(unchanged=unchanged)
            writer.commit()
            read_pending(
                writer,
                survey,
                total,
                sources=reached,
                cues=wanted,
                workers=workers,
                report=report,
                on_progress=on_progress,
            )
            confirm_reach(survey, listings)
            Reconciliation(survey, listings, report, added_after).run()
            report.skipped = [Skipped(*skipped) for skipped in survey.skipped()]
            refresh_bounds(writer)
            writer.sweep()
    return report


def choose_workers(count: int | None, scheduler: str | None) -> Workers:
    """A Dask cluster, `count` local processes (by default one a core), or with 0 none."""
    if scheduler:
        from cisbop.indexing.cluster import Cluster

        return Cluster(scheduler)
    if count is not None and count < 0:
        raise LibraryError(f"the number of workers is 0 or more, not {count}")
    return InProcess() if count == 0 else Processes(count or cores())


def _sources(given: Iterable[str | os.PathLike[str]]) -> Iterator[sources.Source]:
    for location in given:
        if not os.fspath(location):
            raise LibraryError("a source's name is empty: name a folder, a file or a URL")
        if not sources.is_list(location):
            yield sources.open_source(location)
        elif lines := sources.read_list(sources.read(sources.locate(location)) or b""):
            yield from map(sources.open_source, lines)
        else:
            raise LibraryError(f"{location} lists no locations: write one a line")


def _adopt_cues(writer: Writer, asked: Sequence[Cue]) -> list[Cue]:
    """The cues to compute, each with a place in the library.

    A stored cue that this process does not know keeps its vectors, and gets gaps for new pictures.
    """
    kept = map(find_cue, filter(is_known, writer.cues))
    wanted = {cue.name: cue for cue in [*default_cues(), *kept, *asked]}
    for cue in wanted.values():
        held = writer.holds(cue)
        if cue.model and not held and cue.name not in {each.name for each in asked}:
            raise LibraryError(
                f"the vectors of {cue.name} in {writer.folder} come from another model: "
                f"choose that model again, or replace them with `cisbop index --cues {cue.name}`"
            )
        if not held and cue.name not in MODEL_FREE:
            # A cue that cannot run at all must fail here, before it is taken on for good.
            describe_image(Image.radial_gradient("L").convert("RGB"), [cue], writer.display)
        if not held:
            writer.begin_cue(cue.name, str(cue.version), cue.length, cue.dtype)
    return list(wanted.values())
