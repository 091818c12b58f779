"""The one writer of a server's items. Changes that arrive during a commit share the next one."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from starlette.concurrency import run_in_threadpool

from cisbop.errors import CisbopError
from cisbop.indexing.item_changes import Change, Metadata, Put, Written
from cisbop.library import Library
from cisbop.search import threads
from cisbop.web import forms
from cisbop.web.pool import WorkerPool

_MOST_WORKERS = 6  # Each loads its own copy of any model.


class ItemWriter:
    """It has decoders of its own, so that no search waits behind a long push of pictures."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.slots = asyncio.Semaphore(forms.MOST_AT_ONCE)
        """One is held while a picture is received and decoded."""
        self._decoders = WorkerPool(min(threads.cores(), _MOST_WORKERS))
        self._waiting: list[tuple[Change, asyncio.Future[Written]]] = []
        self._committing: asyncio.Task[None] | None = None

    def close(self) -> None:
        self._decoders.close()

    async def prepare(self, key: str, data: bytes, metadata: Metadata | None) -> Put:
        """Check the key and the metadata, then decode and describe the picture in a worker."""
        put = Put(key, None, metadata)
        preparer = await run_in_threadpool(self._library.item_preparer)
        return replace(put, picture=await self._decoders.run(preparer, data))

    async def write(self, change: Change) -> Written:
        """Returns when the change is on disk."""
        outcome: asyncio.Future[Written] = asyncio.get_running_loop().create_future()
        self._waiting.append((change, outcome))
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_all())
        return await asyncio.shield(outcome)

    async def _commit_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            results: Sequence[Written | Exception]
            try:
                results = await asyncio.to_thread(self._commit, [change for change, _ in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, outcome), result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    outcome.set_exception(result)
                else:
                    outcome.set_result(result)

    def _commit(self, changes: list[Change]) -> list[Written | CisbopError]:
        # While the folder is being swapped, a write must not start a new library in its place.
        self._library.require()
        return self._library.write_items(changes)
