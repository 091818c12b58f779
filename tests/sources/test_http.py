"""Web servers that are slow, busy, odd or misleading."""

import threading
import time
from email.utils import formatdate

import pytest

from cisbop import limits
from cisbop.errors import LimitError, SourceError
from cisbop.sources import ListedFile, Unreadable, http, network, open_source, read
from cisbop.sources.http import new_client
from tests.decoding.samples import write_tree
from tests.servers import http_server


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "served", ["secret.jpg", "pub/a.jpg", "pub/sub/b.jpg"])


def listed(server, path="/pub"):
    entries = open_source(server.url + path).list()
    return sorted((entry.location.removeprefix(server.url), type(entry)) for entry in entries)


BOTH = [("/pub/a.jpg", ListedFile), ("/pub/sub/b.jpg", ListedFile)]


def test_a_listing_stays_under_its_source(folder):
    with http_server(folder) as other:
        links = ["../", "/", "../secret.jpg", "%2e%2e/secret.jpg", "..%2Fsecret.jpg", "./", "#top"]
        links += ["?C=N;O=D", "mailto:me", "http://[", f"{other.url}/pub/a.jpg", "dead.jpg"]
        links += ["a.jpg", "/pub/a.jpg?download=1", "sub", "sub/"]
        (folder / "pub" / "index.html").write_text("".join(f'<A HREF="{to}">' for to in links))
        with http_server(folder) as server:
            assert listed(server) == BOTH
    assert not other.requests
    assert all(path.startswith("/pub") and "secret" not in path for _, path in server.requests)


def test_a_redirect_is_followed_for_a_file_but_takes_no_listing_or_password_away(folder):
    passwords = []

    def watch(handler):
        passwords.append(handler.headers["Authorization"])

    def redirect(handler):
        away = handler.path.startswith("/pub/sub/")
        return away and handler.reply(302, Location=other.url + handler.path + "?token=hunter2")

    with (
        http_server(folder, intercept=watch) as other,
        http_server(folder, intercept=redirect) as server,
    ):
        [moved] = [e for e in open_source(server.url + "/pub").list() if isinstance(e, Unreadable)]
        assert moved.reason == f"redirects out of the source, to {other.url}/pub/sub"
        assert not other.requests
        assert read(server.url.replace("//", "//me:pw@") + "/pub/sub/b.jpg") == b"pub/sub/b.jpg"
    assert passwords == [None]


def test_a_signed_link_works_without_head_and_its_signature_never_shows(folder):
    def signed_for_get(handler):
        valid = handler.command == "GET" and handler.path.endswith("sig=hunter%2B2")
        return not valid and handler.reply(403)

    with http_server(folder, intercept=signed_for_get, etags=True) as server:
        source = open_source(f"{server.url}/pub/a.jpg?sig=hunter%2B2")
        [file] = source.list()
        assert (file.location, file.size, file.stamp[0]) == (f"{server.url}/pub/a.jpg", 9, '"')
        assert read(source.address(file.location)) == b"pub/a.jpg"
        with pytest.raises(SourceError, match=r"^HTTP 403 Forbidden$"):
            read(f"{server.url}/pub/a.jpg?sig=hunter3")


def test_a_server_may_tell_neither_size_nor_date(folder, monkeypatch):
    def bare(handler):
        return handler.reply(200, bytes(500_000), Content_Length=None)

    with http_server(folder, intercept=bare) as server:
        assert list(open_source(f"{server.url}/x").list()) == [
            ListedFile(f"{server.url}/x", -1, "")
        ]
        assert read(f"{server.url}/x") == bytes(500_000)
        monkeypatch.setattr(limits, "FILE_BYTES", 200_000)
        with pytest.raises(LimitError):
            read(f"{server.url}/x")


