"""What keeps a server safe: its guards, and who may read and write.

Without a token, only this machine may read. With one, whoever holds it may. Writing has a token
of its own, which also reads.
"""

import asyncio
import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cisbop import errors, limits
from cisbop.errors import ServerError
from cisbop.web.serving import is_loopback

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
"""Only the server's own files run: no inline script or style, and no text parsed as HTML."""

_SILENCE_SECONDS = 30
_STATUS_OF: dict[type, int] = {
    errors.LimitError: 413,
    errors.SourceError: 409,
    errors.LibraryError: 409,
}
_KIND_OF = {410: "QueryError", 413: "LimitError"}


class Json(JSONResponse):
    """JSON in ASCII, which can carry a file name that is no valid Unicode. Takes dataclasses."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":"), default=vars).encode()


def refusal(
    status: int, detail: str, kind: str = "ServerError", headers: Mapping[str, str] | None = None
) -> Response:
    """The one shape of every error. `kind` names a class in `cisbop.errors`."""
    return Json({"detail": detail, "kind": kind}, status, headers)


def answer_errors_as_json(app: FastAPI) -> None:
    """Give expected failures a 4xx status and their cause in one line."""

    @app.exception_handler(errors.CisbopError)
    async def expected(_: Request, error: errors.CisbopError) -> Response:
        kind = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
        return refusal(_STATUS_OF.get(kind, 422), str(error), kind.__name__)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if isinstance(first.get("input"), bytes):
            return refusal(422, "send the body as Content-Type: application/json", "QueryError")
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return refusal(422, f"{place}: {first['msg']}", "QueryError")

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        kind = _KIND_OF.get(error.status_code, "ServerError")
        return refusal(error.status_code, error.detail, kind, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return refusal(400, "the request ended before its body did")


@dataclass
class SecurityHeaders:
    """Tell browsers to run only our scripts, and to let no other site frame or embed us."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["content-security-policy"] = POLICY
                headers["cross-origin-resource-policy"] = "same-origin"
                headers["referrer-policy"] = "same-origin"
                headers["x-content-type-options"] = "nosniff"
                # Browsers ask again before reuse, so an upgrade never runs beside old scripts.
                headers.setdefault("cache-control", "no-cache")
            await send(message)

        await self.app(scope, receive, send_with_headers)


@dataclass
class SameOriginWrites:
    """Refuse all but reading to another site's page. Programs send no origin, and pass."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writes = scope["type"] == "http" and scope["method"] not in ("GET", "HEAD", "OPTIONS")
        if writes and _is_cross_origin(Headers(scope=scope)):
            await refusal(403, "another site's page may not send this")(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def _is_cross_origin(headers: Headers) -> bool:
    # The browser's own verdict comes first: it stays right behind a proxy that rewrites Host.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


@dataclass
class BoundedBodies:
    """Refuse a body that stalls or passes `limit` bytes. `larger` has limits by start of path."""

    app: ASGIApp
    limit: int
    larger: Mapping[str, int] = field(default_factory=dict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        own = (limit for start, limit in self.larger.items() if scope["path"].startswith(start))
        limit, received = next(own, self.limit), 0
        silence: float | None = _SILENCE_SECONDS
        declared = int(Headers(scope=scope).get("content-length", 0))

        async def receive_within_limit() -> Message:
            nonlocal received, silence
            _check_size(declared, limit)
            try:
                async with asyncio.timeout(silence):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, f"the upload stalled for {silence} s") from error
            # After the body, a call only waits for the client to leave.
            silence = silence if message.get("more_body") else None
            received += len(message.get("body", b""))
            _check_size(received, limit)
            return message

        await self.app(scope, receive_within_limit, send)


def _check_size(size: int, limit: int) -> None:
    try:
        limits.check(size, limit, "bytes in a request")
    except errors.LimitError as error:
        # FastAPI turns any other exception from a body into a 400 that gives no cause.
        raise HTTPException(413, str(error)) from error


_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PROXIES_ADD = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_COOKIE_SECONDS = 30 * 24 * 3600
_PROTECTED, _OPEN = ("/api/", "/metrics"), ("/api/health", "/api/ready")


@dataclass(frozen=True)
class Tokens:
    """A server's two secrets. Either may be absent."""

    read: str | None = field(default=None, repr=False)
    write: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not all(re.fullmatch("[!-~]*", token or "") for token in (self.read, self.write)):
            raise ServerError("a token holds only ASCII letters, digits and punctuation")
        if self.write and self.write == self.read:
            raise ServerError("CISBOP_WRITE_TOKEN is the token that readers have: choose another")

    def held_by(self, request: HTTPConnection) -> str | None:
        """The token that a request shows, as its bearer token or else as its cookie."""
        bearer = _bearer(request)
        offered = _digest(bearer) if bearer else request.cookies.get(_cookie_name(request), "")
        for token in (self.read, self.write):
            if token and secrets.compare_digest(offered.encode(), _digest(token).encode()):
                return token
        return None

    def allow_writing(self, request: HTTPConnection) -> bool:
        return bool(self.write) and self.held_by(request) == self.write


def choose_token(host: str, given: str | None) -> str | None:
    """The token to demand on `host`: the one given, or a new one if others can reach it."""
    return given or (None if is_loopback(host) else new_token())


def new_token() -> str:
    return secrets.token_urlsafe(24)


@dataclass
class LocalOnly:
    """Refuse requests sent to any name but localhost: a site can point its name at 127.0.0.1."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_local(Headers(scope=scope)):
            cause = "this server answers only on localhost: start it with --token to go beyond"
            await refusal(403, cause)(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    return is_loopback(host_name(headers)) and not any(name in headers for name in _PROXIES_ADD)


def host_name(headers: Headers) -> str:
    """The name that a request was sent to, in lower case. Empty if it gives no valid one."""
    host = _HOST.fullmatch(headers.get("host", "").lower())
    return (host["ipv6"] or host["name"]) if host else ""


def is_https(request: HTTPConnection) -> bool:
    """Whether the browser used HTTPS, to this server or to a proxy in front of it."""
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))


@dataclass
class TokenRequired:
    """Demand either token for the API and the metrics, except for the two health checks."""

    app: ASGIApp
    tokens: Tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        is_protected = path.startswith(_PROTECTED) and path not in _OPEN
        if not is_protected or self.tokens.held_by(HTTPConnection(scope)):
            await self.app(scope, receive, send)
            return
        cause = (
            "this server refused the token: ask its owner for the current one"
            if _bearer(HTTPConnection(scope))
            else "this server needs its token: send `Authorization: Bearer TOKEN`"
        )
        await refusal(401, cause, headers={"www-authenticate": "Bearer"})(scope, receive, send)


def sign_in(request: HTTPConnection, tokens: Tokens) -> Response:
    """Give a browser that has shown a token a cookie for it, since an <img> sends no header."""
    response = Response(status_code=204)
    if token := tokens.held_by(request):
        response.set_cookie(
            _cookie_name(request),
            _digest(token),
            max_age=_COOKIE_SECONDS,
            secure=is_https(request),
            httponly=True,
            samesite="strict",
        )
    return response


def _bearer(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies among a host's ports, and each may serve another library."""
    return f"cisbop-{request.scope['server'][1]}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
