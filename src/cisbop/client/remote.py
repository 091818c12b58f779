"""A library on another machine, asked over HTTP."""

from __future__ import annotations

import json
from collections.abc import Sequence
from urllib.parse import quote

from cisbop import limits
from cisbop.client.search_request import SearchRequest, file_of, filter_fields
from cisbop.client.transport import Multipart, Transport
from cisbop.indexing.item_changes import Metadata, check_key, checked_metadata
from cisbop.query import (
    Filter,
    Hit,
    Identity,
    Picture,
    Query,
    as_id,
    wire,
)
from cisbop.query.backend import Backend
from cisbop.query.fields import Entry
from cisbop.query.hits import LeftOut
from cisbop.store.summary import Status

_LIST_PAGE = 1_000
_FORM_BYTES = limits.UPLOAD_BYTES - 5_000_000  # This leaves room for the query.


class Remote(Backend):
    """Answers as a `Library` does, and raises the same errors."""

    def __init__(self, url: str, token: str | None = None, write_token: str | None = None) -> None:
        self._server = Transport(url, token, write_token)
        self.url = self._server.url

    def close(self) -> None:
        self._server.close()

    def _search(self, query: Query, n: int) -> list[Hit]:
        """The pictures travel with the query, so any replica can answer."""
        request = SearchRequest(query, n, self._id_at)
        if sum(map(len, request.files.values())) > _FORM_BYTES:
            while request.files:
                self._server.send("POST", "/uploads", request.files.popitem()[1])
        if request.files:
            answer = self._server.ask("POST", "/search/files", form=request.form())
        else:
            answer = self._server.ask("POST", "/search", request.fields)
        return [wire.from_json(Hit, hit) for hit in answer["hits"]]

    def _list(self, chosen: Filter, n: int | None, offset: int) -> list[Entry]:
        request, entries = filter_fields(chosen), list[Entry]()
        start: int | None = offset
        while start is not None and (n is None or len(entries) < n):
            size = _LIST_PAGE if n is None else min(_LIST_PAGE, n - len(entries))
            page = self._server.ask("POST", "/list", request | {"n": size, "offset": start})
            entries += map(wire.entry_from_json, page["pictures"])
            start = page["next"]
        return entries

    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        answer = self._server.ask("POST", "/count", filter_fields(chosen) | {"cues": cues})
        return answer["pictures"], wire.from_json(LeftOut, answer)

    def preview(self, picture: Identity, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG. The server rounds `long_side` up to 384, 768 or 2048."""
        path = f"/pictures/{as_id(picture)}/preview?size={long_side:d}"
        return self._server.send("GET", path).content

    def status(self) -> Status:
        """What the library holds, what was skipped, and what is offline."""
        return wire.from_json(Status, self._server.ask("GET", "/status"))

    def put(self, key: str, picture: Picture, metadata: Metadata | None = None) -> bool:
        """As `Library.put`. Like the other writes, it needs the write token."""
        path, data = _item_path(key), file_of(picture)
        limits.check(len(data), limits.UPLOAD_BYTES, "bytes in an upload")
        form: Multipart = [("picture", ("picture", data))]
        if metadata is not None:
            form.append(("metadata", (None, json.dumps(checked_metadata(metadata)).encode())))
        return not self._server.ask("PUT", path, form=form)["existed"]

    def set_metadata(self, key: str, metadata: Metadata) -> None:
        """As `Library.set_metadata`."""
        self._server.ask("PATCH", _item_path(key), checked_metadata(metadata))

    def delete(self, key: str) -> bool:
        """As `Library.delete`."""
        return bool(self._server.ask("DELETE", _item_path(key))["existed"])

    def _id_at(self, location: str) -> int | None:
        found: int | None = self._server.ask("POST", "/lookup", {"locations": [location]})["ids"][0]
        return found


def _item_path(key: str) -> str:
    """Dots are escaped too, or the keys . and .. would be taken for steps in the path."""
    check_key(key)
    return f"/items/{quote(key, safe='').replace('.', '%2E')}"
