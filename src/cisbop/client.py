"""Libraries on other machines: behind `cisbop serve`, or exported to PostgreSQL."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote, unquote

import httpx
import numpy as np
from PIL import Image

from cisbop import descriptors, errors, limits
from cisbop.decoding.arrays import image_of_array
from cisbop.decoding.resizing import cut_region
from cisbop.errors import QueryError, ServerError
from cisbop.examples import fetch, fetch_to_trace, id_of, ids_of
from cisbop.indexing.item_changes import Metadata, check_key, checked_metadata
from cisbop.postgres import is_database_url, require_extra
from cisbop.query import (
    Example,
    Filter,
    Hit,
    Identity,
    Picture,
    Query,
    wire,
)
from cisbop.query.backend import Backend, Named
from cisbop.query.example_forms import several
from cisbop.query.facets import Facets
from cisbop.query.fields import Entry
from cisbop.query.query import Converters
from cisbop.query.records import LeftOut, Original
from cisbop.sources import locate
from cisbop.sources.http import new_client
from cisbop.store.summary import Status

if TYPE_CHECKING:
    from cisbop.postgres.database import Database

Multipart: TypeAlias = list[tuple[str, tuple[str | None, bytes]]]
"""For each part its name, the name of its file if it is one, and its content."""

_TIMEOUT = httpx.Timeout(180, connect=10)
_WRITES = ("PUT", "PATCH", "DELETE")
_ERRORS = {
    name: kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, errors.CisbopError)
}


class Transport:
    """Reads show the token and writes the write token. Where only one is known, both show it."""

    def __init__(self, url: str, token: str | None, write_token: str | None) -> None:
        url, _, fragment = url.partition("#")
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            # The cause would quote a part of the URL, which may be a password.
            raise ServerError("cannot read the server's URL: write http://HOST:PORT") from None
        self.url = str(address.copy_with(userinfo=b"", query=None)).rstrip("/")
        in_link = unquote(fragment.partition("token=")[2])
        token = _checked(token or in_link or os.environ.get("CISBOP_TOKEN", ""))
        write_token = _checked(write_token or os.environ.get("CISBOP_WRITE_TOKEN", ""))
        self._read_token, self._write_token = token or write_token, write_token or token
        self._http = new_client(
            base_url=f"{self.url}/api",
            timeout=_TIMEOUT,
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def ask(
        self, method: str, path: str, body: object = None, form: Multipart | None = None
    ) -> dict[str, Any]:
        """Send `body` as JSON, or a `form`, or nothing, and return the JSON of the answer."""
        # Escaped to ASCII, a file name that is no valid Unicode arrives unchanged.
        content = None if body is None else json.dumps(body).encode()
        media_type = None if body is None else "application/json"
        return self._decoded(self.send(method, path, content, media_type, form))

    def send(
        self,
        method: str,
        path: str,
        content: bytes | None = None,
        media_type: str | None = None,
        form: Multipart | None = None,
    ) -> httpx.Response:
        """Send `content` or a multipart `form`. The answer is a success."""
        token = self._write_token if method in _WRITES else self._read_token
        headers = {"authorization": token and f"Bearer {token}", "content-type": media_type}
        given = {name: value for name, value in headers.items() if value}
        try:
            response = self._http.request(method, path, content=content, files=form, headers=given)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise ServerError(f"cannot reach {self.url}: {cause}") from error
        if response.status_code == httpx.codes.UNAUTHORIZED:
            name = "CISBOP_WRITE_TOKEN" if method in _WRITES else "CISBOP_TOKEN"
            cause = "refused the token" if token else "needs its token"
            raise ServerError(f"{self.url} {cause}: set {name} to the server's")
        if not response.is_success:
            refusal = self._decoded(response)
            kind = _ERRORS.get(refusal.get("kind", ""))
            if not kind or (kind is ServerError and response.status_code == httpx.codes.NOT_FOUND):
                raise self._not_cisbop(response)
            raise kind(refusal["detail"])
        return response

    def _decoded(self, response: httpx.Response) -> dict[str, Any]:
        try:
            return dict(response.json())
        except (ValueError, TypeError) as error:
            raise self._not_cisbop(response) from error

    def _not_cisbop(self, response: httpx.Response) -> ServerError:
        answer = f"{response.status_code} {response.reason_phrase}"
        return ServerError(f"{self.url} answered {answer}, but not as `cisbop serve` does")


def _checked(token: str) -> str:
    if not (token.strip().isascii() and token.strip().isprintable()):
        raise ServerError("a token holds only ASCII letters, digits and punctuation")
    return token.strip()


class SearchRequest:
    """Pictures are read here, since the server opens no path or URL for anyone."""

    def __init__(self, query: Query, n: int, id_at: Callable[[str], int | None]) -> None:
        self.files: dict[str, bytes] = {}
        self._names: dict[str, str] = {}
        self._id_at = id_at = cache(id_at)
        converters: Converters = {
            "examples": lambda examples: [*map(self._example, examples)],
            "picture": lambda picture: self._attach(file_of(picture)),
            "folders": lambda under: [*map(_folder, Filter.of(under).folders)],
        }
        self.fields = wire.query_to_json(query, converters) | {
            "exclude": [*query.exclude, *ids_of(query.unlike, id_at)],
            "made_from": [*query.made_from, *ids_of(query.like, id_at)],
            "n": n,
        }

    def form(self) -> Multipart:
        """The query and its files. Each is named by its location, for the server's messages."""
        files = [
            ("upload", (self._names[key] or "picture", data)) for key, data in self.files.items()
        ]
        return [("query", (None, json.dumps(self.fields).encode())), *files]

    def _example(self, example: Example) -> object:
        content, _, box, location = fetch(example, self._id_at)
        if isinstance(content, int):
            return {"picture": content, "region": [*map(float, box)]} if box else content
        if isinstance(content, Mapping):
            return {name: np.asarray(vector).tolist() for name, vector in content.items()}
        with descriptors.naming(location):
            picture = content if isinstance(content, bytes) else descriptors.open_picture(content)
            # The server keeps only a reduced copy of a file, so a region is cut here.
            return self._attach(file_of(cut_region(picture, box) if box else picture), location)

    def _attach(self, data: bytes, location: str | None = None) -> str:
        limits.check(len(data), limits.UPLOAD_BYTES, "bytes in an upload")
        upload_id = hashlib.sha256(data).hexdigest()
        self.files[upload_id] = data
        self._names[upload_id] = quote(os.fsencode(location or ""))
        return upload_id


