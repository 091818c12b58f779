"""Searching, browsing by filter, and finding a remembered picture."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from cisbop import limits
from cisbop.errors import LimitError, PictureError
from cisbop.library import Library
from cisbop.library.search import count_pictures
from cisbop.query import Box, Filter, Hit, Query, Round
from cisbop.query.facets import Facets
from cisbop.query.query import FORMS, Converters, Criteria
from cisbop.query.records import LeftOut
from cisbop.query.wire import GivenExample, PictureRegion, query_from_json
from cisbop.sources.locations import is_item
from cisbop.web import serialisation
from cisbop.web.schemas import (
    BINARY,
    Browse,
    Count,
    Counts,
    FolderList,
    FoundPicture,
    ListedPictures,
    Recall,
    RecallRound,
    Results,
    Search,
)
from cisbop.web.security import Json
from cisbop.web.state import ServerState, State
from cisbop.web.uploads import as_file, file_chunks, json_object, read_form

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
    query = Query(**_fields(state, request))
    hits = library.search(query, min(end + 1, limits.RESULTS))
    page = _page(library, hits[:end], request)
    onward = end if len(hits) > end else None
    return Json(Results(page, onward, *_missing(library.left_out(query))))


@router.post("/recall", response_model=RecallRound)
def recall(state: State, request: Recall) -> Response:
    """The pictures to show next to someone who is looking for one that they remember.

    The server keeps nothing: send all rounds each time, and drop the last to undo it.
    """
    library, fields = state.library, _fields(state, request)
    rounds = [Round(tuple(each.shown), tuple(each.picked)) for each in request.rounds]
    entries = library.recall(rounds, **fields, n=request.n, seed=request.seed)
    criteria = Criteria(cues=fields.get("cues"), under=request.under, where=request.where)
    lacking, undated = _missing(library.left_out(criteria))
    pictures = serialisation.coloured(library, entries)
    return Json(RecallRound(pictures, None, lacking=lacking, undated=undated))


@router.post("/list", response_model=ListedPictures)
def list_pictures(state: State, request: Browse) -> Response:
    """The pictures that pass a filter, newest first."""
    library, end = state.library, request.offset + request.n
    under = state.known_folders(request.under)
    total, undated, unread = library.count(request.where, under)
    entries = library.list(request.where, under, n=request.n, offset=request.offset)
    pictures = serialisation.coloured(library, entries)
    return Json(
        ListedPictures(
            pictures, end if end < total else None, total=total, lacking=unread, undated=undated
        )
    )


@router.post("/count", response_model=Counts)
def count(state: State, request: Count) -> Response:
    """How many pictures pass a filter, and how many a search by some cues would leave out."""
    chosen = Filter.of(state.known_folders(request.under), request.where)
    with state.library.store.reading() as view:
        pictures, left_out = count_pictures(view, chosen, request.cues)
    return Json(Counts(pictures, *left_out))


@router.get("/facets", response_model=Facets)
def facets(state: State) -> Response:
    """The library's years, cameras, lenses, keywords and formats, with their counts."""
    return Json(state.library.facets())


@router.get("/folders", response_model=FolderList)
def folders(state: State, under: str | None = None) -> Response:
    """The folders with pictures that lie directly in a folder, or else the outermost ones."""
    state.known_folders(under)
    return Json(FolderList(state.library.folders(under)))


def _fields(state: ServerState, request: Search | Recall) -> dict[str, Any]:
    """The request as the fields of a `Query`, of which none names a file to be read."""
    limits.check(len(request.like) + len(request.unlike), limits.EXAMPLES, "example pictures")
    converters: Converters = {
        "examples": lambda examples: [_example(state, each) for each in examples],
        "picture": lambda upload: state.uploads.find(upload).reduced.sketch,
        "folders": state.known_folders,
    }
    return query_from_json(request, converters) | {
        "exclude": [*request.exclude, *_cut_from(request.unlike)],
        "made_from": [*request.made_from, *_cut_from(request.like)],
    }


