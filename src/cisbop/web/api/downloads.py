"""Taking pictures away: one original, or many pictures as a ZIP archive.

Originals carry places and other private data. Without the write token, one gets only what a
preview shows.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool

from cisbop import limits
from cisbop.descriptors import read_unchanged
from cisbop.errors import SourceError
from cisbop.export.names import stem_and_suffix
from cisbop.library import picture_files
from cisbop.library.library import Library
from cisbop.query.fields import Entry
from cisbop.sources.locations import name_of
from cisbop.store.summary import Skipped
from cisbop.web.schemas import EntryInPath, LibraryPictures, returns
from cisbop.web.security import Json, new_token
from cisbop.web.state import PREVIEW_SIDES, ServerState, State, require_writer

router = APIRouter(tags=["pictures"])


class Selection(LibraryPictures):
    """Pictures to take away: their originals and sidecars, or JPEGs of a long side `size`."""

    size: int | None = Field(None, ge=1, le=limits.JPEG_SIDE)


@dataclass
class Download:
    """`url` gives an archive of so many `pictures`, whose originals hold so many `bytes`.

    Those in `left_out` are out of reach. The archive names them too, with any that fail later.
    """

    url: str
    pictures: int
    bytes: int
    left_out: list[Skipped]


@router.get(
    "/pictures/{picture}/original",
    dependencies=[Depends(require_writer)],
    **returns("application/octet-stream"),
)
def original(state: State, picture: EntryInPath) -> Response:
    """A picture's own file, as it was indexed."""
    entry = state.library.entry(picture)
    if reason := picture_files.out_of_reach(entry, None):
        raise SourceError(f"{entry.location}: {reason}")
    name = "".join(stem_and_suffix(name_of(entry.location)))
    data = read_unchanged(entry.location, entry.hash)
    return Response(data, media_type="application/octet-stream", headers=_saved_as(name))


@router.post("/downloads", response_model=Download)
async def prepare_download(state: State, request: Request, selection: Selection) -> Response:
    """The address of an archive of these pictures. It works with the same token, for a while."""
    ids, size = [*dict.fromkeys(selection.pictures)], selection.size
    await _check_allowed(state, request, size)
    entries, left_out = await run_in_threadpool(_within_reach, state.library, ids, size)
    state.downloads[ticket := new_token()] = ids, size
    total = sum(entry.size for entry in entries)
    return Json(Download(f"/api/downloads/{ticket}", len(entries), total, left_out))


@router.get("/downloads/{ticket}", **returns("application/zip"))
async def download(state: State, request: Request, ticket: str) -> Response:
    """The archive, which is made while it is sent."""
    if ticket not in state.downloads:
        raise HTTPException(410, "this download has expired: ask for it again")
    ids, size = state.downloads[ticket]
    await _check_allowed(state, request, size)

    async def parts() -> AsyncIterator[bytes]:
        async with state.download_slots:
            entries, left_out = await run_in_threadpool(_within_reach, state.library, ids, size)
            taken = picture_files.take(entries, size, state.library.folder)
            with closing(picture_files.zipped(taken, left_out)) as archive:
                async for part in iterate_in_threadpool(archive):
                    yield part

    headers = _saved_as("pictures.zip")
    return StreamingResponse(parts(), media_type="application/zip", headers=headers)


async def _check_allowed(state: ServerState, request: Request, size: int | None) -> None:
    if size is None or size > PREVIEW_SIDES[-1]:
        await require_writer(state, request)


def _within_reach(
    library: Library, ids: Sequence[int], size: int | None
) -> tuple[list[Entry], list[Skipped]]:
    entries, left_out = [], []
    for at, entry in zip(ids, library.lookup(ids), strict=True):
        if not entry:
            left_out.append(Skipped(f"picture {at}", "it has left the library"))
        elif reason := picture_files.out_of_reach(entry, size):
            left_out.append(Skipped(entry.location, reason))
        else:
            entries.append(entry)
    return entries, left_out


def _saved_as(name: str) -> dict[str, str]:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return {"content-disposition": disposition, "cache-control": "no-store"}
