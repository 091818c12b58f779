"""Parameters and declarations that several routes share."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Response

_FILE = {"schema": {"type": "string", "format": "binary"}}
TAKES_A_FILE = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


def returns(media_type: str) -> dict[str, Any]:
    """The arguments that declare a route's response to be a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: _FILE}}}}


async def _picture_id(
    picture: Annotated[
        str, Path(pattern="^([0-9]{1,16}|[0-9a-f]{64})$", description="A picture's or upload's id.")
    ],
) -> int | str:
    return picture if len(picture) == 64 else int(picture)


PictureInPath = Annotated[int | str, Depends(_picture_id)]


PageSize = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


EntryInPath = Annotated[int, Path(ge=0, le=2**53)]
