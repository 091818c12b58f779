"""The one writer of a server's items. Changes that arrive during a commit share the next one."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from cisbop.errors import CisbopError
from cisbop.indexing.item_changes import Change, Metadata, Put, Written
from cisbop.indexing.item_preparation import current_recipe, prepare_batch
from cisbop.library import Library
from cisbop.search import threads
from cisbop.web.batching import Batcher
from cisbop.web.pool import WorkerPool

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
