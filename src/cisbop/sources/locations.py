"""Canonical locations, each with one spelling and nothing secret in it, and lists of them."""

import os
import re
from collections.abc import Callable, Container
from pathlib import Path
from unicodedata import normalize
from urllib.parse import SplitResult, quote, unquote, unquote_plus, urlsplit

from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import QueryError, SourceError
from cisbop.sources.file_systems import as_spelled_on_disk
from cisbop.text import decode_text

Location = str | os.PathLike[str]

ITEM_PREFIX = "item:"

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
# Servers take these the same whether they are escaped or not; `+`, `;` and `/` they may not.
_PLAIN = "!$&'()*,=@:"
_SECRET_NAME = re.compile(
    r"signature|token|secret|passw|credential|(api|access|auth|rl)[-_]?key|session"
    r"|^x-(amz|goog|oss)-|(^|[-_.])(sig|sign|auth|authorization|pass|pwd|jwt|hmac)($|[-_.])"
)
# What changes with the signature when S3, CloudFront, Google or Azure signs a link again.
_SIGNING_NAME = re.compile(r"expires|policy|key-pair-id|googleaccessid|s[eiprstv]|s(k.+|pr|rt|ip)")
# As in ftp://me:2024/pw@host, which parses as a host, a port and a path.
_SPLIT_PASSWORD = re.compile(r"\w+://[^/?#:]*:[^/?#]*[/?#].*@([^/?#]*)(/?)")
_ADDRESS = re.compile(r"localhost|\d+(\.\d+){3}|.*:.*")
_DIGEST = re.compile(r"[0-9a-f]{32,}")
_SORT_ORDER = re.compile(r"C=[A-Z][;&]O=[AD]")


def scheme_of(location: str) -> str | None:
    """The scheme of a URL in lower case, or None for a path."""
    found = _SCHEME.match(location)
    return found[1].lower() if found else None


def is_local(location: str) -> bool:
    """Whether `location` is on this machine's file system."""
    return scheme_of(location) in (None, "file") and not is_item(location)


def is_item(location: str) -> bool:
    """Whether `location` is that of a picture that was put under a caller's own key."""
    return location.startswith(ITEM_PREFIX)


def locate(given: str | os.PathLike[str]) -> str:
    """The canonical location of a path or URL. It never ends in a slash, unless it is a root.

    A path becomes absolute, with its links resolved. A URL loses its user, password, signature
    and tokens, so that the result is safe to store and to print. An item's stays as it is.
    """
    if isinstance(given, str) and is_item(given):
        return given
    text = as_path(os.fspath(given))
    scheme = scheme_of(text)
    if not text or "\0" in text:
        raise SourceError("a location cannot be empty or hold a null character")
    if scheme is None:
        path = os.path.expanduser(text)  # noqa: PTH111 (Path's raises on ~name)
        return as_spelled_on_disk(os.path.realpath(path))
    if scheme == "s3":
        return _locate_s3(text)
    if scheme not in _DEFAULT_PORTS:
        raise SourceError(f"{scheme}:// is not supported: use a path, http(s)://, ftp:// or s3://")
    url = split(text)
    if _has_split_password(text, url):
        raise SourceError(
            "a URL seems to have / ? or # in its password: write them as %2F %3F %23. "
            "If it has no password, write its @ as %40"
        )
    query = "&".join(split_query(url.query)[0])
    return origin(url) + canonical_path(url.path).rstrip("/") + (f"?{query}" if query else "")


def held_folder(given: str, holds: Callable[[str], bool], remedy: str) -> str:
    """The location of a folder in a catalogue, which may be of a drive that is not there."""
    if holds(given):
        return given
    location = locate(given)
    for spelling in (location, *(normalize(form, location) for form in ("NFD", "NFC"))):
        if holds(spelling):
            return spelling
    raise QueryError(f"no picture lies under {location}: {remedy}")


def _has_split_password(text: str, url: SplitResult) -> bool:
    found = _SPLIT_PASSWORD.match(text)
    if not found or _ADDRESS.fullmatch(url.hostname or ""):  # No user has such a name.
        return False
    return bool(found[2]) or not is_named_as_picture(found[1])  # Not icon@2x.png.


def as_path(text: str) -> str:
    """The path that a file:// URL stands for. Anything else comes back as it is."""
    if scheme_of(text) != "file":
        return text
    host, slash, path = unquote(text[len("file://") :], errors="surrogateescape").partition("/")
    if host.lower() not in ("", "localhost"):
        return f"//{host}{slash}{path}"
    return path if os.path.splitdrive(path)[0] else slash + path


def _locate_s3(text: str) -> str:
    """Keys are taken literally, as the AWS tools take them."""
    path = text[len("s3://") :].rstrip("/")
    if not re.match(r"[\w.-]+(/|$)", path):
        raise SourceError("expected s3://bucket/prefix, with credentials in the AWS settings")
    return f"s3://{path}"


