"""`cisbop serve` as a service: how it starts, is watched, and stops."""

import json
import socket
import sys
import time

import httpx
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import cisbop
from cisbop.web.app import create_app
from tests.browser import PATIENCE, Server
from tests.photos import write_photos


def eventually(is_so):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_mistyped_library_or_source_starts_nothing(run, tmp_path, monkeypatch):
    typo = tmp_path / "typo"
    assert "`cisbop serve FOLDER`" in run("serve", "--port", 0, "--library", typo).err
    assert (
        "does not exist" in run("serve", tmp_path / "Pitcures", "--port", 0, "--library", typo).err
    )
    monkeypatch.setenv("CISBOP_WRITE_TOKEN", "write")
    assert "make that folder first" in run("serve", "--port", 0, "--library", typo).err
    assert not typo.exists()


def test_a_server_is_ready_while_it_has_a_library(library):
    client = TestClient(create_app(library, "read"))
    refused = client.get("/api/ready")
    assert (refused.status_code, str(library.folder) in refused.text) == (503, False)
    library.create()
    assert client.get("/api/ready").json() == {"status": "ready"}


def test_metrics_and_the_log_count_requests_and_hold_no_secret(indexed, capsys):
    app = create_app(indexed[0], "sesame", request_log=sys.stderr)
    client = TestClient(app, headers={"authorization": "Bearer sesame"})
    for path in ("/api/pictures/5?token=sesame", "/api/pictures/6", "/api/sesame", "/metrics"):
        text = client.get(path).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["cisbop_requests_total", "details", "200"] == 2
    assert samples["cisbop_request_seconds_count", "other"] == 1
    assert samples["cisbop_pictures",] == 60
    log = capsys.readouterr().err
    assert [json.loads(line)["status"] for line in log.splitlines()] == [200, 200, 404, 200]
    assert "sesame" not in log + text


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no SIGTERM, and locks open folders"
)
def test_a_swapped_folder_is_served_and_sigterm_lets_a_request_finish(tmp_path):
    served, link = tmp_path / "served", tmp_path / "link"
    for count, name in enumerate(["served", "renamed", "linked"], 3):
        with cisbop.Library(tmp_path / name) as library:
            library.index(write_photos(tmp_path / f"photos-{name}", count), workers=0)
    link.symlink_to(served)
    with Server("serve", "--library", link) as server, cisbop.connect(server.url) as remote:
        assert len(remote.search(1)) == 2
        served.rename(tmp_path / "old")
        (tmp_path / "renamed").rename(served)
        assert len(remote.search(1)) == 3
        link.unlink()
        link.symlink_to(tmp_path / "linked")
        hits = remote.search(1)
        assert (len(hits), remote.preview(hits[0])[:2]) == (4, b"\xff\xd8")
        assert list((tmp_path / "linked").rglob("*.jpg"))

        def is_refusing():
            with socket.socket() as other:
                return other.connect_ex(("127.0.0.1", server.port)) != 0

        def slowly():
            yield b'{"like": '
            len(remote)  # By its answer, the server has also seen the start of this request.
            server.process.terminate()
            eventually(is_refusing)
            yield b"[1]}"

        headers = {"content-type": "application/json"}
        answer = httpx.post(f"{server.url}/api/search", content=slowly(), headers=headers)
        assert len(answer.json()["hits"]) == 4
        server.process.join(PATIENCE)
        assert server.process.exitcode == 0


def test_a_source_is_indexed_while_it_is_served_and_then_followed(tmp_path):
    paths = write_photos(tmp_path / "photos", 12)
    with Server("serve", tmp_path / "photos") as server, cisbop.connect(server.url) as remote:
        done = {"indexing": False, "done": 12, "total": 12, "error": None}
        done |= {"stage": "pictures", "watching": True}
        eventually(lambda: httpx.get(f"{server.url}/api/progress").json() == done)
        assert len(remote.search(paths[0], 20)) == 11
        write_photos(tmp_path / "photos" / "new", 2, first=12)
        paths[1].unlink()
        eventually(lambda: len(remote) == 13 and not remote.list("name=001.jpg"))