def file_of(picture: Picture) -> bytes:
    """A picture's own file, or for an image or pixels a PNG, which keeps any transparency."""
    if isinstance(picture, str | os.PathLike):
        return descriptors.read_picture(picture)
    if isinstance(picture, bytes):
        return picture
    image = descriptors.open_picture(picture)
    if not isinstance(picture, Image.Image):
        image = image_of_array(picture)
    elif picture.has_transparency_data:
        image = picture.convert("RGBA")
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


def _filter_fields(chosen: Filter) -> dict[str, Any]:
    return {"under": [*map(_folder, chosen.folders)], "where": [*map(str, chosen.conditions)]}


def _folder(text: str) -> str:
    """A whole path that does not exist here is the server's own, which resolving could spoil."""
    is_whole = text.startswith("/") or PureWindowsPath(text).is_absolute()
    return text if is_whole and not Path(text).exists() else locate(text)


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
        request, entries = _filter_fields(chosen), list[Entry]()
        start: int | None = offset
        while start is not None and (n is None or len(entries) < n):
            size = _LIST_PAGE if n is None else min(_LIST_PAGE, n - len(entries))
            page = self._server.ask("POST", "/list", request | {"n": size, "offset": start})
            entries += map(wire.entry_from_json, page["pictures"])
            start = page["next"]
        return entries

    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        answer = self._server.ask("POST", "/count", _filter_fields(chosen) | {"cues": cues})
        return answer["pictures"], wire.from_json(LeftOut, answer)

    def _fold(self, ids: Sequence[int]) -> list[list[Entry]]:
        groups = self._server.ask("POST", "/fold", {"pictures": ids})["groups"]
        return [[*map(wire.entry_from_json, group)] for group in groups]

    def preview(self, picture: Named, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG. The server rounds `long_side` up to 384, 768 or 2048."""
        path = f"/pictures/{self._id_of(picture)}/preview?size={long_side:d}"
        return self._server.send("GET", path).content

    def trace(
        self, picture: Picture | Identity, *, exclude: Iterable[Named] = ()
    ) -> list[Original]:
        """As `Library.trace`."""
        content, own, box, location = fetch_to_trace(picture, self._id_at)
        if box:
            raise QueryError("a server traces whole pictures: cut the region out first")
        if isinstance(content, int):
            answer = self._server.ask("GET", f"/pictures/{content}/sources")
        else:
            path = "/trace" if own is None else f"/trace?exclude={own}"
            with descriptors.naming(location):
                answer = self._server.send("POST", path, file_of(content)).json()
        excluded = {*map(self._id_of, several(exclude))}
        return [wire.from_json(Original, e) for e in answer["sources"] if e["id"] not in excluded]

    def facets(self) -> Facets:
        """As `Library.facets`."""
        return wire.from_json(Facets, self._server.ask("GET", "/facets"))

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

    def _id_of(self, picture: Named) -> int:
        return id_of(picture, self._id_at)

    def _id_at(self, location: str) -> int | None:
        found: int | None = self._server.ask("POST", "/lookup", {"locations": [location]})["ids"][0]
        return found


def _item_path(key: str) -> str:
    """Dots are escaped too, or the keys . and .. would be taken for steps in the path."""
    check_key(key)
    return f"/items/{quote(key, safe='').replace('.', '%2E')}"


RemoteLibrary: TypeAlias = "Remote | Database"

__all__ = ["Remote", "RemoteLibrary", "connect"]


def connect(url: str, token: str | None = None, *, write_token: str | None = None) -> RemoteLibrary:
    """The library that `cisbop serve` offers at `url`, or the export at a ``postgresql://`` URL.

    The tokens are a server's, and default to $CISBOP_TOKEN and $CISBOP_WRITE_TOKEN.
    """
    if not is_database_url(url):
        return Remote(url, token, write_token)
    require_extra()
    from cisbop.postgres.database import Database

    return Database(url)
