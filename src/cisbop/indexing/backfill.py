"""The last stage of a run: filling the gaps in vectors, above all those of the models.

The gaps are on record, so a run that was stopped goes on where it left off.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from cisbop.cues.cue import Cue
from cisbop.errors import MissingExtraError
from cisbop.indexing.cue_selection import begin_cue, held_cues, try_cue
from cisbop.indexing.dispatch import Tagged, dispatch
from cisbop.indexing.report import Report
from cisbop.sources import Source
from cisbop.store import backlog, jpeg_files
from cisbop.store.backlog import Incomplete
from cisbop.store.summary import Skipped
from cisbop.store.survey import ScanDiff
from cisbop.text import counted
from cisbop.workers.extraction import Task
from cisbop.workers.pool import OnProgress, Workers


def backfill(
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
        groups = backlog.find_incomplete(writer.db, usable, sources)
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
        if away := backlog.count_unreadable(writer.db, cue.name, sources):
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
    for content in backlog.incomplete_contents(scan.db, group):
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
