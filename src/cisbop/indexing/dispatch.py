"""Handing files to workers, and committing what they find."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

from cisbop.cues.cue import Cue
from cisbop.indexing.maintenance import refresh_bounds
from cisbop.store.writer import Writer
from cisbop.workers.batches import examine_all
from cisbop.workers.extraction import Finding, Task
from cisbop.workers.pool import Workers

T = TypeVar("T")
Tagged: TypeAlias = list[tuple[T, Finding]]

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
    enter: Callable[[Tagged[T]], None],
    on_done: Callable[[int], None],
) -> None:
    """Run `total` tasks, each with a tag that `enter` gets back beside its finding.

    About once a second `enter` is called in a transaction. Between those, other writers may work.
    """
    waiting: Tagged[T] = []
    done, committed_at = 0, time.monotonic()
    with writer.idle():
        on_done(done)
        for findings in examine_all(jobs, total, cues, writer.display, workers):
            waiting += findings
            done += len(findings)
            is_due = time.monotonic() - committed_at >= _COMMIT_SECONDS
            if is_due or done == total or len(waiting) >= _COMMIT_FILES:
                with writer.transaction():
                    enter(waiting)
                    refresh_bounds(writer, _BOUNDS_SLACK)
                waiting, committed_at = [], time.monotonic()
            on_done(done)
