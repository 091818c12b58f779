"""One run of indexing: list the sources, read what is new, and fill the gaps in vectors."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import lru_cache, partial

from cisbop.cues.cue import Cue
from cisbop.decoding.resizing import SMALL_PREVIEW_SIDE
from cisbop.errors import LibraryError, MissingExtraError
from cisbop.indexing.cue_selection import adopt_cues, begin_cue, held_cues, try_cue
from cisbop.indexing.discovery import list_sources, named_sources, recheck_sources
from cisbop.indexing.dispatch import Tagged, dispatch
from cisbop.indexing.drives import Listing
from cisbop.indexing.feeds import FeedSync
from cisbop.indexing.maintenance import finish_run, refresh_bounds
from cisbop.indexing.reconcile import Reconciliation
from cisbop.query.cue_tree import Cues
from cisbop.search.terms import cues_read, resolve
from cisbop.sources import Source
from cisbop.sources.locations import is_local
from cisbop.store import catalogue, integrity, jpeg_files, records, scans
from cisbop.store.scans import Incomplete, Pending, ScanDiff
from cisbop.store.source_records import last_file_id
from cisbop.store.store import Store
from cisbop.store.summary import Report, Skipped
from cisbop.store.writer import renew_outdated
from cisbop.text import counted
from cisbop.workers.extraction import Finding, Task
from cisbop.workers.pool import OnProgress, Workers


def index(
    store: Store,
    given: Iterable[str | os.PathLike[str]],
    *,
    cues: Cues,
    exclude: Sequence[str],
    workers: Workers,
    on_progress: OnProgress,
    reread: bool,
    on_backfill: Callable[[list[str]], None],
) -> Report:
    """Bring `store` up to date with the `given` sources, or with all that it knows."""
    with closing(workers):
        named = named_sources(given)
        asked = cues_read(resolve(cues)) if cues else []
        if not (named or asked or store.exists):
            raise LibraryError(f"{store.folder} has no sources yet: name a folder of pictures")
        with store.writing() as writer:
            integrity.check_vectors(writer, thorough=reread)
            integrity.check_bounds(writer)
            wanted = adopt_cues(writer, asked, workers)
            scan, added_after = ScanDiff(writer), last_file_id(writer.db)
            listings = list_sources(writer, scan, named, exclude)
            report = _read_new_files(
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
            _backfill(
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


def _read_new_files(
    scan: ScanDiff,
    *,
    sources: Mapping[int, Source],
    cues: Sequence[Cue],
    reread: bool,
    workers: Workers,
    on_progress: OnProgress,
) -> Report:
    """Compare the listings of `sources` with the catalogue, and read what differs."""
    writer, names = scan.writer, [cue.name for cue in cues]
    total, unchanged = scan.compare(sources, names, reread=reread)
    report = Report(unchanged=unchanged)
    rows, preview_of = (
        writer.rows,
        partial(jpeg_files.preview_path, writer.folder, long_side=SMALL_PREVIEW_SIDE),
    )

    @lru_cache(64)
    def known(size: int, wants_preview: bool) -> bytes:
        """Only a content of the same size can be the same, so a task carries few hashes."""
        hashes = scan.complete_hashes(size, names, rows)
        return b"".join(each for each in hashes if not wants_preview or preview_of(each).exists())

    def task(file: Pending) -> Task:
        address, is_on_drive = sources[file.sources[0]].address, is_local(file.location)
        sidecars = tuple(map(address, file.sidecars))
        hashes = known(file.size, is_on_drive)
        return Task(address(file.location), hashes, file.size, sidecars, wants_preview=is_on_drive)

    def enter(findings: Tagged[Pending]) -> None:
        described = [(each.content, each.vectors) for _, each in findings if each.content]
        renewed = renew_outdated(writer, described)
        for file, finding in findings:
            _enter_file(scan, file, finding, report, is_renewed=finding.hash in renewed)
            if finding.hash and finding.preview:
                jpeg_files.write_preview(preview_of(finding.hash), finding.preview)

    dispatch(
        writer,
        ((file, task(file)) for file in scan.pending()),
        total,
        cues=cues,
        workers=workers,
        enter=enter,
        on_done=lambda done: on_progress(done, total),
    )
    return report


def _enter_file(
    scan: ScanDiff, file: Pending, finding: Finding, report: Report, *, is_renewed: bool
) -> None:
    writer, has_changed = scan.writer, is_renewed
    # A file that cannot be read just now keeps what is known of it.
    row = file.row if finding.retry else None
    if finding.hash:
        row = catalogue.row_of(writer.db, finding.hash)
    if finding.content and row is None:
        row = writer.append(finding.content, finding.vectors)
    elif finding.content and row is not None:
        has_changed |= writer.fill_gaps(row, finding.vectors)
    entry = scan.record(file, row, finding.skipped, retry=finding.retry)
    if not finding.retry:
        has_changed |= records.set_details(writer.db, entry, finding.details)
    if row is None:
        report.removed += file.row is not None
    elif row == file.row and not has_changed:
        report.unchanged += not finding.skipped
    else:
        scan.set_reported(row)
        report.added += file.row is None
        report.updated += file.row is not None


# The last stage of a run: filling the gaps in vectors, above all those of the models. The gaps are
# on record, so a run that was stopped goes on where it left off.


def _backfill(
    scan: ScanDiff,
    report: Report,
    *,
    sources: Mapping[int, Source],
    cues: Sequence[Cue],
    workers: Workers,
    on_progress: OnProgress,
    on_backfill: Callable[[list[str]], None],
) -> None:
    """Compute what the pictures of `sources`, and the items, still lack of `cues`."""
    writer = scan.writer
    _replace_models(scan, report, sources, cues)
    usable = {cue.name: cue for cue in held_cues(writer.cues.values())}
    with writer.idle():
        groups = scans.find_incomplete(writer.db, usable, sources)
    for name in sorted({name for group in groups for name in group}):
        try:
            try_cue(writer, usable[name], workers)
        except MissingExtraError as error:
            del usable[name]
            waiting = counted(sum(n for group, n in groups.items() if name in group), "picture")
            report.notes.append(f"the cue {name} is not computed for {waiting}: {error}")
    groups = {group: count for group, count in groups.items() if usable.keys() & set(group)}
    if groups:
        with writer.idle():
            on_backfill(sorted(usable.keys() & {name for group in groups for name in group}))
    before, total = 0, sum(groups.values())
    for group, count in groups.items():
        dispatch(
            writer,
            _jobs(scan, group, sources),
            count,
            cues=[usable[name] for name in group if name in usable],
            workers=workers,
            enter=partial(_enter_vectors, scan, report),
            on_done=lambda done, before=before: on_progress(before + done, total),  # type: ignore[misc]
        )
        before += count


def _replace_models(
    scan: ScanDiff, report: Report, sources: Mapping[int, Source], cues: Sequence[Cue]
) -> None:
    """Vectors of two versions cannot be compared, so all are replaced or none."""
    writer = scan.writer
    for cue in [cue for cue in cues if not writer.holds(cue)]:
        if away := scans.count_unreadable(writer.db, cue.name, sources):
            report.notes.append(
                f"{cue.name} keeps its earlier version, as this run could not read "
                f"{counted(away, 'picture')}: run `cisbop index --cues {cue.name}` with every "
                f"source connected, or first drop the old vectors with "
                f"`cisbop forget --cue {cue.name}`"
            )
        else:
            begin_cue(writer, cue)


def _jobs(
    scan: ScanDiff, group: tuple[str, ...], sources: Mapping[int, Source]
) -> Iterator[tuple[Incomplete, Task]]:
    for content in scans.incomplete_contents(scan.db, group):
        if content.source is None:
            address = str(jpeg_files.copy_path(scan.writer.folder, content.hash))
        else:
            address = sources[content.source].address(content.location)
        yield content, Task(address, size=content.size)


def _enter_vectors(scan: ScanDiff, report: Report, findings: Tagged[Incomplete]) -> None:
    for content, finding in findings:
        is_same = content.source is None or finding.hash == content.hash
        if not (finding.content and is_same):
            reason = finding.skipped or "it changed while the run was under way"
            report.skipped.append(Skipped(content.location, reason))
            continue
        scan.writer.fill_gaps(content.row, finding.vectors)
        if scan.set_reported(content.row):
            report.updated += content.listed or 1
            report.unchanged -= content.listed
