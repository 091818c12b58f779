"""The routes for copies and bursts."""

import io
import re
import shutil
import threading
import time
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from cisbop.duplicates.detection import Search
from cisbop.web.api.copies import FOLDER_NAME
from cisbop.web.app import create_app
from tests.browser import PATIENCE, Server
from tests.copying import scaled
from tests.decoding.samples import dng
from tests.photos import photo
from tests.store.traces import all_bytes

OWNER = {"authorization": "Bearer writer"}


@pytest.fixture
def photos(with_copies):
    return with_copies


@pytest.fixture
def api(library, photos):
    """The API on localhost, with the write token, and with no folder given for moved files."""
    app = create_app(library, write_token="writer")
    with TestClient(app, "http://localhost/api", headers=OWNER) as client:
        yield client


def settled(client, path="/duplicates", until=lambda found: True, **parameters):
    deadline = time.monotonic() + PATIENCE
    while (found := client.get(path, params=parameters).json())["state"] != "done" or not until(
        found
    ):
        assert time.monotonic() < deadline, found
        time.sleep(0.02)
    return found


def searched(client, path="/duplicates"):
    assert client.post(path).status_code == 202
    return settled(client, path)


def names(found):
    return sorted([Path(p["location"]).name for p in g["pictures"]] for g in found["groups"])


def ids(library, folder, *files):
    return [library.entry(folder / name).id for name in files]


def test_the_read_token_can_look_but_change_nothing(library, photos, tmp_path):
    app = create_app(library, "reader", write_token="writer", move_to=tmp_path / "away")
    with TestClient(app, "http://localhost/api", headers={"authorization": "Bearer reader"}) as api:
        found = searched(api)
        assert (found["may_decide"], found["may_move"], found["move_to"]) == (False, False, None)
        pair, twin = (
            ids(library, photos, "002.jpg", "mirrored.jpg"),
            ids(library, photos, "twin.jpg"),
        )
        writes = {
            "/duplicates/keep": {"picture": pair[1], "group": pair},
            "/duplicates/plan": {"pictures": twin},
            "/duplicates/move": {"pictures": twin},
            "/duplicates/restore": {"batch": None},
            "/duplicates/not-copies": {"pictures": pair},
            "/duplicates/clear": {"pictures": pair},
            "/duplicates": {"prefer": [str(photos)]},
        }
        for path, body in {**writes, "/duplicates/undo": {"undo": ""}}.items():
            assert api.post(path, json=body).status_code == 403
        assert (library.count_decisions(), (tmp_path / "away").exists()) == (0, False)
        for path, body in writes.items():
            assert api.post(path, json=body, headers=OWNER).is_success
        assert api.post("/duplicates", json={"prefer": []}).status_code == 403
        assert searched(api)["prefer"] == [str(photos)]


def test_without_a_folder_even_localhost_needs_the_write_token(api, library, photos):
    searched(api)
    body = {"pictures": ids(library, photos, "twin.jpg")}
    foreign = api.post(
        "/duplicates/move", json=body, headers={"origin": "https://pictures.example"}
    )
    assert "another site" in foreign.text
    assert api.post("/duplicates/move", json=body, headers={"authorization": ""}).status_code == 403
    assert api.post("/duplicates/move", json=body).json()["files"] == 1
    assert (photos / FOLDER_NAME / "twin.jpg").exists()


def test_each_file_is_set_aside_on_its_own_drive(api, library, photos, other_drive):
    for name in ("a.jpg", "a copy.jpg"):
        photo(9).save(other_drive / name)
    library.index(other_drive, workers=0)
    (spare, *_) = searched(api)["offers"]
    moved = api.post("/duplicates/move", json={"pictures": spare["pictures"]}).json()
    folders = {photos / FOLDER_NAME: "twin.jpg", other_drive / FOLDER_NAME: "a copy.jpg"}
    assert all((folder / name).exists() for folder, name in folders.items())
    assert settled(api)["moved_to"] == sorted(map(str, folders))
    assert api.post("/duplicates/restore", json={"batch": moved["batch"]}).json()["files"] == 2


def test_an_unplugged_source_does_not_change_where_files_go(api, library, photos):
    (away := photos.with_name("away")).mkdir()
    photo(9).save(away / "a.jpg")
    library.index(away, workers=0)
    away.rename(away.with_name("unplugged"))
    (spare, *_) = searched(api)["offers"]
    api.post("/duplicates/move", json={"pictures": spare["pictures"]})
    assert (photos / FOLDER_NAME / "twin.jpg").exists()


def test_a_move_is_refused_if_the_list_has_changed(api, library, photos):
    searched(api)
    first, twin, small, other = ids(library, photos, "000.jpg", "twin.jpg", "small.jpg", "002.jpg")
    shown = api.post("/duplicates/plan", json={"pictures": [twin], "keep": [first]}).json()
    size = (photos / "twin.jpg").stat().st_size
    assert shown["files"] == [{"location": str(photos / "twin.jpg"), "size": size}]
    (photos / "twin.xmp").write_text("<new/>")
    api.post("/duplicates/keep", json={"picture": twin, "group": [first]})
    for stale in (
        {"pictures": [twin]},
        {"pictures": [small]},
        {"pictures": [twin], "keep": [other]},
        {"pictures": [twin], "keep": [twin]},
        {"pictures": [twin], "keep": [first], "plan": shown["plan"]},
    ):
        refused = api.post("/duplicates/move", json=stale)
        assert (refused.status_code, "list has changed" in refused.text) == (409, True)
    assert api.post("/duplicates/move", json={"pictures": None}).status_code == 422
    assert not (photos / FOLDER_NAME).exists()


