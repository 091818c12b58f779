"""What a server holds: a library, the uploads, and the workers that decode for both."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import anyio.from_thread
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from cisbop.arrays import Floats
from cisbop.cues.cue import LARGEST_SIZE, WORKING_SIZE, Cue
from cisbop.cues.registry import find_cue
from cisbop.duplicates.detection import BURSTS, COPIES
from cisbop.errors import LibraryError, SourceError
from cisbop.library import Entry, Library
from cisbop.library.kept_search import KeptSearch
from cisbop.query import Box
from cisbop.search import threads
from cisbop.store.decisions import Decisions
from cisbop.web import jobs
from cisbop.web.pool import WorkerPool
from cisbop.web.uploads import ReducedPicture, Upload, Uploads

PREVIEW_SIDES = (384, 768, 2048)
"""Few, so that the cache on disk stays in proportion to the library."""

AnyPicture = Entry | Upload


class ServerState:
    """Uploads and previews have workers of their own, so that neither waits behind the other."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.previewers = WorkerPool(min(max(threads.cores(), 2), 6))
        self.decoders = WorkerPool(2)
        self.uploads = Uploads(self.decoders)
        self.copies = KeptSearch(library, COPIES, "copies")
        self.bursts = KeptSearch(library, BURSTS, "bursts")
        self.changing = threading.Lock()
        """Held while a decision, a move or an undo is under way."""
        self.undos: dict[str, tuple[Decisions, Decisions]] = {}
        """What each recent decision made, and what it replaced."""
        # Each page of hits asks for the same regions again.
        self._cut = lru_cache(32)(self._cut_anew)

    def close(self) -> None:
        self.copies.stop()
        self.bursts.stop()
        self.previewers.close()
        self.decoders.close()

    def find(self, picture: int | str) -> AnyPicture:
        """The entry or the upload with this id."""
        return (
            self.uploads.find(picture) if isinstance(picture, str) else self.library.entry(picture)
        )

    def sizes(self) -> frozenset[int]:
        """The short sides at which cues may want to see an upload."""
        stored = self.library.cues().values()
        return frozenset({WORKING_SIZE, LARGEST_SIZE, *(cue.size for cue in stored)})

    def region(self, picture: int | str, box: Box) -> ReducedPicture:
        """A box of a picture, cut by a worker. Call it from a request's thread."""
        found = self.find(picture)
        content = found.hash if isinstance(found, Entry) else None
        return self._cut(picture, content, box, self.sizes())

    def vectors(
        self, picture: int | str, names: Sequence[str], box: Box | None = None
    ) -> dict[str, Floats]:
        """The float32 vectors of a picture or a box of it, less any that are yet to be computed."""
        stored = self.library.cues()
        cues = [stored.get(name) or _without_model(name) for name in names]
        if box:
            return self.region(picture, box).vectors(cues, self.library.display)
        if isinstance(found := self.find(picture), Upload):
            return found.picture.vectors(cues, self.library.display)
        vectors = {cue.name: self.library.cue_vectors(cue, [found.id])[0] for cue in cues}
        return {name: vector for name, vector in vectors.items() if vector is not None}

    async def preview(self, picture: int | str, long_side: int) -> tuple[bytes, Entry | None]:
        """A JPEG, and the entry if it is exactly what was asked for and so may be kept.

        While a picture is offline, a cached preview of any other size stands in.
        """
        if isinstance(picture, str):
            return self.uploads.find(picture).reduced.preview, None
        entry, jpeg = await run_in_threadpool(self._cached, picture, [long_side])
        try:
            jpeg = jpeg or await self.previewers.run(self.library.preview_task(entry, long_side))
        except SourceError:
            _, other = await run_in_threadpool(self._cached, picture, PREVIEW_SIDES[::-1])
            if other is None:
                raise
            return other, None
        return jpeg, entry

    def _cut_anew(
        self, picture: int | str, _content: bytes | None, box: Box, sizes: frozenset[int]
    ) -> ReducedPicture:
        """`_content` only keeps the cache from serving a file's earlier state."""
        found = self.find(picture)
        data = found.reduced.preview if isinstance(found, Upload) else self.library.read(found)
        cut = anyio.from_thread.run(self.decoders.run, jobs.reduce_region, data, box, sizes)
        return ReducedPicture(None, cut)

    def _cached(self, picture: int, sides: Sequence[int]) -> tuple[Entry, bytes | None]:
        entry = self.library.entry(picture)
        cached = (self.library.cached_preview(entry, side) for side in sides)
        return entry, next(filter(None, cached), None)


async def _state(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


State = Annotated[ServerState, Depends(_state)]


def _without_model(name: str) -> Cue:
    """No request may load, or download, a model that the library does without."""
    if (cue := find_cue(name)).model:
        raise LibraryError(f"no cue {name} here: run `cisbop index --cues {name}`")
    return cue
