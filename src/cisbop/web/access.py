"""Who may ask: without a token, this machine alone; with one, whoever holds it."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cisbop.errors import ServerError
from cisbop.web.guards import refusal
from cisbop.web.serving import is_loopback

_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_PROXIES_ADD = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_COOKIE_SECONDS = 30 * 24 * 3600


def choose_token(host: str, given: str | None) -> str | None:
    """The token to demand on `host`: the one given, or a new one if others can reach it."""
    if given and not re.fullmatch("[!-~]+", given):
        raise ServerError("a token holds only ASCII letters, digits and punctuation")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


@dataclass
class LocalOnly:
    """Refuse a request that was sent to another name: a site can point its own at 127.0.0.1."""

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
    """Whether the browser spoke HTTPS, be it to a proxy on another machine."""
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))


@dataclass
class TokenRequired:
    """Demand the token under /api, as a bearer token or as the cookie that `sign_in` sets."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if path.startswith("/api/") and path != "/api/health" and not self._admits(scope):
            cause = "this server needs its token: send `Authorization: Bearer TOKEN`"
            await refusal(401, cause, headers={"www-authenticate": "Bearer"})(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        request = HTTPConnection(scope)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = request.cookies.get(_cookie_name(request), "")
        if scheme.lower() == "bearer":
            offered = _digest(bearer.strip())
        return secrets.compare_digest(offered.encode(), _digest(self.token).encode())


def sign_in(request: HTTPConnection, token: str | None) -> Response:
    """Give a browser that has shown the token a cookie, since an <img> can send no header."""
    response = Response(status_code=204)
    if token:
        response.set_cookie(
            _cookie_name(request),
            _digest(token),
            max_age=_COOKIE_SECONDS,
            secure=is_https(request),
            httponly=True,
            samesite="strict",
        )
    return response


def _cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies among a host's ports, and each may serve another library."""
    return f"cisbop-{request.scope['server'][1]}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