def test_offers_cover_only_the_groups_that_were_asked_for(api, library, photos):
    offers = searched(api)["offers"]
    assert [each["reason"] for each in offers] == ["spare", "smaller"]
    assert settled(api, kind="identical")["offers"] == offers[:1]
    assert settled(api, verdict="review")["offers"] == []


def test_a_culled_frame_takes_its_raw_file_and_video_along(api, library, photos):
    (photos / "sharp.dng").write_bytes(dng(photo(3), photo(3)))
    (photos / "blurred_RAW.dng").write_bytes(dng(photo(4), photo(4)))
    (photos / "blurred.MOV").write_text("video")
    searched(api, "/bursts")
    sharp, blurred = ids(library, photos, "sharp.jpg", "blurred.jpg")
    planned = api.post("/duplicates/plan", json={"pictures": [blurred], "keep": [sharp]}).json()
    files = [Path(each["location"]).name for each in planned["files"]]
    assert files == ["blurred.jpg", "blurred_RAW.dng", "blurred.MOV"]


def test_undoing_a_decision_leaves_every_other(api, library, photos):
    searched(api)
    first, twin = pair = ids(library, photos, "000.jpg", "twin.jpg")
    api.post("/duplicates/keep", json={"picture": twin, "group": pair})
    for path, body in (
        ("not-copies", {"pictures": pair}),
        ("keep", {"picture": first, "group": pair}),
        ("clear", {"pictures": None}),
    ):
        undo = api.post(f"/duplicates/{path}", json=body).json()
        assert ["twin.jpg", "000.jpg"] not in names(settled(api))
        assert api.post("/duplicates/undo", json=undo).status_code == 204
        assert ["twin.jpg", "000.jpg"] in names(settled(api))
    assert api.post("/duplicates/undo", json=undo).status_code == 422


def test_the_results_follow_the_disk_and_the_library(api, library, photos):
    assert searched(api)["counts"] == {"identical": 1, "same": 2}
    shutil.copy(photos / "twin.jpg", photos / "third.jpg")
    scaled(Image.open(photos / "sharp.jpg"), 0.7).save(photos / "new.jpg")
    library.index(workers=0)
    settled(api, until=lambda found: ["sharp.jpg", "new.jpg"] in names(found))
    (photos / "000.jpg").unlink()
    (photos / "002.jpg").write_bytes(b"edited")
    found = settled(api, until=lambda found: found["left_out"] == 2)
    assert names(found) == [
        ["001.jpg", "small.jpg"],
        ["sharp.jpg", "new.jpg"],
        ["twin.jpg", "third.jpg"],
    ]
    assert [each["reason"] for each in found["problems"]] == ["it is gone", "it has changed"]
    won = [sum(p["size"] for p in group["pictures"][1:]) for group in found["groups"]]
    assert won == sorted(won, reverse=True)


def test_results_outlast_a_restart_without_decoding_again(api, library, photos, monkeypatch):
    before = [searched(api, path)["groups"] for path in ("/duplicates", "/bursts")]
    monkeypatch.setattr("cisbop.duplicates.evidence.read_unchanged", None)
    with TestClient(create_app(library), "http://localhost/api") as again:
        assert [settled(again, path)["groups"] for path in ("/duplicates", "/bursts")] == before


def test_a_forgotten_picture_leaves_no_trace_in_the_stored_results(api, library, photos):
    searched(api)
    content = library.entry(photos / "small.jpg").hash.hex().encode()
    assert content in all_bytes(library.folder / "cache")
    library.forget(photos / "small.jpg")
    settled(api, until=lambda found: len(found["groups"]) == 2)
    assert content not in all_bytes(library.folder / "cache")


def test_one_can_act_while_another_search_runs(api, library, photos, monkeypatch):
    searched(api)
    may_go_on, run = threading.Event(), Search.run
    monkeypatch.setattr(Search, "run", lambda *given: may_go_on.wait(PATIENCE) and run(*given))
    api.post("/duplicates")
    moved = api.post("/duplicates/move", json={"pictures": ids(library, photos, "twin.jpg")}).json()
    during = api.get("/duplicates").json()
    may_go_on.set()
    assert (moved["files"], during["state"], during["counts"]) == (1, "running", {"same": 2})
    assert settled(api)["groups"] == during["groups"]


def test_only_listed_pictures_are_served_at_full_size(api, library, photos):
    listed, other = ids(library, photos, "small.jpg", "sharp.jpg")
    searched(api)
    assert Image.open(io.BytesIO(api.get(f"/duplicates/pictures/{listed}").content)).width == 173
    assert api.get(f"/duplicates/pictures/{other}").status_code == 422


def test_a_shared_servers_log_holds_no_write_token(library, photos):
    with Server("serve", "--library", library.folder, "--token", "reader") as server:
        answer = httpx.delete(
            f"{server.url}/api/items/a", headers={"authorization": "Bearer reader"}
        )
        assert "has no write token" in answer.text
        assert not re.search("#token=(?!YOUR_TOKEN)", server.output)
