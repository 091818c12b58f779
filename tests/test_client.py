import json
from types import SimpleNamespace

import httpx
import pytest

import cisbop
from cisbop.client import connect
from cisbop.errors import ServerError
from cisbop.query import wire
from cisbop.query.cue_tree import from_text
from cisbop.query.query import FORMS
from tests.browser import Server
from tests.photos import photo, write_photos
from tests.servers import http_server


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """One library, opened here and served behind a token."""
    folder = tmp_path_factory.mktemp("served").resolve()
    paths = write_photos(folder / "photos", 30)
    (folder / "photos" / "broken.jpg").write_bytes(paths[0].read_bytes()[:700])
    photo(77, (900, 600)).save(folder / "outside.jpg")
    with cisbop.Library(folder / "photos.cisbop") as library:
        library.index(folder / "photos", workers=0)
        with (
            Server(
                "serve", "--library", library.folder, "--token", "ses+ame", "--log-requests"
            ) as server,
            connect(server.url, "ses+ame") as remote,
        ):
            yield SimpleNamespace(**locals())


def test_the_status_is_the_local_one(both):
    assert both.remote.status() == both.library.status()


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


def test_every_field_of_a_query_survives_the_one_json_form():
    given = {
        "like": (5,),
        "match": "any",
        "unlike": (6,),
        "palette": "red",
        "cues": from_text("chroma"),
        "under": ["/a"],
        "exclude": (7,),
        "text": "a hat",
        "sketch": "0" * 64,
        "where": ["rating>= 4", '{"name": ["a", "b"]}'],
        "weights": {"words": 2.0},
        "group_by": "product",
        "made_from": (8,),
    }
    assert given.keys() == FORMS.keys()
    sent = json.dumps(wire.query_to_json(cisbop.Query(**given), {}))
    received = wire.query_from_json(wire.QueryBody.model_validate_json(sent), {})
    assert cisbop.Query(**received) == cisbop.Query(**given)
