"""Files on web servers, and the folders that their index pages describe."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urljoin

import httpx

from cisbop.errors import SourceError
from cisbop.sources import network
from cisbop.sources.listing import Exclusions, ListedFile, Unreadable
from cisbop.sources.locations import canonical_path, locate, origin, split
from cisbop.sources.network import Child, Folder, Retries, TransientError

_AT_ONCE = 6  # What a browser asks of one server.
_REDIRECTS = 10
_PAGE_BYTES = 100_000_000
_NO_HEAD = {400, 403, 405, 501}  # A signed link is refused with any method but GET.


class _NotFoundError(SourceError):
    pass


def read(address: str, only_pictures: bool) -> bytes | None:
    """The whole of a file, or None if `only_pictures` is set and it is no picture."""
    name = split(address).path if only_pictures else None

    def fetch() -> bytes | None:
        with _request("GET", address) as response:
            return network.download(_checked(response).iter_bytes(), _size(response), name)

    return Retries().run(fetch)


def walk(
    root: str, address: Callable[[str], str], exclusions: Exclusions
) -> Iterator[ListedFile | Unreadable]:
    """The file at `root`, or if that is an index page, every file under it."""
    site = _Site(root, address, exclusions)
    try:
        response = site.head(root, confined=False)
    except _NotFoundError:
        response = None  # Some servers know a folder only by its name with a slash.
    if response is not None and not _is_page(response):
        yield _file(root, response)
        return
    try:
        yield from network.walk(site.root, site.children, exclusions)
    except _NotFoundError:
        if response is None:
            raise
        raise SourceError("a web page, not a picture or the index of a folder") from None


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
            return [*filter(None, pool.map(self._probe, files)), *folders]

    def head(self, location: str, confined: bool = True) -> httpx.Response:
        """The headers of a file, without its content."""

        def ask() -> httpx.Response:
            within = self.root if confined else None
            with _request("HEAD", self.address(location), within) as response:
                if response.status_code not in _NO_HEAD:
                    return _checked(response)
            with _request("GET", self.address(location), within) as response:
                return _checked(response)

        return self.retries.run(ask)

    def _probe(self, location: str) -> Child | None:
        try:
            response = self.head(location)
        except _NotFoundError:
            return None
        except SourceError as error:
            return Unreadable(location, str(error))
        if _is_page(response) and response.url.path.endswith("/"):
            return Folder(location)
        return _file(location, response)

    def _links(self, folder: str) -> list[str]:
        """Only links that lead further down count, and not their queries, which merely sort."""
        parser, length = _LinkParser(), 0
        with _request("GET", self.address(f"{folder}/"), self.root) as response:
            if not _is_page(_checked(response)):
                raise SourceError("the server gives no index page for this folder")
            for text in response.iter_text():
                if (length := length + len(text)) > _PAGE_BYTES:
                    raise SourceError(f"the index page is past the limit of {_PAGE_BYTES:,} bytes")
                parser.feed(text)
        page = _bare(str(response.url))
        base = page.rstrip("/") + "/"
        links = set()
        for href in parser.hrefs:
            with suppress(SourceError, ValueError):  # Such as mailto:
                link = _bare(urljoin(page, href))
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


def _bare(url: str) -> str:
    parts = split(url)
    return origin(parts) + canonical_path(parts.path)


def _leads_down(path: str) -> bool:
    return not {"", ".", ".."} & set(unquote(path).removesuffix("/").split("/"))


def _is_within(url: str, root: str) -> bool:
    """Moving from http to https does not count as leaving."""
    return f"{_bare(url)}/".startswith((f"{root}/", f"{root}/".replace("http:", "https:", 1)))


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
def _request(method: str, address: str, within: str | None = None) -> Iterator[httpx.Response]:
    """A response with its content unread. Redirects are followed, as far as they stay `within`."""
    url, client = split(address), _client()
    target = origin(url) + canonical_path(url.path) + (f"?{url.query}" if url.query else "")
    auth = network.credentials(url)
    try:
        request = client.build_request(method, target, timeout=network.TIMEOUT)
        for _ in range(_REDIRECTS):
            with closing(client.send(request, stream=True, auth=auth)) as response:
                if method == "HEAD":
                    response.read()  # Which frees the connection for the next request.
                if response.next_request is None:
                    yield response
                    return
            # HTTPX carries the password over only if the redirect stays on the same server.
            request, auth = response.next_request, None
            if within and not _is_within(str(request.url), within):
                raise SourceError(f"redirects out of the source, to {locate(str(request.url))}")
    except httpx.TimeoutException:
        raise TransientError("the server did not answer in time") from None
    except httpx.ConnectError as error:
        raise TransientError(f"cannot connect: {error}") from None
    except (httpx.NetworkError, httpx.RemoteProtocolError):
        raise TransientError("the server broke off its answer") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise SourceError(f"the request failed ({type(error).__name__})") from None
    raise SourceError("too many redirects")


def _checked(response: httpx.Response) -> httpx.Response:
    status = response.status_code
    if response.is_success:
        return response
    reason = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in (404, 410):
        raise _NotFoundError(reason)
    if status == 401:
        raise SourceError(f"{reason}: put the user and password in .netrc")
    raise (TransientError if status in network.BUSY else SourceError)(reason)


def _is_page(response: httpx.Response) -> bool:
    return "html" in response.headers.get("Content-Type", "").lower()


def _size(response: httpx.Response) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else -1


def _file(location: str, response: httpx.Response) -> ListedFile:
    stamp = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
    return ListedFile(location, _size(response), stamp)
