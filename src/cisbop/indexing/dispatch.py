"""Handing files to workers, and committing what they find."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.extraction import HUNG, Finding, Recipe, Task, add_vectors, examine
from cisbop.indexing.workers import Workers, map_batches
from cisbop.search.threads import cores
from cisbop.store.writer import Writer

T = TypeVar("T")
Findings: TypeAlias = list[tuple[T, Finding]]

_BATCH_FILES = 32
_BATCH_BYTES = 32_000_000
_COMMIT_SECONDS = 1.0
_COMMIT_FILES = 2048
_BOUNDS_SLACK = 8192


def dispatch(
    writer: Writer,
    jobs: Iterable[tuple[T, Task]],
    total: int,
    *,
    cues: Sequence[Cue],
    workers: Workers,
    enter: Callable[[Findings[T]], None],
    on_done: Callable[[int], None],
) -> None:
    """Run `total` tasks, each with a tag that `enter` gets back beside its finding.

    About once a second `enter` is called in a transaction. Between those, other writers may work.
    """
    sent: deque[list[T]] = deque()
    waiting: Findings[T] = []

    def batches() -> Iterator[list[Task]]:
        for batch in _batches(jobs, batch_size(total, workers)):
            sent.append([tag for tag, _ in batch])
            yield [task for _, task in batch]

    done, committed_at = 0, time.monotonic()
    with writer.idle():
        on_done(done)
        for findings in examined(batches(), cues, writer.display, workers):
            waiting += zip(sent.popleft(), findings, strict=True)
            done += len(findings)
            is_due = time.monotonic() - committed_at >= _COMMIT_SECONDS
            if is_due or done == total or len(waiting) >= _COMMIT_FILES:
                with writer.transaction():
                    enter(waiting)
                    refresh_bounds(writer, _BOUNDS_SLACK)
                waiting, committed_at = [], time.monotonic()
            on_done(done)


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
    hung = partial(Finding, skipped=HUNG)
    results = map_batches(workers, partial(examine, recipe=recipe), batches, crashed, hung)
    # A model gives each core one picture at a time, and a batch of large files may have too few.
    for group in _at_least(2 * cores() if here else 1, results):
        findings = [finding for batch in group for finding in batch]
        add_vectors(findings, here, display)
        for finding in findings:
            finding.pixels = {}
        yield from group


def _batches(jobs: Iterable[tuple[T, Task]], most: int) -> Iterator[list[tuple[T, Task]]]:
    batch: list[tuple[T, Task]] = []
    size = 0
    for tag, task in jobs:
        batch.append((tag, task))
        size += task.size
        if len(batch) == most or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _at_least(count: int, batches: Iterable[list[T]]) -> Iterator[list[list[T]]]:
    """The batches in groups of `count` items or more, and then the rest."""
    group: list[list[T]] = []
    for batch in batches:
        group.append(batch)
        if sum(map(len, group)) >= count:
            yield group
            group = []
    yield group
