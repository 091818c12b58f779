"""Who may read and who may write.

Without a token, only this machine may read. With one, whoever holds it may. Writing has a token
of its own, which also reads.
"""

import hashlib
import re
import secrets
from dataclasses import dataclass, field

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
