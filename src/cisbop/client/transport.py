"""Requests to the API of `cisbop serve`, whose refusals become the errors that it met."""

import json
import os
from typing import Any, TypeAlias
from urllib.parse import unquote

import httpx

from cisbop import errors
from cisbop.errors import ServerError
from cisbop.sources.http_requests import new_client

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
