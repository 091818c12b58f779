"""Request bodies that carry pictures: a file alone, or a multipart form."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from cisbop import limits
from cisbop.errors import QueryError

MOST_FORMS = 16
"""Further searches with files wait unread, which bounds the memory and disk that they take."""

_CHUNK_BYTES = 1 << 20
_TEXT_BYTES = 4_000_000


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@asynccontextmanager
async def read_form(request: Request, *names: str) -> AsyncIterator[FormData]:
    """A multipart form whose parts have these `names`. Large files wait in temporary ones."""
    if not is_form(request):
        raise QueryError(f"send a multipart form, as curl -F does, with {', '.join(names)}")
    parser = MultiPartParser(
        request.headers,
        request.stream(),
        max_files=limits.EXAMPLES + len(names),
        max_fields=len(names),
        max_part_size=_TEXT_BYTES,
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise QueryError(f"cannot read the form: {error}") from error
    try:
        if unknown := form.keys() - names:
            raise QueryError(f"a form has no part {min(unknown)!r:.60}: use {', '.join(names)}")
        yield form
    finally:
        await form.close()


def as_file(name: str, part: UploadFile | str | None) -> UploadFile:
    if not isinstance(part, UploadFile):
        raise QueryError(f"send the part {name} as a file, as with curl -F {name}=@FILE")
    return part


async def file_chunks(file: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await file.read(_CHUNK_BYTES):
        yield chunk


async def json_object(name: str, given: UploadFile | str | bytes) -> dict[str, Any]:
    """The JSON object in a body, or in a form's part, which may be text or a file."""
    text = await given.read(_TEXT_BYTES) if isinstance(given, UploadFile) else given
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise QueryError(f"the {name} is not JSON: {error}") from error
    if not isinstance(found, dict):
        raise QueryError(f"the {name} is a JSON object, not {found!r:.60}")
    return found
