"""Work beside the requests: indexing, adding the models, and looking for copies and bursts."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple

from cisbop.cues.registry import WITH_MODEL
from cisbop.duplicates.advice import Preferences
from cisbop.duplicates.detection import (
    Case,
    Findings,
    G,
    Method,
    Search,
    by_content,
    read_fingerprints,
)
from cisbop.duplicates.evidence import EvidenceFile
from cisbop.errors import CisbopError, LibraryError, ServerError
from cisbop.library import Library
from cisbop.models.networks import around_download
from cisbop.store.decisions import Decisions, read_decisions

if TYPE_CHECKING:
    from cisbop.store.summary import Report

JobState = Literal["unasked", "running", "done", "failed"]

Stage = Literal["pictures", "download", "models"]

_RETRY_SECONDS = 10
_TURN_SECONDS = 0.5


class JobStatus(NamedTuple):
    """`done` of `total` steps are taken. `finished` is when it last came to its end."""

    state: JobState = "unasked"
    done: int = 0
    total: int = 0
    finished: str | None = None
    error: str | None = None
    stage: Stage = "pictures"
    """What an indexing job is at."""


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
        self.status = self.status._replace(state="running", done=done, total=total, error=None)

    def begin(self, stage: Stage) -> None:
        self.status = self.status._replace(done=0, total=0, stage=stage)

    def finish(self) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.status = self.status._replace(state="done", finished=now, error=None, stage="pictures")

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

        library.watch(
            *sources,
            on_progress=job.advance,
            on_report=finish,
            stop=job.stopping,
            on_backfill=lambda _: job.begin("models"),
        )

    return Job("indexing", watch, on_error, is_lasting=True)


def models_job(library: Library) -> Job:
    """Index with the built-in models from now on. One that the library holds keeps its version."""

    def add(job: Job) -> None:
        @contextmanager
        def downloading() -> Iterator[Callable[[int, int], None]]:
            job.begin("download")
            yield job.advance
            job.begin("models")

        around_download.set(downloading)
        job.begin("models")
        while not job.stopping.wait(_TURN_SECONDS):
            if library.store.is_being_written():
                continue
            new = [name for name in WITH_MODEL if name not in library.status().cues]
            try:
                library.index(cues=",".join(new) or None, on_progress=job.advance)
                return
            except LibraryError:
                if not library.store.is_being_written():
                    raise

    return Job("adding the models", add)


# A search for copies or bursts that follows its library, and outlasts the process. Only its
# evidence is stored, in the library's cache. Groups are judged from that anew, against the
# catalogue, the disk and the decisions as they then are.

_WAIT_SECONDS = 2  # So long a caller waits for a search that it has set off.
# Work that takes longer than the first is followed by a pause, of at most the second.
_QUICK_SECONDS, _LONGEST_PAUSE = 0.5, 20
_MOST_CASES_AT_ONCE = 100  # More than that, as when a drive comes back, are left to a search.


class CopySearch(Generic[G]):
    """Once it has been started, `findings` keeps it current. At most one run is under way."""

    def __init__(self, library: Library, method: Method[G]) -> None:
        self._library = library
        self._method: Method[G] = method
        self._stored = EvidenceFile(library.folder, method.name)
        self._lock, self.job = threading.RLock(), Job("the search", self._run)
        self.latest: Findings[G] = Findings([], Preferences(Decisions()), {})
        self._searched: object = None
        self._next_run = self._next_check = 0.0

    @property
    def prefer(self) -> tuple[str, ...]:
        return self._stored.prefer

    @property
    def _search(self) -> Search[G]:
        return Search(self._method, self._stored.evidence)

    def start(self, prefer: Sequence[str] | None = None) -> None:
        """Search, unless that is under way. Without `prefer`, the folders stay as they were."""
        with self._lock:
            if self.job.status.state == "unasked":
                self._stored.load()
            self._stored.prefer = self.prefer if prefer is None else tuple(prefer)
            self.job.start()

    def findings(self, touched: Collection[str] = ()) -> tuple[JobStatus, Findings[G]]:
        """What stands now. While a search runs, the last one's findings still serve.

        The files at `touched` are looked at, however busy the search is.
        """
        if (
            self.job.status.state != "running"
            and time.monotonic() >= self._next_run
            and self.is_behind()
        ):
            self.start()
            self.job.wait(_WAIT_SECONDS)
        with self._lock:
            found, decided = self.latest, read_decisions(self._library.folder)
            stale = self._stale(decided, set(touched))
            with self._library.store.reading() as view:
                rows = (view.row_of(bytes.fromhex(c)) for case in stale for c in case.contents)
                files = by_content(view.entries_of(row for row in rows if row is not None))
            found = replace(found, preferences=Preferences(decided, found.preferences.folders))
            self.latest = self._search.revise(found, stale, files)
            return self.job.status, self.latest

    def is_behind(self) -> bool:
        """Whether the library has changed since the findings."""
        if self.job.status.state == "unasked":
            return self._stored.path.exists()
        with self._library.store.reading() as view:
            return self._searched != (view.snapshot.revision, self.prefer)

    def _stale(self, decided: Decisions, touched: set[str]) -> set[Case[G]]:
        before, cases = self.latest.preferences.decisions, self.latest.cases
        changed = decided.beyond(before).contents | before.beyond(decided).contents
        contents = {content.hex() for content in changed}
        stale = {case for case in cases if contents.intersection(case.contents)}
        stale |= {case for case in cases if touched.intersection(e.location for e in case.files)}
        if (began := time.monotonic()) >= self._next_check:
            others = {case for case in cases if case not in stale and case.has_changed()}
            self._next_check = _after_a_pause(began)
            if len(others) <= _MOST_CASES_AT_ONCE:
                return stale | others
            self.start()
        return stale

    def _run(self, job: Job) -> None:
        began = time.monotonic()
        try:
            with self._library.store.reading() as view:
                self._searched = view.snapshot.revision, (prefer := self.prefer)
                files = by_content(view.entries())
                fingerprints = read_fingerprints(view, files)
            self._stored.follow()
            preferences = Preferences(read_decisions(self._library.folder), prefer)
            found = self._search.run(files, fingerprints, preferences, job.advance)
            with self._lock:
                self.latest, self._next_check = found, 0
                self._stored.save()
        finally:
            self._next_run = _after_a_pause(began)


def _after_a_pause(began: float) -> float:
    took = time.monotonic() - began
    return began + took + min(4 * took, _LONGEST_PAUSE) if took > _QUICK_SECONDS else 0
