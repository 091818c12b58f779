"""One request to a web server: its redirects, its failures, and the pauses that it asks for."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any

import httpx

from cisbop.errors import SourceError
from cisbop.sources import network
from cisbop.sources.locations import canonical_path, origin, split
from cisbop.sources.network import TransientError

_REDIRECTS = 10
_LONGEST_WAIT = 60.0

# By server, the time at which its last Retry-After runs out.
_not_before: dict[str, float] = {}


class NotFoundError(SourceError):
    """The server says that it has no such file."""


def new_client(**settings: Any) -> httpx.Client:
    """A client that follows the environment's proxy settings, unless told otherwise."""
    try:
        return httpx.Client(**settings)
    except (httpx.InvalidURL, ValueError, ImportError) as error:
        # The error itself may quote a proxy's password.
        raise SourceError(
            "cannot follow HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY: "
            "give proxies as http:// URLs, and exceptions as plain host names"
        ) from error


@cache
def _client() -> httpx.Client:
    # Uncompressed, so that a size and an ETag are those of the file itself.
    return new_client(headers={"User-Agent": "cisbop", "Accept-Encoding": "identity"})


@contextmanager
def request(method: str, address: str, within: str | None = None) -> Iterator[httpx.Response]:
    """A response with its content unread. Redirects are followed, as far as they stay `within`."""
    url, client = split(address), _client()
    target = origin(url) + canonical_path(url.path) + (f"?{url.query}" if url.query else "")
    auth = network.credentials(url)
    try:
        asked = client.build_request(method, target, timeout=network.TIMEOUT)
        for _ in range(_REDIRECTS):
            _await_turn(server := origin(split(str(asked.url))))
            with closing(client.send(asked, stream=True, auth=auth)) as response:
                if response.status_code in network.BUSY:
                    _not_before[server] = time.monotonic() + _retry_after(response)
                if method == "HEAD":
                    response.read()  # Which frees the connection for the next request.
                if response.next_request is None:
                    yield response
                    return
            # HTTPX carries the password over only if the redirect stays on the same server.
            asked, auth = response.next_request, None
            if within and not _is_within(str(asked.url), within):
                raise SourceError(
                    f"redirects out of the source, to {bare(str(asked.url)).rstrip('/')}"
                )
    except httpx.TimeoutException:
        raise TransientError("the server did not answer in time") from None
    except httpx.ConnectError as error:
        raise TransientError(f"cannot connect: {error}") from None
    except (httpx.NetworkError, httpx.RemoteProtocolError):
        raise TransientError("the server broke off its answer") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise SourceError(f"the request failed ({type(error).__name__})") from None
    raise SourceError("too many redirects")


def checked(response: httpx.Response) -> httpx.Response:
    """`response`, unless its status is that of a failure."""
    status = response.status_code
    if response.is_success:
        return response
    reason = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in (404, 410):
        raise NotFoundError(reason)
    if status == 401:
        raise SourceError(f"{reason}: put the user and password in .netrc")
    raise (TransientError if status in network.BUSY else SourceError)(reason)


def bare(url: str) -> str:
    """`url` without its password and query."""
    parts = split(url)
    return origin(parts) + canonical_path(parts.path)


def _is_within(url: str, root: str) -> bool:
    """Moving from http to https does not count as leaving."""
    return f"{bare(url)}/".startswith((f"{root}/", f"{root}/".replace("http:", "https:", 1)))


def _retry_after(response: httpx.Response) -> float:
    """The header gives either a number of seconds or a date."""
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) - time.time() if date else 0


def _await_turn(server: str) -> None:
    wait = _not_before.get(server, 0) - time.monotonic()
    if wait > _LONGEST_WAIT:
        raise SourceError(f"the server is busy, and asks for a pause of {wait / 60:,.0f} min")
    time.sleep(max(wait, 0))
