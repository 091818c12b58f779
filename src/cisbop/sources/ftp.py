"""Files and folders on FTP servers."""

import ftplib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import unquote

from cisbop.errors import SourceError
from cisbop.sources import network
from cisbop.sources.listing import Exclusions, ListedFile, Unreadable
from cisbop.sources.locations import canonical_path, escape, split
from cisbop.sources.network import Child, Folder, Retries, TransientError

# Latin-1 maps each byte to itself, so names pass through whatever the server's encoding is.
_BYTES = "latin-1"
_CHUNK_BYTES = 1 << 16
_UNKNOWN_COMMAND = ("500", "502")


class _Client(ftplib.FTP):
    """Keeps the server's last reply, which `ftplib` drops after a listing."""

    last_reply = ""

    def getmultiline(self) -> str:
        self.last_reply = super().getmultiline()
        return self.last_reply


class _Idle(threading.local):
    """A thread's last connection, kept because logging in takes longer than most downloads."""

    login: object = None
    ftp: _Client | None = None


_idle = _Idle()


def read(address: str, only_pictures: bool) -> bytes | None:
    """The whole of a file, or None if `only_pictures` is set and it is no picture."""
    path = _path(address)

    def fetch() -> bytes | None:
        with _connection(address) as ftp:
            size = _size(ftp, path)
            with ftp.transfercmd(f"RETR {path}") as stream:
                chunks = iter(partial(stream.recv, _CHUNK_BYTES), b"")
                data = network.download(chunks, size, path if only_pictures else None)
            if data is None:
                ftp.close()  # Servers disagree on what to answer to a transfer that is broken off.
            else:
                ftp.voidresp()
            return data

    return Retries().run(fetch)


def walk(
    root: str, address: Callable[[str], str], exclusions: Exclusions
) -> Iterator[ListedFile | Unreadable]:
    """The file at `root`, or every file under it."""
    retries = Retries()

    def probe() -> ListedFile | Folder:
        with _connection(address(root)) as ftp:
            return _probe(ftp, root)

    def children(folder: str) -> list[Child]:
        with _connection(address(folder)) as ftp:
            return list(_children(ftp, folder))

    top = retries.run(probe)
    if isinstance(top, ListedFile):
        yield top
    else:
        yield from network.walk(root, lambda at: retries.run(partial(children, at)), exclusions)


def _children(ftp: _Client, folder: str) -> Iterator[Child]:
    ftp.cwd(_path(folder))
    listed: list[tuple[str, dict[str, str]]]
    try:
        listed = list(ftp.mlsd())
    except ftplib.error_perm as error:
        if not str(error).startswith(_UNKNOWN_COMMAND):
            raise
        # The dates in a LIST have no fixed form, so each file is asked about instead.
        listed = [(name, {}) for name in ftp.nlst()]
    is_cut = "truncated" in ftp.last_reply.lower()  # Pure-FTPd: "226 Output truncated to ..."
    yield from network.cut_warning(folder, len(listed), is_certain=is_cut)
    ftp.voidcmd("TYPE I")
    for name, facts in listed:
        kind = facts.get("type", "").lower()
        if kind in ("cdir", "pdir") or name in (".", "..") or "/" in name:
            continue
        escaped = escape(name.encode(_BYTES).decode(errors="surrogateescape"))
        location = f"{folder}/{canonical_path(escaped)}"
        if kind == "dir":
            yield Folder(location)
        elif kind == "file" and facts.get("size", "").isdecimal() and "modify" in facts:
            yield ListedFile(location, int(facts["size"]), _stamp(facts["modify"]))
        else:
            try:
                yield _probe(ftp, location)
            except ftplib.error_perm as error:
                yield Unreadable(location, _reason(error))


def _probe(ftp: ftplib.FTP, location: str) -> ListedFile | Folder:
    path = _path(location)
    with suppress(ftplib.error_perm):
        ftp.cwd(path)
        return Folder(location)
    try:
        stamp = _stamp(ftp.voidcmd(f"MDTM {path}")[4:])
    except ftplib.error_perm as error:
        if not str(error).startswith(_UNKNOWN_COMMAND):
            raise
        stamp = ""
    return ListedFile(location, _size(ftp, path), stamp)


def _size(ftp: ftplib.FTP, path: str) -> int:
    with suppress(ftplib.error_perm):
        if (size := ftp.size(path)) is not None:
            return size
    return -1


def _stamp(date: str) -> str:
    """Whole seconds, on which a listing and a question about one file agree."""
    return date.strip().partition(".")[0]


def _path(url: str) -> str:
    path = unquote(canonical_path(split(url).path), _BYTES) or "/"
    if "\r" in path or "\n" in path:
        raise SourceError("FTP cannot name a file with a line break in it")
    return path


@contextmanager
def _connection(address: str) -> Iterator[_Client]:
    """A logged-in connection in binary mode. After any failure it is not used again."""
    url = split(address)
    user, password = network.credentials(url) or ("", "")
    login = (url.hostname, url.port, user, password)
    ftp, _idle.ftp = _idle.ftp or _Client(timeout=network.TIMEOUT, encoding=_BYTES), None
    try:
        if ftp.sock is None or _idle.login != login:
            ftp.close()
            ftp.connect(url.hostname or "", url.port or ftplib.FTP_PORT, network.TIMEOUT)
            ftp.login(*(text.encode().decode(_BYTES) for text in (user, password)))
            with suppress(ftplib.error_perm):
                ftp.sendcmd("OPTS UTF8 ON")
            ftp.voidcmd("TYPE I")
        yield ftp
        _idle.login, _idle.ftp = login, ftp
    except (ftplib.error_perm, ValueError) as error:
        raise SourceError(_reason(error)) from None
    except ftplib.all_errors as error:
        raise TransientError(_reason(error)) from None
    finally:
        if _idle.ftp is None:
            ftp.close()


def _reason(error: Exception) -> str:
    if str(error).startswith("530"):
        return "the FTP server refused the login: put the user and password in .netrc"
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    return "FTP: " + (str(error).strip().partition("\n")[0] or "the server closed the connection")
