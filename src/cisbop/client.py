"""A library on another machine, asked over HTTP."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self
from urllib.parse import parse_qs

import httpx
import numpy as np

from cisbop import descriptors, errors, limits
from cisbop.errors import ServerError, SourceError
from cisbop.query import CueScore, Example, Examples, Hit, Identity, Query, as_query, cue_tree
from cisbop.query.cue_tree import Cues
from cisbop.sources import locate
from cisbop.sources.http import new_client
from cisbop.store.summary import CueStatus, Skipped, SourceStatus, Status

_TIMEOUT = httpx.Timeout(180, connect=10)
_ERRORS = {
    name: kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, errors.CisbopError)
}


def connect(url: str, token: str | None = None) -> Remote:
    """The library that `cisbop serve` offers at `url`. `token` defaults to $CISBOP_TOKEN."""
    return Remote(url, token)


class Remote:
    """Searches as a `Library` does, and raises the same errors. Threads may share one.

    Example pictures are read here and uploaded: the server opens no path or URL for anyone.
    """

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise ServerError(f"the server's URL is malformed: {error}") from error
        (printed, *_) = parse_qs(address.fragment).get("token", [""])
        token = (token or printed or os.environ.get("CISBOP_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise ServerError("a token holds only ASCII letters, digits and punctuation")
        self.url = str(address.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self._http = new_client(
            base_url=f"{self.url}/api",
            headers={"authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self._json("GET", "/status?skipped=false")["pictures"])

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def search(
        self,
        like: Query | Examples = (),
        n: int = 10,
        *,
        cues: Cues = None,
        match: Literal["all", "any"] | None = None,
        unlike: Examples | None = None,
        palette: str | None = None,
        under: str | os.PathLike[str] | None = None,
        exclude: Identity | Iterable[Identity] | None = None,
    ) -> list[Hit]:
        """As `Library.search`. An example's own file is never a hit; its copies are."""
        query = as_query(
            like,
            cues=cues,
            match=match,
            unlike=unlike,
            palette=palette,
            under=under,
            exclude=exclude,
        )
        excluded = list(query.exclude)
        question = {
            "cues": None if query.cues is None else cue_tree.to_json(cue_tree.parse(query.cues)),
            "like": [self._example(example, excluded) for example in query.like],
            "unlike": [self._example(example, excluded) for example in query.unlike],
            "match": query.match,
            "palette": query.palette,
            "under": [_folder(folder) for folder in query.filter.folders],
            "exclude": excluded,
            "n": int(n),
        }
        return list(map(_as_hit, self._json("POST", "/search", question)["hits"]))

    def preview(self, picture: int, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG. The server rounds `long_side` up to 384, 768 or 2048."""
        return self._send("GET", f"/pictures/{picture:d}/preview?size={long_side:d}").content

    def status(self) -> Status:
        """What the library holds, what was skipped, and what is offline."""
        fields = self._json("GET", "/status")
        fields["sources"] = [SourceStatus(**source) for source in fields["sources"]]
        fields["cues"] = {name: CueStatus(**cue) for name, cue in fields["cues"].items()}
        fields["skipped"] = [Skipped(**skipped) for skipped in fields["skipped"]]
        return Status(**fields)

    def _example(self, example: Example, excluded: list[int]) -> object:
        """An example as the API takes it. If it is a file of the library's, `excluded` gains it."""
        if isinstance(example, Mapping):
            return {name: np.asarray(vector).tolist() for name, vector in example.items()}
        if isinstance(example, int):
            return example
        if isinstance(example, bytes):
            return self._upload(example)
        if isinstance(example, str | os.PathLike):
            return self._located(example, excluded)
        png = io.BytesIO()
        descriptors.open_picture(example).save(png, "PNG", compress_level=1)
        return self._upload(png.getvalue())

    def _located(self, given: str | os.PathLike[str], excluded: list[int]) -> int | str:
        found = self._json("POST", "/lookup", {"locations": [locate(given)]})
        entry_id: int | None = found["ids"][0]
        if entry_id is not None:
            excluded.append(entry_id)
        try:
            data = descriptors.read_picture(given)
        except SourceError:
            if entry_id is None:
                raise
            return entry_id
        with descriptors.naming(given):
            return self._upload(data)

    def _upload(self, data: bytes) -> str:
        limits.check(len(data), limits.UPLOAD_BYTES, "bytes in an upload")
        return str(self._decoded(self._send("POST", "/uploads", data))["id"])

    def _json(self, method: str, path: str, question: object = None) -> Any:
        # Escaped to ASCII, a file name that is no valid Unicode survives the journey.
        body = None if question is None else json.dumps(question).encode()
        return self._decoded(self._send(method, path, body, "application/json"))

    def _send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        media_type: str = "application/octet-stream",
    ) -> httpx.Response:
        try:
            headers = {"content-type": media_type}
            response = self._http.request(method, path, content=body, headers=headers)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise ServerError(f"cannot reach {self.url}: {cause}") from error
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise ServerError(f"{self.url} needs its token: set CISBOP_TOKEN to it")
        if not response.is_success:
            refusal = self._decoded(response)
            if refusal.get("kind") not in _ERRORS or response.status_code == httpx.codes.NOT_FOUND:
                raise self._not_cisbop(response)
            raise _ERRORS[refusal["kind"]](refusal["detail"])
        return response

    def _decoded(self, response: httpx.Response) -> dict[str, Any]:
        try:
            return dict(response.json())
        except (ValueError, TypeError) as error:
            raise self._not_cisbop(response) from error

    def _not_cisbop(self, response: httpx.Response) -> ServerError:
        answer = f"{response.status_code} {response.reason_phrase}"
        return ServerError(f"{self.url} answered {answer}, but not as `cisbop serve` does")


def _folder(under: str | os.PathLike[str]) -> str:
    """A whole path that does not exist here is the server's own, which resolving could spoil."""
    text = os.fspath(under)
    is_whole = text.startswith("/") or PureWindowsPath(text).is_absolute()
    return text if is_whole and not Path(text).exists() else locate(text)


def _as_hit(fields: dict[str, Any]) -> Hit:
    fields["cues"] = {label: CueScore(**score) for label, score in fields["cues"].items()}
    return Hit._make(fields[name] for name in Hit._fields)
