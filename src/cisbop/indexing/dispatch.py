"""The middle of a run: handing files to workers, and entering what they find."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.extraction import Finding, Recipe, Task, add_vectors, examine
from cisbop.indexing.report import OnProgress, Report
from cisbop.indexing.workers import Workers, map_batches
from cisbop.sources import Source
from cisbop.store import catalogue
from cisbop.store.survey import Pending, Survey
from cisbop.store.writer import Writer

_BATCH_FILES = 32
_BATCH_BYTES = 32_000_000
_COMMIT_SECONDS = 1.0
_BOUNDS_EVERY_ROWS = 8192


def read_pending(
    writer: Writer,
    survey: Survey,
    total: int,
    *,
    sources: Mapping[int, Source],
    cues: Sequence[Cue],
    workers: Workers,
    report: Report,
    on_progress: OnProgress,
) -> None:
    """Read the survey's `total` pending files, committing every second."""
    # Only a content of the same size can be the same, so a task carries few hashes.
    known = lru_cache(64)(
        partial(survey.complete_hashes, cues=[cue.name for cue in cues], rows=writer.rows)
    )
    sent: deque[list[Pending]] = deque()

    def tasks() -> Iterator[list[Task]]:
        for batch in _batches(survey.pending(), batch_size(total, workers)):
            sent.append(batch)
            yield [
                Task(sources[file.sources[0]].address(file.location), known(file.size))
                for file in batch
            ]

    done, committed_at, bounded_rows = 0, time.monotonic(), writer.rows
    on_progress(done, total)
    for findings in examined(tasks(), cues, writer.display, workers):
        for file, finding in zip(sent.popleft(), findings, strict=True):
            _enter(writer, survey, file, finding, report)
        if writer.rows - bounded_rows >= _BOUNDS_EVERY_ROWS:
            refresh_bounds(writer)
            bounded_rows = writer.rows
        elif time.monotonic() - committed_at >= _COMMIT_SECONDS:
            writer.commit()
            committed_at = time.monotonic()
        done += len(findings)
        on_progress(done, total)


def batch_size(files: int, workers: Workers) -> int:
    """Small enough that a few files still reach every worker."""
    return max(1, min(_BATCH_FILES, files // (2 * workers.count)))


def examined(
    batches: Iterable[list[Task]], cues: Sequence[Cue], display: Display, workers: Workers
) -> Iterator[list[Finding]]:
    """Each batch's findings, in order. A model that the workers may not hold runs here."""
    here = [cue for cue in cues if cue.model and not workers.hold_models]
    recipe = Recipe.of([cue for cue in cues if cue not in here], here, display)
    crashed = partial(Finding, skipped="it crashed the process that read it", retry=True)
    for findings in map_batches(workers, partial(examine, recipe=recipe), batches, crashed):
        add_vectors(findings, here, display)
        yield findings


def _batches(files: Iterator[Pending], most: int) -> Iterator[list[Pending]]:
    batch: list[Pending] = []
    size = 0
    for file in files:
        batch.append(file)
        size += file.size
        if len(batch) == most or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _enter(writer: Writer, survey: Survey, file: Pending, finding: Finding, report: Report) -> None:
    # A file that cannot be read just now keeps what is known of it.
    row, filled_in = file.row if finding.retry else None, False
    if finding.hash:
        row = catalogue.row_of(writer.db, finding.hash)
    if finding.content and row is None:
        row = writer.append(finding.content, finding.vectors)
    elif finding.content and row is not None:
        filled_in = writer.fill_gaps(row, finding.vectors)
    survey.record(file, row, finding.skipped, retry=finding.retry)
    if row is None:
        report.removed += file.row is not None
    elif file.row is None:
        report.added += 1
    elif row != file.row or filled_in:
        report.updated += 1
    elif not finding.skipped:
        report.unchanged += 1