@pytest.mark.parametrize(
    "fail",
    [
        lambda handler: handler.reply(503),
        lambda handler: handler.reply(200, b"pu", Content_Length=9),
    ],
    ids=["busy", "broken off"],
)
def test_a_passing_failure_is_tried_three_times(folder, fail):
    with http_server(folder, intercept=lambda h: len(server.requests) < 6 and fail(h)) as server:
        with pytest.raises(SourceError, match=r"503|broke off"):
            read(f"{server.url}/pub/a.jpg")
        assert len(server.requests) == 3
        assert read(f"{server.url}/pub/a.jpg") == b"pub/a.jpg"


@pytest.mark.parametrize("as_date", [False, True])
def test_a_pause_that_a_server_asks_for_is_kept(folder, monkeypatch, as_date):
    def busy(handler):
        pause = formatdate(time.time() + seconds, usegmt=True) if as_date else seconds
        return len(server.requests) % 2 and handler.reply(429, Retry_After=pause)

    pauses = []
    monkeypatch.setattr(http, "_not_before", {})
    monkeypatch.setattr(time, "sleep", pauses.append)
    with http_server(folder, intercept=busy) as server:
        seconds = 40
        assert read(f"{server.url}/pub/a.jpg") == b"pub/a.jpg"
        assert 30 < max(pauses) <= 40
        seconds = 3600
        for name in ("pub/a.jpg", "pub/sub/b.jpg"):
            with pytest.raises(SourceError, match="a pause of 60 min"):
                read(f"{server.url}/{name}")
    assert len(server.requests) == 3


def test_a_silent_server_times_out(folder, monkeypatch):
    monkeypatch.setattr(network, "TIMEOUT", 0.05)
    done = threading.Event()
    with http_server(folder, intercept=lambda _: done.wait()) as server:
        with pytest.raises(SourceError, match="in time"):
            listed(server)
        done.set()


def test_a_folder_or_file_that_fails_is_unreadable_and_not_gone(folder):
    def fail(handler):
        return handler.path in ("/pub/sub/", "/pub/a.jpg") and handler.reply(500)

    with http_server(folder, intercept=fail) as server:
        assert listed(server) == [("/pub/a.jpg", Unreadable), ("/pub/sub", Unreadable)]


def test_a_listing_gives_up_on_a_server_that_fails_throughout(folder):
    write_tree(folder, [f"many/{number}.jpg" for number in range(200)])
    with http_server(folder, intercept=lambda h: ".jpg" in h.path and h.reply(503)) as server:
        assert [kind for _, kind in listed(server, "/many")] == [Unreadable] * 200
    assert len(server.requests) < 100


def test_files_are_asked_about_side_by_side(folder):
    write_tree(folder, [f"many/{number}.jpg" for number in range(4)])
    all_four = threading.Barrier(4, timeout=10)

    def meet(handler):
        if ".jpg" in handler.path:
            all_four.wait()

    with http_server(folder, intercept=meet) as server:
        assert [kind for _, kind in listed(server, "/many")] == [ListedFile] * 4


def test_endless_redirects_and_endless_folders_end(folder):
    def endless(handler):
        if handler.path == "/round.jpg":
            return handler.reply(302, Location="/round.jpg")
        page = f'<a href="{len(handler.path)}/">'.encode()
        return handler.reply(200, page, Content_Type="text/html")

    with http_server(folder, intercept=endless) as server:
        assert [kind for _, kind in listed(server)] == [Unreadable]
        with pytest.raises(SourceError, match="too many redirects"):
            read(f"{server.url}/round.jpg")


def test_a_web_page_is_no_source(folder):
    write_tree(folder, ["gallery.html"])
    with http_server(folder) as server, pytest.raises(SourceError, match="a web page"):
        listed(server, "/gallery.html")


def test_a_proxy_setting_that_cannot_be_followed_is_named(monkeypatch):
    monkeypatch.setenv("https_proxy", "socks://me:hunter2@127.0.0.1:9")
    with pytest.raises(SourceError, match="HTTPS_PROXY") as raised:
        new_client()
    assert "hunter2" not in str(raised.value)
