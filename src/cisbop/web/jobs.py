"""Work that goes on beside the requests: indexing, and the searches for copies and bursts."""

import logging
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from cisbop.errors import CisbopError, ServerError
from cisbop.library import Library

if TYPE_CHECKING:
    from cisbop.indexing.report import Report

JobState = Literal["unasked", "running", "done", "failed"]

_RETRY_SECONDS = 10


class JobStatus(NamedTuple):
    """`done` of `total` steps are taken. `finished` is when it last came to its end."""

    state: JobState = "unasked"
    done: int = 0
    total: int = 0
    finished: str | None = None
    error: str | None = None


class Job:
    """A function on a thread of its own. It is given the job, to report to.

    Args:
        name: What it does, for messages.
        work: The function.
        on_error: Hears the cause of each failure, unless that is the same as before.
        is_lasting: Whether it starts again a little after any end, until it is stopped.
    """

    def __init__(
        self,
        name: str,
        work: Callable[["Job"], None],
        on_error: Callable[[str], None] = lambda cause: None,
        *,
        is_lasting: bool = False,
    ) -> None:
        self._name, self._work, self._on_error, self._is_lasting = name, work, on_error, is_lasting
        self.status, self.stopping = JobStatus(), threading.Event()
        self._starting, self._thread = threading.Lock(), threading.Thread()

    def start(self) -> None:
        """Unless it is running."""
        with self._starting:
            if self.status.state != "running":
                self.status = JobStatus("running", finished=self.status.finished)
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def stop(self) -> None:
        """It ends when it next reports its progress."""
        self.stopping.set()

    def advance(self, done: int, total: int) -> None:
        if self.stopping.is_set():
            raise ServerError("the server is stopping")
        self.status = JobStatus("running", done, total, self.status.finished)

    def finish(self) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.status = self.status._replace(state="done", finished=now, error=None)

    def _run(self) -> None:
        while True:
            try:
                self._work(self)
                self.finish()
            except (CisbopError, OSError) as error:
                self._fail(str(error))
            except Exception:
                logging.getLogger(__name__).exception("%s broke off.", self._name.capitalize())
                self._fail(f"{self._name} broke off: see the server's log")
            if not self._is_lasting or self.stopping.wait(_RETRY_SECONDS):
                return

    def _fail(self, cause: str) -> None:
        if cause != self.status.error and not self.stopping.is_set():
            self._on_error(cause)
        self.status = self.status._replace(state="failed", error=cause)


def indexing_job(
    library: Library,
    sources: Sequence[str],
    on_report: "Callable[[Report], None]" = lambda report: None,
    on_error: Callable[[str], None] = lambda cause: None,
) -> Job:
    """Index the sources of `cisbop serve SOURCE`, and follow their changes."""

    def watch(job: Job) -> None:
        def finish(report: "Report") -> None:
            job.finish()
            on_report(report)

        library.watch(*sources, on_progress=job.advance, on_report=finish, stop=job.stopping)

    return Job("indexing", watch, on_error, is_lasting=True)
