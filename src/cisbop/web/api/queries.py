"""Searching, browsing by filter, and finding a remembered picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.library import Library
from cisbop.query import Box, Filter, Hit, Query, Round
from cisbop.store.facets import Facets
from cisbop.web import serialisation
from cisbop.web.guards import Json
from cisbop.web.request_models import (
    Browse,
    GivenExample,
    PictureRegion,
    QueryParts,
    Recall,
    Search,
)
from cisbop.web.response_models import (
    FolderList,
    FoundPicture,
    ListedPictures,
    RecallRound,
    Results,
)
from cisbop.web.state import ServerState, State

router = APIRouter(tags=["search"])

# Copies score much alike, so a page is compared with only this many of the hits before it.
_COPIES_LIE_WITHIN = 400


@router.post("/search", response_model=Results)
def search(state: State, request: Search) -> Response:
    """The pictures that best match a query, best first.

    A picture given by its id is no hit, though its copies are.
    """
    library, end = state.library, request.offset + request.n
    limits.check(end, limits.RESULTS, "results")
    query = Query(**_fields(state, request, request.exclude))
    hits = library.search(query, min(end + 1, limits.RESULTS))
    page = _page(library, hits[:end], request)
    onward = end if len(hits) > end else None
    return Json(Results(page, onward, **_left_out(library, query)))


@router.post("/recall", response_model=RecallRound)
def recall(state: State, request: Recall) -> Response:
    """The pictures to show next to someone who is looking for one that they remember.

    The server keeps nothing: send all rounds each time, and drop the last to undo it.
    """
    library = state.library
    rounds = [Round(tuple(each.shown), tuple(each.picked)) for each in request.rounds]
    entries = library.recall(rounds, **_fields(state, request), n=request.n, seed=request.seed)
    # Any example makes a query need the cues that the rounds are judged by.
    query = Query((0,), cues=request.tree, under=request.under, where=request.where)
    return Json(
        RecallRound(serialisation.coloured(library, entries), None, **_left_out(library, query))
    )


@router.post("/list", response_model=ListedPictures)
def list_pictures(state: State, request: Browse) -> Response:
    """The pictures that pass a filter, newest first."""
    library, end = state.library, request.offset + request.n
    under = _known_folders(library, request.under)
    total, undated, unread = library.count(request.where, under)
    entries = library.list(request.where, under, n=request.n, offset=request.offset)
    pictures = serialisation.coloured(library, entries)
    return Json(
        ListedPictures(
            pictures, end if end < total else None, total=total, lacking=unread, undated=undated
        )
    )


@router.get("/facets", response_model=Facets)
def facets(state: State) -> Response:
    """The library's years, cameras, lenses, keywords and formats, with their counts."""
    return Json(state.library.facets())


@router.get("/folders", response_model=FolderList)
def folders(state: State, under: str | None = None) -> Response:
    """The folders with pictures that lie directly in a folder, or else the outermost ones."""
    _known_folders(state.library, under)
    return Json(FolderList(state.library.folders(under)))


def _fields(state: ServerState, request: QueryParts, exclude: Sequence[int] = ()) -> dict[str, Any]:
    """The request as the fields of a `Query`, of which none names a file to be read."""
    given = [*request.like, *request.unlike]
    limits.check(len(given), limits.EXAMPLES, "example pictures")
    cut_from = [each.picture for each in given if isinstance(each, PictureRegion)]
    return {
        **request.model_dump(include={"match", "text", "palette", "weights", "where"}),
        "under": _known_folders(state.library, request.under),
        "cues": request.tree,
        "like": [_example(state, each) for each in request.like],
        "unlike": [_example(state, each) for each in request.unlike],
        "sketch": state.uploads.find(request.sketch).reduced.sketch if request.sketch else None,
        "exclude": [*exclude, *(each for each in cut_from if isinstance(each, int))],
    }


def _example(state: ServerState, given: GivenExample) -> object:
    """Never text, which the library would take for a path."""
    if isinstance(given, int):
        return given
    if isinstance(given, str):
        return state.uploads.find(given).picture
    if isinstance(given, PictureRegion):
        return state.region(given.picture, Box(*given.region).checked())
    with np.errstate(over="ignore"):
        return {name: np.array(numbers, dtype=np.float32) for name, numbers in given.items()}


def _known_folders(library: Library, under: str | list[str] | None) -> tuple[str, ...]:
    """The library would look for any other folder on the disk, which no request may cause."""
    given = Filter.of(under).folders
    for folder in given:
        if not library.holds_folder(folder):
            raise QueryError(f"no picture lies under {folder}: choose one of the library's folders")
    return given


def _left_out(library: Library, query: Query) -> dict[str, int]:
    _, undated, unread = library.count(query.where, query.under) if query.where else (0, 0, 0)
    return {"lacking": max(library.lacking(query), unread), "undated": undated}


def _page(library: Library, hits: Sequence[Hit], request: Search) -> list[FoundPicture]:
    """A picture that has left the library since the search is left out."""
    start = max(0, request.offset - _COPIES_LIE_WITHIN) if request.copies else request.offset
    entries = {each.id: each for each in library.lookup([hit.id for hit in hits[start:]]) if each}
    originals = serialisation.originals(library, [*entries.values()]) if request.copies else {}
    page = [hit for hit in hits[request.offset :] if hit.id in entries]
    return [serialisation.result(hit, entries[hit.id], originals.get(hit.id)) for hit in page]
