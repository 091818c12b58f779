"""Worker processes, so that a picture that crashes or stalls its decoder harms nothing else."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from operator import call
from typing import Generic, ParamSpec, TypeVar

from cisbop.errors import CisbopError, PictureError
from cisbop.indexing.item_changes import Change, Metadata, Put, Written
from cisbop.indexing.items import current_recipe, prepare_batch
from cisbop.library import Library
from cisbop.search import threads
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


T = TypeVar("T")


class Batcher(Generic[T, R]):
    """No request waits for a batch to fill: those that arrive while `work` is busy form the next.

    Args:
        work: Gives each member of a batch its result, or its own error.
        at_once: How many batches may be under way.
        largest: The most members in a batch, if there is a limit.
    """

    def __init__(
        self,
        work: Callable[[list[T]], Awaitable[Sequence[R | Exception]]],
        at_once: int = 1,
        largest: int | None = None,
    ) -> None:
        self._work, self._at_once, self._largest = work, at_once, largest
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._tasks: list[asyncio.Task[None]] = []

    async def run(self, member: T) -> R:
        outcome: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((member, outcome))
        self._tasks = [task for task in self._tasks if not task.done()]
        if len(self._tasks) < self._at_once:
            self._tasks.append(asyncio.create_task(self._work_until_idle()))
        return await asyncio.shield(outcome)

    async def _work_until_idle(self) -> None:
        while batch := self._waiting[: self._largest]:
            del self._waiting[: len(batch)]
            results: Sequence[R | Exception]
            try:
                results = await self._work([member for member, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, outcome), result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    outcome.set_exception(result)
                else:
                    outcome.set_result(result)


_MOST_WORKERS = 6  # Each loads its own copy of any model.
_PICTURES_A_JOB = 6
_MOST_AT_ONCE = 16  # Further pictures wait unread, which bounds the memory that they take.


class ItemWriter:
    """It has decoders of its own, so that no search waits behind a long push of pictures."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.slots = asyncio.Semaphore(_MOST_AT_ONCE)
        """One is held while a picture is received and decoded."""
        workers = min(threads.cores(), _MOST_WORKERS)
        self._decoders = WorkerPool(workers)
        self._pictures = Batcher(self._decode, workers, _PICTURES_A_JOB)
        self._changes = Batcher(self._commit)

    def close(self) -> None:
        self._decoders.close()

    async def prepare(self, key: str, data: bytes, metadata: Metadata | None) -> Put:
        """Check the key and the metadata, then decode and describe the picture in a worker."""
        put = Put(key, None, metadata)
        return replace(put, picture=await self._pictures.run(data))

    async def write(self, change: Change) -> Written:
        """Returns when the change is on disk."""
        return await self._changes.run(change)

    async def _decode(self, files: list[bytes]) -> Sequence[object]:
        recipe = await asyncio.to_thread(current_recipe, self._library.store)
        try:
            return await self._decoders.run(prepare_batch, files, recipe)
        except CisbopError as error:
            # A cue failed, or the worker crashed or stalled.
            # Trying each file alone spares the innocent ones.
            if len(files) == 1:
                return [error]
            return [result for data in files for result in await self._decode([data])]

    async def _commit(self, changes: list[Change]) -> Sequence[Written | CisbopError]:
        # While the folder is being swapped, a write must not start a new library in its place.
        self._library.require()
        return await asyncio.to_thread(self._library.write_items, changes)
