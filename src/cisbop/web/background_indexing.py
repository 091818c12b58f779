"""Indexing the sources of `cisbop serve SOURCE`, and following their changes, beside requests."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cisbop.errors import CisbopError
from cisbop.library import Library

if TYPE_CHECKING:
    from cisbop.indexing.report import Report

_RETRY_SECONDS = 10
_STOP_SECONDS = 5


@dataclass(frozen=True)
class Progress:
    """`done` of `total` files have been read. `total` is 0 while they are being listed."""

    indexing: bool
    done: int = 0
    total: int = 0
    error: str | None = None


class BackgroundIndexer:
    """A thread that runs `Library.watch`, and runs it again a little later if it fails."""

    def __init__(
        self,
        library: Library,
        sources: Sequence[str] = (),
        on_report: "Callable[[Report], None]" = lambda report: None,
        on_error: Callable[[str], None] = lambda cause: None,
    ) -> None:
        self._library, self.sources = library, sources
        self._on_report, self._on_error = on_report, on_error
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="cisbop-indexer", daemon=True)
        self.progress = Progress(indexing=bool(sources))

    def start(self) -> None:
        if self.sources:
            self._thread.start()

    def stop(self) -> None:
        """What has been committed is kept, and the next start goes on from there."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._library.watch(
                    *self.sources,
                    on_progress=self._advance,
                    on_report=self._finish,
                    stop=self._stopping,
                )
            except (CisbopError, OSError) as error:
                self._fail(str(error))
            except Exception:
                logging.getLogger(__name__).exception("Indexing broke off, and will start again.")
                self._fail("indexing broke off: see the server's log")
            self._stopping.wait(_RETRY_SECONDS)

    def _advance(self, done: int, total: int) -> None:
        self.progress = Progress(True, done, total)

    def _finish(self, report: "Report") -> None:
        self.progress = replace(self.progress, indexing=False, error=None)
        self._on_report(report)

    def _fail(self, cause: str) -> None:
        if cause != self.progress.error:
            self._on_error(cause)
        self.progress = replace(self.progress, indexing=False, error=cause)
