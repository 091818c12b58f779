"""A library on another machine, asked over HTTP."""

from __future__ import annotations

import builtins
import json
from typing import Any, Self
from urllib.parse import quote

from cisbop import limits
from cisbop.client.search_request import SearchRequest, file_of, filter_fields
from cisbop.client.transport import Form, Transport
from cisbop.indexing.item_changes import Metadata, check_key, checked_metadata
from cisbop.query import (
    CueScore,
    Examples,
    Filter,
    Folders,
    Hit,
    Identity,
    Picture,
    Query,
    Where,
    as_id,
    as_query,
    check_count,
)
from cisbop.store.entries import Entry
from cisbop.store.summary import CueStatus, Skipped, SourceStatus, Status

_LIST_PAGE = 1_000
_FORM_BYTES = limits.UPLOAD_BYTES - 5_000_000  # This leaves room for the query.


class Remote:
    """Answers as a `Library` does, and raises the same errors. Threads may share one."""

    def __init__(self, url: str, token: str | None = None, write_token: str | None = None) -> None:
        self._server = Transport(url, token, write_token)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self._server.ask("GET", "/status?skipped=false")["pictures"])

    def close(self) -> None:
        """Close the connections."""
        self._server.close()

    def search(self, like: Query | Examples = (), n: int = 10, **fields: Any) -> builtins.list[Hit]:
        """As `Library.search`. The pictures travel with the query, so any replica can answer."""
        check_count(n)
        request = SearchRequest(as_query(like, **fields), n, self._id_at)
        if sum(map(len, request.files.values())) > _FORM_BYTES:
            while request.files:
                self._server.send("POST", "/uploads", request.files.popitem()[1])
        if request.files:
            answer = self._server.ask("POST", "/search/files", form=request.form())
        else:
            answer = self._server.ask("POST", "/search", request.fields)
        return [*map(_as_hit, answer["hits"])]

    def list(
        self, where: Where = None, under: Folders = None, *, n: int | None = None, offset: int = 0
    ) -> builtins.list[Entry]:
        """As `Library.list`."""
        check_count(offset, least=0)
        check_count(n or 0, least=0)
        request, entries = filter_fields(Filter.of(under, where)), builtins.list[Entry]()
        start: int | None = int(offset)
        while start is not None and (n is None or len(entries) < n):
            size = _LIST_PAGE if n is None else min(_LIST_PAGE, int(n) - len(entries))
            page = self._server.ask("POST", "/list", request | {"n": size, "offset": start})
            entries += map(_as_entry, page["pictures"])
            start = page["next"]
        return entries

    def preview(self, picture: Identity, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG. The server rounds `long_side` up to 384, 768 or 2048."""
        path = f"/pictures/{as_id(picture)}/preview?size={long_side:d}"
        return self._server.send("GET", path).content

    def status(self) -> Status:
        """What the library holds, what was skipped, and what is offline."""
        fields = self._server.ask("GET", "/status")
        fields["sources"] = [SourceStatus(**source) for source in fields["sources"]]
        fields["cues"] = {name: CueStatus(**cue) for name, cue in fields["cues"].items()}
        fields["skipped"] = [Skipped(**skipped) for skipped in fields["skipped"]]
        return Status(**fields)

    def put(self, key: str, picture: Picture, metadata: Metadata | None = None) -> bool:
        """As `Library.put`. Like the other writes, it needs the write token."""
        path, data = _item_path(key), file_of(picture)
        limits.check(len(data), limits.UPLOAD_BYTES, "bytes in an upload")
        form: Form = [("picture", ("picture", data))]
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


def _as_hit(fields: dict[str, Any]) -> Hit:
    fields["cues"] = {label: CueScore(**score) for label, score in fields["cues"].items()}
    return Hit._make(fields[name] for name in Hit._fields)


def _as_entry(fields: dict[str, Any]) -> Entry:
    """`row` and `stamp` mean nothing outside the server's library."""
    fields |= {"hash": bytes.fromhex(fields["hash"]), "keywords": tuple(fields["keywords"])}
    fields |= {"row": -1, "stamp": None}
    return Entry._make(fields[name] for name in Entry._fields)
