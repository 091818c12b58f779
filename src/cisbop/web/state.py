"""What a server holds: a library, the uploads, and the workers that decode for both."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from cisbop.arrays import Floats
from cisbop.cues.cue import LARGEST_SIZE, WORKING_SIZE, Cue
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import CisbopError, LibraryError, SourceError
from cisbop.library import Library, previews
from cisbop.library.search import find_entry
from cisbop.search import threads
from cisbop.store.view import Entry, View
from cisbop.web.duplicate_search import DuplicateSearch
from cisbop.web.pool import WorkerPool
from cisbop.web.uploads import Upload, Uploads

PREVIEW_SIDES = (384, 768, 2048)
"""Few, so that the cache on disk stays in proportion to the library."""

Held = Entry | Upload


class ServerState:
    """Uploads and previews have workers of their own, so that neither waits behind the other."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.previewers = WorkerPool(min(max(threads.cores(), 2), 6))
        self.decoders = WorkerPool(2)
        self.uploads = Uploads(self.decoders)
        self.duplicates = DuplicateSearch(library)

    def close(self) -> None:
        self.duplicates.stop()
        self.previewers.close()
        self.decoders.close()

    def find(self, view: View, picture: int | str) -> Held:
        """The entry or the upload with this id."""
        return self.uploads.find(picture) if isinstance(picture, str) else find_entry(view, picture)

    def sizes(self) -> set[int]:
        """The short sides at which cues may want to see an upload."""
        with self.library.store.reading() as view:
            return {WORKING_SIZE, LARGEST_SIZE, *(cue.size for cue in stored_cues(view))}

    async def preview(self, picture: int | str, long_side: int) -> tuple[bytes, Entry | None]:
        """A JPEG, and the entry if it is exactly what was asked for and so may be kept.

        While a picture is offline, a cached preview of any other size stands in.
        """
        if isinstance(picture, str):
            return self.uploads.find(picture).reduced.preview, None
        folder = self.library.folder
        entry, jpeg = await run_in_threadpool(self._cached, picture, [long_side])
        try:
            jpeg = jpeg or await self.previewers.run(
                previews.make_preview, folder, entry, long_side
            )
        except SourceError:
            _, other = await run_in_threadpool(self._cached, picture, PREVIEW_SIDES[::-1])
            if other is None:
                raise
            return other, None
        return jpeg, entry

    def _cached(self, picture: int, sides: Sequence[int]) -> tuple[Entry, bytes | None]:
        entry = self.library.entry(picture)
        cached = (previews.cached_preview(self.library.folder, entry, side) for side in sides)
        return entry, next(filter(None, cached), None)


async def _state(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return state


State = Annotated[ServerState, Depends(_state)]


def stored_cues(view: View) -> list[Cue]:
    """The cues whose vectors the library holds in their present version."""
    cues = []
    for name, stored in view.snapshot.cues.items():
        with suppress(CisbopError):
            if is_known(name) and stored.matches(cue := find_cue(name)):
                cues.append(cue)
    return cues


def vectors_of(view: View, held: Held, cues: Sequence[Cue]) -> dict[str, Floats]:
    """A picture's float32 vectors, without any that the library is yet to compute."""
    if isinstance(held, Upload):
        for cue in cues:
            # No request may load, or download, a model that the library does without.
            if cue.model and cue.name not in view.snapshot.cues:
                raise LibraryError(f"no cue {cue.name} here: run `cisbop index --cues {cue.name}`")
        return held.vectors(cues, view.snapshot.display)
    return {
        cue.name: view.vectors(cue)[held.row].astype(np.float32)
        for cue in cues
        if view.has_vectors(held.row, [cue.name])
    }


def entry_at(view: View, location: str) -> Entry | None:
    """The entry whose location is this very text. The file system is not consulted."""
    return view.entry_at(location) if _is_storable(location) else None


def holds_folder(view: View, folder: str) -> bool:
    """Whether some location lies in `folder`. The file system is not consulted."""
    return _is_storable(folder) and view.holds_folder(folder)


def _is_storable(location: str) -> bool:
    try:
        return bool(os.fsencode(location))
    except UnicodeEncodeError:
        return False
