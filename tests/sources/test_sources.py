"""What HTTP, FTP and S3 sources must all do, against a real server of each kind."""

import os
from contextlib import nullcontext
from functools import partial

import pytest
from moto.s3.models import get_canned_acl

from cisbop import limits
from cisbop.errors import LimitError, SourceError
from cisbop.sources import ListedFile, locate, open_source, read
from tests.decoding.samples import write_tree
from tests.servers import ftp_server, http_server, s3_server

NAMES = ["a.jpg", "trip/100% [1]+#;&.jpg", "trip/day 2/фото.jpg", "trip2/c.jpg"]
SERVERS = {
    "http": http_server,
    "ftp": ftp_server,
    "ftp without MLSD": partial(ftp_server, mlsd=False),
    "s3": s3_server,
}


@pytest.fixture(params=SERVERS)
def serve(request):
    return SERVERS[request.param]


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "served", NAMES)


def contents(url, **options):
    source = open_source(url)
    return sorted(read(source.address(file.location)).decode() for file in source.list(**options))


def test_a_listing_downloads_nothing_and_each_file_is_read_once(serve, folder):
    write_tree(folder, [".hidden/x.jpg", "trip/@eaDir/x.jpg", "._a.jpg"])
    with serve(folder) as server:
        files = list(open_source(server.url).list())
        assert not server.downloads
        assert sorted(file.size for file in files) == sorted(len(name.encode()) for name in NAMES)
        assert all(file.stamp and file.location == locate(file.location) for file in files)
        assert sorted(read(file.location).decode() for file in files) == NAMES
        assert server.downloads == dict.fromkeys(NAMES, 1)


def test_a_subfolder_a_single_file_and_exclusions(serve, folder):
    with serve(folder) as server:
        assert contents(f"{server.url}/trip") == contents(f"{server.url}/trip/") == NAMES[1:3]
        assert contents(server.url, exclude=["day 2", "trip2/*"]) == NAMES[:2]
        for file in open_source(server.url).list():
            assert list(open_source(file.location).list()) == [file]


def test_a_stamp_changes_with_its_file_alone(serve, folder):
    with serve(folder) as server:
        before = set(open_source(server.url).list())
        (folder / "a.jpg").write_bytes(b"A.JPG")
        os.utime(folder / "a.jpg", (1e9, 1e9))
        if serve is s3_server:
            server.put("a.jpg", b"A.JPG")
        [changed] = set(open_source(server.url).list()) - before
    assert changed[:2] == (f"{server.url}/a.jpg", 5)


def test_a_video_is_passed_over_and_a_huge_picture_refused(serve, folder, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    (folder / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(3_000_000))
    (folder / "scan").write_bytes(b"II*\0" + bytes(3_000_000))
    with serve(folder) as server:
        assert read(f"{server.url}/film.mp4", only_pictures=True) is None
        with pytest.raises(LimitError, match="3,000,004"):
            read(f"{server.url}/scan", only_pictures=True)
        assert read(f"{server.url}/a.jpg", only_pictures=True) == b"a.jpg"


def test_what_is_missing_is_an_error_at_the_first_attempt(serve, folder):
    with serve(folder) as server:
        with pytest.raises(SourceError, match=r"404|550|not exist"):
            read(f"{server.url}/gone.jpg")
        assert sum(verb in ("GET", "RETR") for verb, _ in server.requests) == 1
        with pytest.raises(SourceError, match=r"404|550|no object"):
            contents(f"{server.url}/gone")


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_server_that_stops_is_unreachable_until_it_is_back(serve, folder):
    with serve(folder) as server:
        assert contents(server.url) == NAMES
    for attempt in (contents, read):
        with pytest.raises(SourceError, match="refused"):
            attempt(f"{server.url}/a.jpg")
    with serve(folder, port=server.port):
        assert contents(server.url) == NAMES


@pytest.mark.parametrize("serve", [http_server, ftp_server])
@pytest.mark.parametrize(
    ("in_url", "netrc", "works"),
    [
        ("me:p%40ss@", "", True),
        ("", "machine 127.0.0.1 login me password p@ss", True),
        ("me@", "machine 127.0.0.1 login me password p@ss", True),
        ("me:wrong-p%40ss@", "", False),
        ("", "default login me password p@ss", False),
        ("", "machine 127.0.0.1 login me p@ss", False),
    ],
)
def test_a_login_comes_from_the_url_or_netrc_and_never_shows(serve, folder, in_url, netrc, works):
    (folder.parent / "netrc").write_text(netrc)
    expectation = nullcontext() if works else pytest.raises(SourceError, match="netrc")
    with serve(folder, login=("me", "p@ss")) as server, expectation as raised:
        url = server.url.replace("://", f"://{in_url}")
        assert contents(url) == NAMES
        assert all(file.location.startswith(server.url) for file in open_source(url).list())
    assert works or not any(secret in str(raised.value) for secret in ("p@ss", "p%40ss"))


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_link_loop_on_the_server_ends(serve, folder):
    write_tree(folder, ["x/x/x/x.jpg"])
    (folder / "trip" / "loop").symlink_to(folder)
    (folder / "trip" / "self").symlink_to(folder / "trip")
    with serve(folder) as server:
        assert contents(server.url) == [*NAMES, "x/x/x/x.jpg"]


def test_an_ftp_connection_serves_many_files(folder):
    with ftp_server(folder) as server:
        assert contents(server.url) == NAMES
    assert sum(verb == "USER" for verb, _ in server.requests) == 1


def test_an_s3_listing_comes_a_page_at_a_time(tmp_path):
    with s3_server(tmp_path) as server:
        for number in range(2005):
            server.put(f"all/{number:04}.jpg", b"")
        server.put("all/folder/", b"")
        files = open_source(f"{server.url}/all").list()
        etag = '"d41d8cd98f00b204e9800998ecf8427e"'
        assert next(files) == ListedFile(f"{server.url}/all/0000.jpg", 0, etag)
        assert sum("list-type" in path for _, path in server.requests) == 2
        assert len(set(files)) == 2004


def test_a_missing_bucket_is_named(tmp_path):
    with s3_server(tmp_path), pytest.raises(SourceError, match="bucket does not exist"):
        contents("s3://another")


def test_without_credentials_a_public_bucket_is_read_and_a_private_one_named(folder):
    with s3_server(folder) as server:
        del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        with pytest.raises(SourceError, match="not public, and there are no credentials"):
            contents(server.url)
        server.put("public/a.jpg", b"for all").set_acl(get_canned_acl("public-read"))
        assert contents(f"{server.url}/public") == ["for all"]
