"""The first stage of a run: reading new and changed files, for the cues that need no model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from cisbop.cues.cue import Cue
from cisbop.indexing.dispatch import Tagged, dispatch
from cisbop.indexing.report import Report
from cisbop.sources import Source
from cisbop.store import catalogue, file_records, outdated
from cisbop.store.survey import Pending, ScanDiff
from cisbop.workers.extraction import Finding, Task
from cisbop.workers.pool import OnProgress, Workers


def read_new_files(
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
    # Only a content of the same size can be the same, so a task carries few hashes.
    known = lru_cache(64)(partial(scan.complete_hashes, cues=names, rows=writer.rows))

    def task(file: Pending) -> Task:
        address = sources[file.sources[0]].address
        sidecars = tuple(map(address, file.sidecars))
        return Task(address(file.location), known(file.size), file.size, sidecars)

    def enter(findings: Tagged[Pending]) -> None:
        described = [(each.content, each.vectors) for _, each in findings if each.content]
        renewed = outdated.renew_outdated(writer, described)
        for file, finding in findings:
            _enter_file(scan, file, finding, report, is_renewed=finding.hash in renewed)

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
        has_changed |= file_records.set_details(writer.db, entry, finding.details)
    if row is None:
        report.removed += file.row is not None
    elif row == file.row and not has_changed:
        report.unchanged += not finding.skipped
    else:
        scan.set_reported(row)
        report.added += file.row is None
        report.updated += file.row is not None