def split(url: str) -> SplitResult:
    """The parts of an HTTP or FTP URL. The error does not quote it, as it may hold a password."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise SourceError("a URL has no valid host and port; in a password, write / ? # as %2F %3F %23")


def origin(url: SplitResult) -> str:
    """Scheme, host and any unusual port."""
    host = f"[{url.hostname}]" if ":" in (url.hostname or "") else url.hostname
    port = "" if url.port in (None, _DEFAULT_PORTS.get(url.scheme)) else f":{url.port}"
    return f"{url.scheme}://{host}{port}"


def canonical_path(path: str) -> str:
    """A URL's path, escaped in the same way however it was typed or linked."""
    pieces = re.split(r"(%2[BFbf]|%3[Bb]|[/+;])", path)
    pieces[::2] = (escape(unquote(piece, errors="surrogateescape")) for piece in pieces[::2])
    pieces[1::2] = (piece.upper() for piece in pieces[1::2])
    return "".join(pieces)


def escape(name: str) -> str:
    """A file's name as part of a URL."""
    return quote(name, safe=_PLAIN, errors="surrogateescape")


def split_query(query: str) -> tuple[list[str], list[str]]:
    """The parameters that say which file is meant, and those that grant access to it."""
    if _SORT_ORDER.fullmatch(query):
        return [], []
    parameters = [parameter for parameter in query.split("&") if parameter]
    secret = [parameter for parameter in parameters if _is_secret(parameter)]
    if any(_name(parameter) in ("sig", "signature") for parameter in secret):
        secret = [p for p in parameters if p in secret or _SIGNING_NAME.fullmatch(_name(p))]
    return [parameter for parameter in parameters if parameter not in secret], secret


def _name(parameter: str) -> str:
    return unquote_plus(parameter.partition("=")[0]).lower()


def _is_secret(parameter: str) -> bool:
    name, value = _name(parameter), parameter.partition("=")[2]
    # These grant access on some servers, and name a file or a photo session on others.
    if name in ("key", "session"):
        return not (is_named_as_picture(value) or (value.isdecimal() and len(value) < 12))
    return bool(_SECRET_NAME.search(name) or (name == "s" and _DIGEST.fullmatch(value)))


def separator(location: str) -> str:
    return os.sep if is_local(location) else "/"


def name_of(location: str) -> str:
    """A file's own name, without the escapes or the query of a URL."""
    if scheme_of(location) in _DEFAULT_PORTS:
        return unquote(split(location).path.rpartition("/")[2], errors="surrogateescape")
    return location.rpartition(separator(location))[2]


def relative_path(location: str, folder: str) -> str:
    """The path from `folder` to a location inside it, unescaped and with forward slashes."""
    slash = separator(folder)
    path = location[len(folder.rstrip(slash)) + 1 :].replace(slash, "/")
    return unquote(path, errors="surrogateescape") if scheme_of(folder) in _DEFAULT_PORTS else path


def enclosing(location: str, folders: Container[str]) -> str | None:
    """The innermost of `folders` that is `location` or holds it."""
    slash = separator(location)
    while location not in folders:
        location, is_deeper, _ = location.rpartition(slash)
        if not is_deeper:
            return None
        if location + slash in folders:  # The root of a drive.
            return location + slash
    return location


def is_inside(location: str, folder: str) -> bool:
    return location.startswith(folder.rstrip(separator(folder)) + separator(folder))


def span(folder: str | None) -> tuple[bytes, bytes]:
    """The half-open range of the encoded locations inside a folder, or with None of all."""
    if folder is None:
        return b"", b"\xff"
    slash = separator(folder)
    stem = os.fsencode(folder.rstrip(slash))
    return stem + slash.encode(), stem + bytes([ord(slash) + 1])


_SUFFIXES = {".txt", ".lst", ".list"}
_QUOTED = re.compile(r"""(["'])(.*)\1""")


def is_list(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a local text file, whose lines are the sources that are meant."""
    text = as_path(os.fspath(path))
    named = is_local(text) and Path(text).suffix.lower() in _SUFFIXES
    return named and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (never raise)


def read_list(data: bytes) -> list[str]:
    """The paths and URLs in a list, ready for `open_source`: a URL keeps any secret."""
    text = decode_text(data)
    # `find -print0` ends each name with a null. UTF-16 without its mark has one after each
    # letter, and its first slash would name the whole disk.
    if re.search(r"(?:^|\0)(?:/|.\0.)\0", text):
        raise SourceError("the list has null characters within its lines: save it as UTF-8")
    # Not splitlines(), which also splits at characters that a name may hold.
    return [location for line in re.split("[\r\n\0]", text) if (location := _location(line))]


def _location(line: str) -> str:
    bare = line.strip().lstrip("\ufeff\u202a")  # Windows copies paths behind an invisible mark.
    if quoted := _QUOTED.fullmatch(bare):
        bare = quoted[2]
    return line if bare != line and os.path.lexists(line) else as_path(bare)
