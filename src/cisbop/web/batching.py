"""Gathering requests into batches, for work that has a high cost per call."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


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
