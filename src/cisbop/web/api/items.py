"""Items: pictures that a caller puts, changes and deletes by its own keys."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Depends, Path, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from cisbop.errors import QueryError
from cisbop.indexing.item_changes import Delete, Metadata, SetMetadata, check_key
from cisbop.web import serialisation, uploads
from cisbop.web.schemas import BINARY, Picture
from cisbop.web.security import Json, refusal
from cisbop.web.state import State, require_writer


class _AnyText(PathConvertor):
    """Starlette's own would drop a line break from a key's end, and so name another item."""

    regex = r"[\s\S]*"


register_url_convertor("text", _AnyText())
router = APIRouter(prefix="/items", tags=["items"])

_WRITES = [Depends(require_writer)]
_PARTS = {"picture": BINARY, "metadata": {"type": "string", "description": "JSON."}}
_PICTURE = {
    "application/octet-stream": {"schema": BINARY},
    "multipart/form-data": {"schema": {"type": "object", "properties": _PARTS}},
}
_METADATA = {"application/json": {"schema": {"type": "object"}}}


@dataclass
class Receipt:
    """The write is on disk. `existed` tells whether the library had the key before."""

    key: str
    id: int | None
    existed: bool


async def _key(
    request: Request, key: Annotated[str, Path(description="Any text, percent-encoded.")]
) -> str:
    try:
        unquote_to_bytes(request.scope["raw_path"]).decode()
    except UnicodeDecodeError:
        raise QueryError(
            "the key is not UTF-8: encode it as that, then percent-encode it"
        ) from None
    check_key(key)
    return key


Key = Annotated[str, Depends(_key)]


def _writing(content: dict[str, Any] | None = None) -> dict[str, Any]:
    """Bodies are read by the routes themselves, and so only once the token is accepted."""
    body = content and {"requestBody": {"required": True, "content": content}}
    return {"dependencies": _WRITES, "response_model": Receipt, "openapi_extra": body}


@router.get("/{key:text}", response_model=Picture)
def get_item(state: State, key: Key) -> Response:
    """An item's id, metadata and preview."""
    (entry,) = state.library.lookup([f"item:{key}"])
    if entry is None:
        return refusal(404, f"no item has the key {key!r}", "QueryError")
    return Json(serialisation.picture(entry))


@router.put("/{key:text}", **_writing(_PICTURE), responses={201: {"model": Receipt}})
async def put_item(request: Request, state: State, key: Key) -> Response:
    """Add an item or replace its picture, whose file is the body. Its metadata stays.

    A form with the parts `picture` and `metadata` replaces both in one write.
    """
    async with state.item_writer.slots:
        put = await state.item_writer.prepare(key, *await _picture_and_metadata(request))
    written = await state.item_writer.write(put)
    return Json(Receipt(key, written.id, written.existed), 200 if written.existed else 201)


@router.patch("/{key:text}", **_writing(_METADATA))
async def patch_item(request: Request, state: State, key: Key) -> Response:
    """Set these fields of an item's metadata, and keep the others. Null removes a field."""
    change = SetMetadata(key, await uploads.json_object("metadata", await request.body()))
    try:
        written = await state.item_writer.write(change)
    except QueryError as absent:
        return refusal(404, str(absent), "QueryError")
    return Json(Receipt(key, written.id, written.existed))


@router.delete("/{key:text}", **_writing())
async def delete_item(state: State, key: Key) -> Response:
    """Remove an item and erase its copy. That it is gone already is no error."""
    written = await state.item_writer.write(Delete(key))
    return Json(Receipt(key, written.id, written.existed))


async def _picture_and_metadata(request: Request) -> tuple[bytes, Metadata | None]:
    if not uploads.is_form(request):
        return await request.body(), None
    async with uploads.read_form(request, *_PARTS) as form:
        data = await uploads.as_file("picture", form.get("picture")).read()
        given = form.get("metadata")
        return data, None if given is None else await uploads.json_object("metadata", given)
