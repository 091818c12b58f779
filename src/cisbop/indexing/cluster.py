"""Workers on an existing Dask cluster."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from cisbop.errors import ServerError, import_extra
from cisbop.indexing.workers import WorkerDiedError

T = TypeVar("T")
R = TypeVar("R")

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
