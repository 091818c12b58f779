"""Workers that may die or hang: this process, local ones, or those of a Dask cluster."""

import faulthandler
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from pickle import PicklingError
from typing import Any, Protocol, TypeAlias, TypeVar

from cisbop.errors import LibraryError, QueryError, ServerError, import_extra
from cisbop.search.threads import cores

T = TypeVar("T")

DEADLINE_SECONDS = 60.0
"""What any file may take. A large one may take longer."""

_is_expendable = False


class HungError(Exception):
    """A call did not return in time."""


def make_expendable(seconds: float) -> None:
    """Declare this process a worker, which may be ended to stop a call."""
    global DEADLINE_SECONDS, _is_expendable
    DEADLINE_SECONDS, _is_expendable = seconds, True


@contextmanager
def fatal_after(factor: float) -> Iterator[None]:
    """End an expendable process if the block outlasts `factor` times `DEADLINE_SECONDS`."""
    if not _is_expendable:
        yield
        return
    # Unlike a thread of ours, this timer also fires while compiled code holds the interpreter.
    faulthandler.dump_traceback_later(factor * DEADLINE_SECONDS, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def call_within(factor: float, function: Callable[[], T]) -> T:
    """As `fatal_after`, but any other process leaves the call behind and raises `HungError`."""
    if _is_expendable:
        with fatal_after(factor):
            return function()
    outcome: Future[T] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(factor * DEADLINE_SECONDS)
    if not outcome.done():
        raise HungError
    return outcome.result()


R = TypeVar("R")

OnProgress: TypeAlias = Callable[[int, int], None]
"""Called with the number of files done and their total."""

_BATCHES_PER_WORKER = 3
# Workers already fill the cores, so their libraries must not start threads as well.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class WorkerDiedError(Exception):
    """A batch was lost with its worker."""


class Workers(Protocol):
    """Somewhere to run functions."""

    count: int
    hold_models: bool
    """Whether each may load a model. If not, the coordinator runs the one copy."""

    def submit(self, function: Callable[[T], R], argument: T) -> Callable[[], R]:
        """Start a call, and return the function that waits for it or raises `WorkerDiedError`."""

    def close(self) -> None:
        """Abandon what is still running."""


class InProcess:
    """No workers: for debugging a cue, or where a process may not start others."""

    count, hold_models = 1, True

    def submit(self, function: Callable[[T], R], argument: T) -> Callable[[], R]:
        return lambda: function(argument)

    def close(self) -> None:
        pass


class Processes:
    """Local processes, started when first needed and again after one has died."""

    hold_models = False

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: Any = None

    def submit(self, function: Callable[[T], R], argument: T) -> Callable[[], R]:
        from loky import ProcessPoolExecutor

        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                self.count,
                initializer=_serve,
                initargs=(os.getpid(), DEADLINE_SECONDS),
                env=_ONE_THREAD,
            )
        try:
            future = self._pool.submit(function, argument)
        except BrokenExecutor:
            self.close()
            return self.submit(function, argument)
        return lambda: _result(future)

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(kill_workers=True)


def map_batches(
    workers: Workers,
    function: Callable[[list[T]], list[R]],
    batches: Iterable[list[T]],
    if_fatal: Callable[[], R],
    if_hung: Callable[[], R] | None = None,
) -> Iterator[list[R]]:
    """Each batch's results, in order, with a bounded number of batches in flight.

    When a worker dies, the items of the lost batches run again one at a time. An item that
    kills a worker on its own gets the result ``if_fatal()``, or ``if_hung()`` if it did so by
    passing its deadline.
    """
    flying: deque[tuple[list[T], Callable[[], list[R]]]] = deque()

    def alone(item: T) -> R:
        started = time.monotonic()
        try:
            return workers.submit(function, [item])()[0]
        except WorkerDiedError:
            is_late = time.monotonic() - started >= DEADLINE_SECONDS
            return if_hung() if if_hung and is_late else if_fatal()

    def attempt(wait: Callable[[], list[R]]) -> list[R] | None:
        try:
            return wait()
        except WorkerDiedError:
            return None

    def land() -> Iterator[list[R]]:
        batch, wait = flying.popleft()
        landed = [(batch, attempt(wait))]
        # Nothing else may be in flight while suspects run, or it could kill an innocent one.
        while landed[0][1] is None and flying:
            batch, wait = flying.popleft()
            landed.append((batch, attempt(wait)))
        for batch, results in landed:
            yield [*map(alone, batch)] if results is None else results

    for batch in batches:
        flying.append((batch, workers.submit(function, batch)))
        if len(flying) >= workers.count * _BATCHES_PER_WORKER:
            yield from land()
    while flying:
        yield from land()


def _result(future: Future[R]) -> R:
    from loky.process_executor import TerminatedWorkerError

    try:
        return future.result()
    except TerminatedWorkerError as error:
        raise WorkerDiedError from error
    except (BrokenExecutor, PicklingError) as error:
        raise QueryError(
            "a registered cue cannot be sent to the workers: "
            "define it in a module that can be imported, or index with workers=0"
        ) from error


def _serve(parent: int, seconds: float) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    # Decoders write their own complaints about a bad file, and loky a stack for one that crashes
    # them. The report says it better. What Python code prints still shows.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    make_expendable(seconds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    # On Windows a launcher may stand between the two, and an orphan keeps its parent's id.
    while os.name == "nt" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def choose_workers(count: int | None, scheduler: str | None) -> Workers:
    """A Dask cluster, `count` local processes (by default one a core), or with 0 none."""
    if scheduler:
        return Cluster(scheduler)
    if count is not None and count < 0:
        raise LibraryError(f"the number of workers is 0 or more, not {count}")
    return InProcess() if count == 0 else Processes(count or cores())


_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


class Cluster:
    """Dask moves a dead worker's batches to others, and gives one up once it has killed several."""

    hold_models = True

    def __init__(self, scheduler: str) -> None:
        self._distributed = import_extra("distributed", extra="cluster")
        self._scheduler = scheduler
        try:
            self._client = self._distributed.Client(
                scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ServerError(f"no Dask scheduler answers at {scheduler}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            self.close()
            raise ServerError(f"{scheduler} has no workers: start `dask worker`") from error
        self.count = sum(self._client.nthreads().values())

    def submit(self, function: Callable[[T], R], argument: T) -> Callable[[], R]:
        # Bound to the function, the argument is opaque to Dask, which would search it for tasks
        # and print it, a URL's signature included, when one fails.
        future = self._client.submit(_Call(partial(function, argument)), pure=False)

        def wait() -> R:
            try:
                result: R = future.result()
            except self._distributed.KilledWorker as error:
                raise WorkerDiedError from error
            except self._distributed.CancelledError as error:
                raise ServerError(
                    f"lost the scheduler at {self._scheduler}: run the same command to resume"
                ) from error
            return result

        return wait

    def close(self) -> None:
        self._client.close()


class _Call:
    __name__ = "examine"

    def __init__(self, call: Callable[[], object]) -> None:
        self._call = call

    def __call__(self) -> object:
        return self._call()
