import json
import shutil
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image

import cisbop
from cisbop.client import connect
from cisbop.errors import CisbopError, ServerError
from cisbop.query.cue_tree import from_text, write
from tests.browser import Server
from tests.photos import photo, write_photos
from tests.servers import http_server


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """One library, opened here and served behind a token. It is out of date about two files."""
    folder = tmp_path_factory.mktemp("served").resolve()
    paths = write_photos(folder / "photos", 30) + write_photos(folder / "photos" / "more", 6, 30)
    twin = shutil.copy(paths[0], folder / "photos" / "twin.jpg")
    (folder / "photos" / "broken.jpg").write_bytes(paths[0].read_bytes()[:700])
    photo(77, (900, 600)).save(folder / "outside.jpg")
    write(from_text("chroma:hue=2,fourier:low"), folder / "tree.json")
    with cisbop.Library(folder / "photos.cisbop") as library:
        library.index(folder / "photos", workers=0)
        paths[1].unlink()
        photo(78).save(paths[2])
        with (
            Server(
                "serve", "--library", library.folder, "--token", "ses+ame", "--log-requests"
            ) as server,
            connect(server.url, "ses+ame") as remote,
        ):
            yield SimpleNamespace(**locals())


SEARCHES = {
    "a file of the library": lambda b: {"like": b.paths[0]},
    "a file that has gone": lambda b: {"like": b.paths[1]},
    "a file that has changed": lambda b: {"like": b.paths[2]},
    "a file from elsewhere": lambda b: {"like": str(b.folder / "outside.jpg"), "n": 100},
    "bytes": lambda b: {"like": b.paths[0].read_bytes()},
    "an image": lambda b: {"like": photo(79, (700, 500))},
    "an unread image": lambda b: {"like": Image.open(b.folder / "outside.jpg")},
    "pixels": lambda b: {"like": np.asarray(photo(80))},
    "vectors": lambda b: {"like": cisbop.describe(photo(81))},
    "a hit": lambda b: {"like": b.library.search(b.paths[4])[0], "exclude": [3, 4]},
    "a board": lambda b: {"like": [b.paths[3], 9], "unlike": b.paths[5], "match": "any"},
    "a palette": lambda b: {"palette": "orange=40,black", "under": b.folder / "photos" / "more"},
    "several folders": lambda b: {"like": 5, "under": [b.folder / "photos" / "more", b.folder]},
    "conditions": lambda b: {"like": 5, "where": ["name~1", "shape!=square", "name!==x"]},
    "a mapping": lambda b: {"like": 5, "where": {"name": ["003.jpg", "004.jpg"]}},
    "weights": lambda b: {"like": 5, "palette": "teal", "weights": {"palette": 3}},
    "a region of a file": lambda b: {"like": cisbop.Region(b.paths[3], 0.1, 0.2, 0.5, 0.5)},
    "a region of a hit": lambda b: {"like": cisbop.Region(9, 0.1, 0.2, 0.5, 0.5)},
    "a sketch": lambda b: {"sketch": np.uint8([[[200, 90, 0, 255], [0, 0, 0, 0]]] * 2)},
    "a tree in a file": lambda b: {"like": b.paths[6], "cues": b.folder / "tree.json"},
}


@pytest.mark.parametrize("name", SEARCHES)
def test_hits_are_exactly_the_local_ones(both, name):
    assert both.remote.search(**SEARCHES[name](both)) == both.library.search(**SEARCHES[name](both))


def test_an_examples_own_file_is_left_out_and_its_copy_stays(both):
    locations = [hit.location for hit in both.remote.search(both.paths[0], 100)]
    assert locations[0] == str(both.twin)
    assert str(both.paths[0]) not in locations


@pytest.mark.parametrize(
    "search",
    [
        lambda b: {"like": b.folder / "missing.jpg"},
        lambda b: {"like": b.folder / "photos" / "broken.jpg"},
        lambda b: {"like": 10**6},
        lambda b: {"like": 5, "cues": "chroma:sparkle"},
        lambda b: {"like": 5, "n": 10_001},
    ],
)
def test_errors_are_the_local_ones(both, search):
    with pytest.raises(CisbopError) as local:
        both.library.search(**search(both))
    with pytest.raises(local.type) as remote:
        both.remote.search(**search(both))
    assert str(remote.value) == str(local.value)


def test_status_and_previews_are_the_local_ones(both):
    assert both.remote.status() == both.library.status()
    assert len(both.remote) == len(both.library)
    entry = both.library.entry(both.paths[8])
    assert both.remote.preview(entry) == both.library.preview(entry.id)


def test_lists_are_the_local_ones(both, monkeypatch):
    monkeypatch.setattr("cisbop.client.remote._LIST_PAGE", 7)
    for options in ({}, {"where": "name~1", "n": 9, "offset": 2}, {"n": 0}):
        local = [entry._replace(row=-1, stamp=None) for entry in both.library.list(**options)]
        assert both.remote.list(**options) == local


def test_pictures_travel_in_the_same_request_as_their_query(both):
    def requests():
        lines = [line for line in both.server.output.splitlines() if line.startswith("{")]
        return [json.loads(line)["route"] for line in lines]

    both.remote.search([photo(90), photo(91)], unlike=photo(92))
    both.remote.status()
    assert [route for route in requests() if route != "status"][-1] == "search_with_files"
    assert "upload" not in requests()


def test_curl_can_send_a_picture_with_its_query(both):
    def ask(query, **files):
        url, headers = f"{both.server.url}/api/search/files", {"authorization": "Bearer ses+ame"}
        return httpx.post(url, data={"query": query}, files=files, headers=headers, timeout=60)

    data = (both.folder / "outside.jpg").read_bytes()
    hits = ask('{"n": 3, "like": [5]}', like=data).json()["hits"]
    assert [hit["id"] for hit in hits] == [hit.id for hit in both.library.search([5, data], 3)]
    for answer, cause in [
        (ask("{", like=data), "the query is not JSON"),
        (ask('{"n": "many"}', like=data), "n: Input should be"),
        (ask("{}", picture=data), "no part 'picture'"),
        (ask("{}", like=(None, "photo.jpg")), "curl -F like=@FILE"),
        (ask("{}"), "send a multipart form"),
    ]:
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_the_command_line_asks_a_server_with_the_token_from_the_environment(
    both, run, monkeypatch, tmp_path
):
    asking = ("search", both.paths[0], "--json")
    refused = run(*asking, "--server", both.server.url)
    assert (refused.code, "set CISBOP_TOKEN" in refused.err) == (1, True)
    monkeypatch.setenv("CISBOP_TOKEN", "ses+ame")
    remote = run(*asking, "--server", both.server.url, "--sheet", tmp_path / "sheet.png")
    assert remote.json == run(*asking, "--library", both.library.folder).json
    assert (tmp_path / "sheet.png").exists()
    assert "ses+ame" not in both.server.output


def test_the_link_that_a_server_prints_carries_its_token(both):
    with connect(f"{both.server.url}/#token=ses+ame") as remote:
        assert len(remote) == len(both.library)
        assert remote.url == both.server.url


def test_a_taken_port_is_one_line(both, run):
    outcome = run("serve", "--library", both.library.folder, "--port", both.server.port)
    assert outcome.code == 1
    assert outcome.err == f"cisbop: port {both.server.port} is taken: choose another with --port\n"


def test_another_kind_of_server_or_none_is_named(tmp_path):
    with http_server(tmp_path) as other:
        remote = connect(other.url)
        with pytest.raises(ServerError, match="answered 404"):
            remote.status()
    with remote, pytest.raises(ServerError, match="cannot reach"):
        remote.status()
