"""What keeps a server safe. Each guard works on its own:

app.add_middleware(BoundedBodies, limit=10_000)
app.add_middleware(SameOriginWrites)
app.add_middleware(SecurityHeaders)
answer_errors_as_json(app)
"""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cisbop import errors, limits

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
    policy: str = POLICY

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["content-security-policy"] = self.policy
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
