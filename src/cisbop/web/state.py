"""What a server holds: a library, its jobs, the uploads, and the workers that decode."""

import asyncio
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import anyio.from_thread
from cachetools import LRUCache
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from cisbop.arrays import Floats
from cisbop.cues.cue import LARGEST_SIZE, WORKING_SIZE, Cue
from cisbop.cues.registry import find_cue
from cisbop.duplicates.detection import BURSTS, COPIES
from cisbop.errors import LibraryError, QueryError, SourceError
from cisbop.library import Library
from cisbop.library.previews import cached_preview, make_preview
from cisbop.query import Box
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders
from cisbop.search import threads
from cisbop.store.decisions import Decisions
from cisbop.store.jpeg_files import largest_preview
from cisbop.web import tasks, uploads
from cisbop.web.jobs import CopySearch, Job, models_job
from cisbop.web.monitoring import Metrics
from cisbop.web.pool import ItemWriter, WorkerPool
from cisbop.web.security import Tokens
from cisbop.web.uploads import ReducedPicture, Upload, Uploads

PREVIEW_SIDES = (384, 768, 2048)
"""Few, so that the cache on disk stays in proportion to the library."""

_MOST_UNDOS = 1000
_MOST_DOWNLOADS, _DOWNLOADS_AT_ONCE = 100, 4
_STOP_SECONDS = 5
_WRITE_TOKEN = "the write token: the server's CISBOP_WRITE_TOKEN, or else the one in its own link"

AnyPicture = Entry | Upload


class ServerState:
    """Uploads and previews have workers of their own, so that neither waits behind the other."""

    def __init__(
        self, library: Library, tokens: Tokens, indexer: Job | None, move_to: Path | None
    ) -> None:
        self.library, self.tokens, self.indexer, self.move_to = library, tokens, indexer, move_to
        self.metrics = Metrics(library)
        self.previewers = WorkerPool(min(max(threads.cores(), 2), 6))
        self.decoders = WorkerPool(2)
        self.uploads = Uploads(self.decoders)
        self.item_writer = ItemWriter(library)
        self.search_slots = asyncio.Semaphore(uploads.MOST_FORMS)
        self.copies = CopySearch(library, COPIES)
        self.bursts = CopySearch(library, BURSTS)
        self.models = models_job(library)
        self.downloads = LRUCache[str, tuple[list[int], int | None]](_MOST_DOWNLOADS)
        """The pictures and the size of each archive that was recently asked for."""
        self.download_slots = asyncio.Semaphore(_DOWNLOADS_AT_ONCE)
        self.changing = threading.Lock()
        """Held while a decision, a move or an undo is under way."""
        self.undos = LRUCache[str, tuple[Decisions, Decisions]](_MOST_UNDOS)
        """What each recent decision made, and what it replaced."""
        # Each page of hits asks for the same regions again.
        self._cut = lru_cache(32)(self._cut_anew)

    def close(self) -> None:
        """What indexing has committed is kept, and the next start goes on from there."""
        self.copies.job.stop()
        self.bursts.job.stop()
        for job in filter(None, (self.models, self.indexer)):
            job.stop()
            job.wait(_STOP_SECONDS)
        self.item_writer.close()
        self.previewers.close()
        self.decoders.close()

    def may_decide(self, request: Request) -> bool:
        """Whether a request shows the write token, or only localhost is served."""
        return not self.tokens.read or self.tokens.allow_writing(request)

    def may_move(self, request: Request) -> bool:
        """Localhost alone may move files only to a folder that the server was given."""
        return self.may_decide(request) if self.move_to else self.tokens.allow_writing(request)

    def known_folders(self, under: Folders) -> tuple[str, ...]:
        """The library would look for any other folder on the disk, which no request may cause."""
        for folder in (given := Filter.of(under).folders):
            with self.library.store.reading() as view:
                if not view.holds_folder(folder):
                    remedy = "choose one of the library's folders"
                    raise QueryError(f"no picture lies under {folder:.200}: {remedy}")
        return given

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
        entry, jpeg = await run_in_threadpool(self._cached, picture, long_side)
        try:
            jpeg = jpeg or await self.previewers.run(
                make_preview, self.library.folder, entry, long_side
            )
        except SourceError:
            other = await run_in_threadpool(largest_preview, self.library.folder, entry.hash)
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
        cut = anyio.from_thread.run(self.decoders.run, tasks.reduce_region, data, box, sizes)
        return ReducedPicture(None, cut)

    def _cached(self, picture: int, long_side: int) -> tuple[Entry, bytes | None]:
        entry = self.library.entry(picture)
        return entry, cached_preview(self.library.folder, entry, long_side)


async def _state(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


State = Annotated[ServerState, Depends(_state)]


async def require_decider(state: State, request: Request) -> None:
    """The dependency of routes that store decisions."""
    if not state.may_decide(request):
        await require_writer(state, request)


async def require_mover(state: State, request: Request) -> None:
    """The dependency of routes that move files."""
    if not state.may_move(request):
        raise HTTPException(403, f"moving files needs {_WRITE_TOKEN}")


async def require_writer(state: State, request: Request) -> None:
    """For routes that change the library or give originals, which localhost alone may not use."""
    if not state.tokens.write:
        raise HTTPException(403, "this server has no write token: start it with CISBOP_WRITE_TOKEN")
    if not state.tokens.allow_writing(request):
        raise HTTPException(403, f"this needs {_WRITE_TOKEN}")


def _without_model(name: str) -> Cue:
    """No request may load, or download, a model that the library does without."""
    if (cue := find_cue(name)).model:
        raise LibraryError(f"no cue {name} here: run `cisbop index --cues {name}`")
    return cue
