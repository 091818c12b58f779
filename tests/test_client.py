import shutil
from types import SimpleNamespace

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
            Server("serve", "--library", library.folder, "--token", "sesame") as server,
            connect(server.url, "sesame") as remote,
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
    assert both.remote.preview(entry.id) == both.library.preview(entry.id)


def test_the_command_line_asks_a_server_with_the_token_from_the_environment(
    both, run, monkeypatch, tmp_path
):
    asking = ("search", both.paths[0], "--json")
    refused = run(*asking, "--server", both.server.url)
    assert (refused.code, "set CISBOP_TOKEN" in refused.err) == (1, True)
    monkeypatch.setenv("CISBOP_TOKEN", "sesame")
    remote = run(*asking, "--server", both.server.url, "--sheet", tmp_path / "sheet.png")
    assert remote.json == run(*asking, "--library", both.library.folder).json
    assert (tmp_path / "sheet.png").exists()
    assert "sesame" not in both.server.output


def test_the_link_that_a_server_prints_carries_its_token(both):
    with connect(f"{both.server.url}/#token=sesame") as remote:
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
