"""Servers whose listings cannot be taken at their word."""

import shutil

import pytest

from cisbop.sources import network
from tests.photos import photo, write_photos
from tests.servers import ftp_server, http_server

BUSY = b'<h1>Back soon</h1><a href="status.html">Status</a><a href="logo.png">Us</a>'


@pytest.fixture
def maintenance():
    """An `intercept` that answers with a page, whenever its `applies` says so."""

    def intercept(handler):
        return intercept.applies(handler) and handler.reply(200, BUSY, Content_Type="text/html")

    intercept.applies = lambda handler: False
    return intercept


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_pictures_that_are_deleted_or_edited_on_a_server_follow(index, photos, serve):
    write_photos(photos / "trip", 5, first=10)
    with serve(photos) as server:
        index(server.url)
        shutil.rmtree(photos / "trip")
        (photos / "000.jpg").unlink()
        for seed, path in enumerate(photos.iterdir(), 50):
            photo(seed).save(path)
        assert index() == {"removed": 6, "updated": 3}


@pytest.mark.parametrize("source", ["", "/trip", "/000.jpg"])
@pytest.mark.parametrize("under", ["/", "/trip"])
def test_a_maintenance_page_removes_nothing(index, library, photos, maintenance, source, under):
    write_photos(photos / "trip", 2, first=10)
    with http_server(photos, intercept=maintenance) as server:
        count, entries = index(server.url + source)["added"], [e[:2] for e in library.entries()]
        maintenance.applies = lambda handler: handler.path.startswith(under)
        for _ in range(2):
            report = index()
            assert [entry[:2] for entry in library.entries()] == entries
            assert report.keys() & {"offline", "skipped"} or report["unchanged"] == count
        maintenance.applies = lambda handler: False
        assert index() == {"unchanged": count}


@pytest.mark.parametrize("folder", ["", "/trip"])
def test_a_folder_that_gains_an_index_page_keeps_its_pictures(index, library, photos, folder):
    write_photos(photos / "trip", 4)
    with http_server(photos) as server:
        index(server.url)
        page = photos / f".{folder}" / "index.html"
        page.write_text('Our best: <a href="000.jpg">this one</a>')
        page.with_name("001.jpg").unlink()
        report = index()
        assert (report["removed"], len(library)) == (1, 7)
        assert server.url + folder in report["offline"]
        page.unlink()
        assert index() == {"unchanged": 7}


def test_a_picture_that_redirects_to_its_new_name_has_moved(index, photos):
    def redirect(handler):
        is_old = handler.path == "/000.jpg" and not handler.file.exists()
        return is_old and handler.reply(301, Location="/new.jpg")

    with http_server(photos, intercept=redirect) as server:
        index(server.url)
        (photos / "000.jpg").rename(photos / "new.jpg")
        assert index() == {"moved": 1, "unchanged": 3}


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_server_that_shows_its_bare_mount_point_removes_nothing(index, library, photos, serve):
    with serve(photos) as server:
        index(server.url)
        photos.rename(photos.with_name("unplugged"))
        photos.mkdir()
        (photos / "backup.log").write_text("the drive is not there")
        assert index() == index() == {"offline": [server.url]}
    assert library.forget(f"{server.url}/~offline-1") == 4


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_listing_of_the_length_at_which_servers_cut_removes_nothing(
    index, photos, serve, monkeypatch
):
    monkeypatch.setattr(network, "_CUT_LENGTHS", range(3, 4))
    with serve(photos) as server:
        index(server.url)
        (photos / "000.jpg").unlink()
        assert index() == {"unchanged": 3, "offline": [server.url]}


@pytest.mark.parametrize("mlsd", [True, False])
def test_an_ftp_server_may_say_that_it_cut_a_listing(index, library, photos, mlsd):
    with ftp_server(photos, mlsd=mlsd) as server:
        index(server.url)
        server.most_entries = 3
        assert index() == {"unchanged": 3, "offline": [server.url]}
    assert "cut its listing at 3 entries" in library.status().sources[0].offline[server.url]


@pytest.mark.parametrize(
    "answer",
    [
        lambda handler: handler.reply(200, BUSY, Content_Type="text/html"),
        lambda handler: handler.reply(200, b"busy", Content_Type="text/plain"),
        lambda handler: handler.reply(200, handler.file.read_bytes(), Content_Length=900),
    ],
    ids=["busy page", "busy text", "wrong length"],
)
def test_a_picture_that_is_served_wrongly_once_is_read_at_the_next_run(index, photos, answer):
    def intercept(handler):
        is_first = server.requests.count(("GET", "/000.jpg")) == 1
        return (
            (handler.command, handler.path) == ("GET", "/000.jpg") and is_first and answer(handler)
        )

    with http_server(photos, intercept=intercept) as server:
        assert len(index(server.url)["skipped"]) == 1
        assert index() == {"added": 1, "unchanged": 3}