def _cut_from(examples: Sequence[GivenExample]) -> list[int]:
    pictures = (each.picture for each in examples if isinstance(each, PictureRegion))
    return [each for each in pictures if isinstance(each, int)]


def _example(state: ServerState, given: GivenExample) -> object:
    """Never text but an item's name, since the library would take other text for a path."""
    if isinstance(given, int) or (isinstance(given, str) and is_item(given)):
        return given
    if isinstance(given, str):
        return state.uploads.find(given).picture
    if isinstance(given, PictureRegion):
        return state.region(given.picture, Box(*given.region).checked())
    with np.errstate(over="ignore"):
        return {name: np.array(numbers, dtype=np.float32) for name, numbers in given.items()}


def _missing(left_out: LeftOut) -> tuple[int, int]:
    """A page's `lacking`, which covers all that `index` has yet to do, and its `undated`."""
    return max(left_out.lacking, left_out.unread), left_out.undated


def _page(library: Library, hits: Sequence[Hit], request: Search) -> list[FoundPicture]:
    """A picture that has left the library since the search is left out."""
    start = max(0, request.offset - _COPIES_LIE_WITHIN) if request.copies else request.offset
    places = {hit.id: place for place, hit in enumerate(hits[start:])}
    if request.copies:
        groups = library.fold(places)
    else:
        groups = [[entry] for entry in library.lookup([*places]) if entry]
    group_of = {entry.id: (entry, group[0]) for group in groups for entry in group}
    firsts = {
        group[0].id: min((each.id for each in group), key=places.__getitem__) for group in groups
    }

    def found(hit: Hit) -> FoundPicture:
        entry, best = group_of[hit.id]
        first = firsts[best.id]
        marks = {"copy_of": None if first == hit.id else first, "is_best": entry is best}
        return serialisation.picture(entry) | hit.as_json() | marks

    return [found(hit) for hit in hits[request.offset :] if hit.id in group_of]


_ADDED: dict[str, dict[str, Any]] = {
    "examples": {"type": "array", "items": BINARY, "description": "Added to the query's own."},
    "picture": BINARY,
}
_FILES = {name: _ADDED[form] for name, form in FORMS.items() if form in _ADDED} | {
    "upload": {"type": "array", "items": BINARY, "description": "Named in the query by SHA-256."}
}
_PARTS = {"query": {"type": "string", "description": "JSON, as for /api/search."}, **_FILES}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": _PARTS}}}


@router.post(
    "/search/files", response_model=Results, openapi_extra={"requestBody": {"content": _FORM}}
)
async def search_with_files(state: State, request: Request) -> Response:
    """As /api/search, from a form that holds the query and its pictures.

    So replicas need share no uploads.
    """
    async with state.search_slots, read_form(request, *_PARTS) as form:
        fields = await json_object("query", form.get("query", "{}"))
        uploads = await _receive_files(state, form)
    return await run_in_threadpool(search, state, _query(fields, uploads))


async def _receive_files(state: ServerState, form: FormData) -> dict[str, list[str]]:
    """The ids of the uploads, by the name of their part."""
    sizes = await run_in_threadpool(state.sizes)
    return {
        name: [await _receive(state, as_file(name, part), sizes) for part in form.getlist(name)]
        for name in _FILES
    }


async def _receive(state: ServerState, file: UploadFile, sizes: frozenset[int]) -> str:
    try:
        return (await state.uploads.receive(file_chunks(file), sizes)).id
    except (PictureError, LimitError) as error:
        name = unquote(file.filename or "", errors="surrogateescape")
        raise type(error)(f"{name}: {error}" if name else str(error)) from error


def _query(fields: dict[str, Any], uploads: dict[str, list[str]]) -> Search:
    try:
        query: Search = Search.model_validate(fields)
    except ValidationError as error:
        placed = [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(placed) from error
    for name, form in FORMS.items():
        if ids := uploads.get(name):
            setattr(query, name, [*getattr(query, name), *ids] if form == "examples" else ids[-1])
    return query
