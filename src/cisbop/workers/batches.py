"""The one way in which many pictures are read: in batches, on workers that may die."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

from cisbop.colour.display import LINEARISED, Display
from cisbop.cues.cue import Cue
from cisbop.descriptors import as_file
from cisbop.search.threads import cores
from cisbop.workers.extraction import HUNG, Finding, Recipe, Task, add_vectors, examine
from cisbop.workers.pool import Workers, choose_workers, map_batches

T = TypeVar("T")

_BATCH_FILES = 32
_BATCH_BYTES = 32_000_000
# Fewer pictures are read sooner than processes start.
_WORKERS_PAY_FROM = 32
_IN_MEMORY_A_FILE = 16
"""So many pictures in memory take as long as one camera's file."""


def examine_all(
    jobs: Iterable[tuple[T, Task]],
    total: int,
    cues: Sequence[Cue],
    display: Display,
    workers: Workers,
    measure: Callable[[bytes], Any] | None = None,
) -> Iterator[list[tuple[T, Finding]]]:
    """Run `total` tasks, and give each finding beside its task's tag, in order and by batches.

    A model that the workers may not hold runs here. `measure` is as in `Recipe`.
    """
    sent: deque[list[T]] = deque()
    # Small enough that a few files still reach every worker.
    size = max(1, min(_BATCH_FILES, total // (2 * workers.count)))

    def batches() -> Iterator[list[Task]]:
        for batch in _batches(jobs, size):
            sent.append([tag for tag, _ in batch])
            yield [task for _, task in batch]

    here = [cue for cue in cues if cue.model and not workers.hold_models]
    recipe = Recipe.of([cue for cue in cues if cue not in here], here, display, measure)
    crashed = partial(Finding, skipped="it crashed the process that read it", retry=True)
    hung = partial(Finding, skipped=HUNG)
    results = map_batches(workers, partial(examine, recipe=recipe), batches(), crashed, hung)
    # A model gives each core one picture at a time, and a batch of large files may have too few.
    for group in _at_least(2 * cores() if here else 1, results):
        findings = [finding for batch in group for finding in batch]
        add_vectors(findings, here, display)
        for finding in findings:
            finding.pixels = {}
        yield from ([*zip(sent.popleft(), batch, strict=True)] for batch in group)


@contextmanager
def examine_files(
    pictures: Sequence[object],
    cues: Sequence[Cue] = (),
    display: Display = LINEARISED,
    *,
    measure: Callable[[bytes], Any] | None = None,
    workers: int | None = None,
    workers_pay_from: int = _WORKERS_PAY_FROM,
) -> Iterator[Iterator[Finding]]:
    """The finding of each address or picture in memory, without a library.

    By default there is a worker for each core. They end with the block.
    """
    work = sum(1 if isinstance(each, str) else 1 / _IN_MEMORY_A_FILE for each in pictures)
    count = 0 if workers is None and work < workers_pay_from else workers
    with closing(choose_workers(count, None)) as pool:
        jobs = ((None, _task(each)) for each in pictures)
        batches = examine_all(jobs, len(pictures), cues, display, pool, measure)
        yield (finding for batch in batches for _, finding in batch)


def _task(picture: object) -> Task:
    if isinstance(picture, str):
        return Task(picture)
    data = as_file(picture)
    return Task("", size=len(data), data=data)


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
