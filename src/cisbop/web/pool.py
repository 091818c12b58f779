"""Worker processes, so that a picture that crashes or stalls its decoder harms nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from typing import ParamSpec, TypeVar

from cisbop.errors import PictureError
from cisbop.workers.pool import Processes, WorkerDiedError

P = ParamSpec("P")
R = TypeVar("R")


class WorkerPool:
    """Each worker has one job at a time, so its death costs only that job. Others wait in line."""

    def __init__(self, count: int, seconds: float = 120) -> None:
        self._seconds = seconds
        self._workers = [Processes(1) for _ in range(count)]
        # Last in, first out: a worker is started only when those before it are all busy.
        self._idle: asyncio.LifoQueue[Processes] = asyncio.LifoQueue()
        self._waiters = ThreadPoolExecutor(count, "cisbop-pool")
        for worker in self._workers:
            self._idle.put_nowait(worker)

    async def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """``function(*args, **kwargs)`` in another process."""
        worker, job = await self._idle.get(), partial(function, *args, **kwargs)
        try:
            async with asyncio.timeout(self._seconds):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._waiters, lambda: worker.submit(call, job)())
        except WorkerDiedError as error:
            raise PictureError("the decoder crashed on this picture") from error
        except TimeoutError as error:
            await asyncio.to_thread(worker.close)
            raise PictureError(f"this picture took over {self._seconds:g} s to read") from error
        finally:
            self._idle.put_nowait(worker)

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        for worker in self._workers:
            worker.close()
        self._waiters.shutdown(cancel_futures=True)
