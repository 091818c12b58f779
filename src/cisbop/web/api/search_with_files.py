"""A search whose pictures come in the same request, so that replicas need share no uploads."""

from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from cisbop.errors import LimitError, PictureError
from cisbop.query.query import FORMS
from cisbop.web import forms
from cisbop.web.api.queries import search
from cisbop.web.request_models import Search
from cisbop.web.response_models import Results
from cisbop.web.state import ServerState, State

router = APIRouter(tags=["search"])

_FILE = {"type": "string", "format": "binary"}
_ADDED: dict[str, dict[str, Any]] = {
    "examples": {"type": "array", "items": _FILE, "description": "Added to the query's own."},
    "picture": _FILE,
}
_FILES = {name: _ADDED[form] for name, form in FORMS.items() if form in _ADDED} | {
    "upload": {"type": "array", "items": _FILE, "description": "Named in the query by SHA-256."}
}
_PARTS = {"query": {"type": "string", "description": "JSON, as for /api/search."}, **_FILES}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": _PARTS}}}


@router.post(
    "/search/files", response_model=Results, openapi_extra={"requestBody": {"content": _FORM}}
)
async def search_with_files(state: State, request: Request) -> Response:
    """As /api/search, from a form that holds the query and its pictures."""
    async with state.search_slots, forms.read_form(request, *_PARTS) as form:
        fields = await forms.json_object("query", form.get("query", "{}"))
        uploads = await _receive_files(state, form)
    return await run_in_threadpool(search, state, _query(fields, uploads))


async def _receive_files(state: ServerState, form: FormData) -> dict[str, list[str]]:
    """The ids of the uploads, by the name of their part."""
    sizes = await run_in_threadpool(state.sizes)
    return {
        name: [
            await _receive(state, forms.as_file(name, part), sizes) for part in form.getlist(name)
        ]
        for name in _FILES
    }


async def _receive(state: ServerState, file: UploadFile, sizes: frozenset[int]) -> str:
    try:
        return (await state.uploads.receive(forms.file_chunks(file), sizes)).id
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
