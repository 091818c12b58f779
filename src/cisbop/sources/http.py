"""Files on web servers, and the folders that their index pages describe."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from html.parser import HTMLParser
from itertools import compress
from typing import Any
from urllib.parse import unquote, urljoin

import httpx

from cisbop.decoding.formats import HEAD_BYTES, format_of, is_named_as_picture
from cisbop.errors import SourceError
from cisbop.sources import network
from cisbop.sources.listing import Exclusions, ListedFile, Unreadable
from cisbop.sources.locations import canonical_path, name_of, origin, split
from cisbop.sources.network import Child, Folder, Retries, TransientError

_AT_ONCE = 6  # What a browser asks of one server.
_PAGE_BYTES = 100_000_000
_NO_HEAD = {400, 403, 405, 501}  # A signed link is refused with any method but GET.


def read(address: str, only_pictures: bool) -> bytes | None:
    """The whole of a file, or None if `only_pictures` is set and it is no picture."""
    name = split(address).path if only_pictures else None

    def fetch() -> bytes | None:
        with request("GET", address) as response:
            data = network.download(checked(response).iter_bytes(), _size(response), name)
        if only_pictures and _is_page(response) and not format_of((data or b"")[:HEAD_BYTES]):
            raise SourceError("the server sent a web page in place of the picture")
        return data

    return Retries().run(fetch)


def walk(
    root: str, address: Callable[[str], str], exclusions: Exclusions
) -> Iterator[ListedFile | Unreadable]:
    """The file at `root`, or if that is an index page, every file under it."""
    site = _Site(root, address, exclusions)
    try:
        response = site.head(root, confined=False)
    except NotFoundError:
        response = None  # Some servers know a folder only by its name with a slash.
    if response is not None and _is_file(root, response):
        yield _file(root, response)
        return
    try:
        yield from network.walk(site.root, site.children, exclusions)
    except NotFoundError:
        if response is None:
            raise
        raise SourceError("a web page, not a picture or the index of a folder") from None


def gone(root: str, address: Callable[[str], str], locations: Sequence[str]) -> set[str]:
    """Those of `locations` of which the server says that they are missing, or have moved."""
    site = _Site(root, address, Exclusions((), root))

    def is_gone(location: str) -> bool:
        try:
            response = site.head(location)
        except SourceError as error:
            return isinstance(error, NotFoundError)
        path = canonical_path(split(str(response.url)).path)
        return path != split(location).path and not _is_page(response)

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return set(compress(locations, pool.map(is_gone, locations)))


class _Site:
    """The index pages under one URL."""

    def __init__(self, root: str, address: Callable[[str], str], exclusions: Exclusions) -> None:
        self.root = root.partition("?")[0]
        self.address = address
        self.exclusions = exclusions
        self.retries = Retries()

    def children(self, folder: str) -> list[Child]:
        """What the index page of `folder` links to, with the size and stamp of each file."""
        links = self.retries.run(lambda: self._links(folder))
        folders = [Folder(link[:-1]) for link in links if link.endswith("/")]
        files = [
            link
            for link in links
            if not link.endswith("/")
            and not network.is_hidden(link, self.root, self.exclusions, is_folder=False)
        ]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            probed = [*filter(None, pool.map(self._probe, files))]
        return [*probed, *folders, *network.cut_warning(folder, len(links))]

    def head(self, location: str, confined: bool = True) -> httpx.Response:
        """The headers of a file, without its content."""

        def ask() -> httpx.Response:
            within = self.root if confined else None
            with request("HEAD", self.address(location), within) as response:
                if response.status_code not in _NO_HEAD:
                    return checked(response)
            with request("GET", self.address(location), within) as response:
                return checked(response)

        return self.retries.run(ask)

    def _probe(self, location: str) -> Child | None:
        try:
            response = self.head(location)
        except NotFoundError:
            return None
        except SourceError as error:
            return Unreadable(location, str(error))
        if _is_file(location, response):
            return _file(location, response)
        return Folder(location) if response.url.path.endswith("/") else None

    def _links(self, folder: str) -> list[str]:
        """The links on a folder's page that lead further down, without their sorting queries."""
        parser, length = _LinkParser(), 0
        with request("GET", self.address(f"{folder}/"), self.root) as response:
            if not _is_page(checked(response)):
                raise SourceError("the server gives no index page for this folder")
            for text in response.iter_text():
                if (length := length + len(text)) > _PAGE_BYTES:
                    raise SourceError(f"the index page is past the limit of {_PAGE_BYTES:,} bytes")
                parser.feed(text)
        page = bare(str(response.url))
        base = page.rstrip("/") + "/"
        links = set()
        for href in parser.hrefs:
            with suppress(SourceError, ValueError):  # Such as mailto:
                link = bare(urljoin(page, href))
                if link.startswith(base) and _leads_down(name := link[len(base) :]):
                    links.add(f"{folder}/{name}")
        return sorted(links)


class _LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.hrefs: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            self.hrefs.add(href.strip())


def _leads_down(path: str) -> bool:
    return not {"", ".", ".."} & set(unquote(path).removesuffix("/").split("/"))


def _is_page(response: httpx.Response) -> bool:
    return "html" in response.headers.get("Content-Type", "").lower()


def _is_file(location: str, response: httpx.Response) -> bool:
    """A page under a picture's name may be a passing "busy" page. Reading it will tell."""
    named = is_named_as_picture(name_of(location)) and not response.url.path.endswith("/")
    return named or not _is_page(response)


def _size(response: httpx.Response) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else -1


def _file(location: str, response: httpx.Response) -> ListedFile:
    if _is_page(response):
        return ListedFile(location, -1, "")
    stamp = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
    return ListedFile(location, _size(response), stamp)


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
