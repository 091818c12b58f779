"""The Copies and Bursts tabs, and their routes."""

import io
import shutil
import time

import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from cisbop.web.app import create_app
from tests.browser import PATIENCE, Server
from tests.copying import scaled, shot, with_noise
from tests.photos import photo, write_photos
from tests.web.page.steps import PHONE, press


@pytest.fixture
def photos(library, tmp_path):
    """One identical copy, one smaller, one mirrored, and a burst of two frames."""
    folder = tmp_path.resolve() / "photos"
    paths = write_photos(folder, 3, size=(288, 192))
    shutil.copy(paths[0], folder / "twin.jpg")
    scaled(Image.open(paths[1]), 0.6).save(folder / "small.jpg")
    Image.open(paths[2]).transpose(0).save(folder / "mirrored.jpg")
    for name, blur in (("blurred", 1.5), ("sharp", 0)):
        frame = with_noise(photo(4).filter(ImageFilter.GaussianBlur(blur)), len(name))
        frame.save(folder / f"{name}.jpg", quality=90, exif=shot())
    library.index(folder, workers=0)
    return folder


def searched(client, path="/duplicates"):
    assert client.post(path).status_code == 202
    deadline = time.monotonic() + PATIENCE
    while (found := client.get(path).json())["state"] == "running":
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_the_read_token_can_look_but_change_nothing(library, photos, tmp_path):
    app = create_app(library, "reader", write_token="writer", move_to=tmp_path / "away")
    with TestClient(app, "http://localhost/api", headers={"authorization": "Bearer reader"}) as api:
        found = searched(api)
        assert (found["may_decide"], found["move_to"], found["spare"]["files"]) == (False, None, 2)
        ids = [picture["id"] for picture in found["groups"][0]["pictures"]]
        writes = {
            "/duplicates/keep": {"picture": ids[1], "group": ids},
            "/duplicates/move": {"pictures": None},
            "/duplicates/restore": {"batch": None},
            "/duplicates/not-copies": {"pictures": ids},
            "/duplicates/clear": {"pictures": ids},
            "/duplicates": {"prefer": [str(photos)]},
        }
        for path, body in writes.items():
            assert api.post(path, json=body).status_code == 403
        assert (library.count_decisions(), (tmp_path / "away").exists()) == (0, False)
        for path, body in writes.items():
            assert api.post(path, json=body, headers={"authorization": "Bearer writer"}).is_success


def test_no_other_site_and_no_server_without_a_folder_moves_files(own, photos):
    searched(own)
    body, foreign = {"pictures": None}, {"origin": "https://pictures.example"}
    assert "another site" in own.post("/duplicates/move", json=body, headers=foreign).text
    assert "--move-to" in own.post("/duplicates/move", json=body).text


def test_counts_and_pages_hold_only_what_still_stands(own, library, photos):
    assert searched(own)["counts"] == {"identical": 1, "same": 2}
    (photos / "twin.jpg").unlink()
    (photos / "002.jpg").touch()
    found = own.get("/duplicates", params={"n": 1}).json()
    assert (found["counts"], len(found["groups"]), found["next"]) == ({"same": 1}, 1, None)
    assert found["spare"] == {"files": 1, "size": (photos / "small.jpg").stat().st_size}
    assert found["problems"] == [
        {"location": str(photos / "002.jpg"), "reason": "it has changed"},
        {"location": str(photos / "twin.jpg"), "reason": "it is gone"},
    ]


def test_only_listed_pictures_are_served_at_full_size(own, library, photos):
    listed, other = (library.entry(photos / name).id for name in ("small.jpg", "sharp.jpg"))
    searched(own)
    assert Image.open(io.BytesIO(own.get(f"/duplicates/pictures/{listed}").content)).width == 173
    assert own.get(f"/duplicates/pictures/{other}").status_code == 422


def test_on_the_page(library, photos, open_page, tmp_path):
    with Server("serve", "--library", library.folder, "--move-to", tmp_path / "away") as server:
        page = open_page()
        page.goto(f"{server.url}/?view=copies")
        press(page, "Look for copies")
        compare_and_decide(page)
        move_and_undo(page, photos)
        see_bursts(open_page(**PHONE), server)
        lose_the_folder(page, photos)


def compare_and_decide(page):
    groups, title = page.locator(".group"), page.get_by_role("heading", level=1)
    expect(groups.get_by_role("heading")).to_have_text(["Identical", *["Same picture"] * 2])
    mirrored = groups.filter(has_text="Review: turned or mirrored")

    groups.nth(1).get_by_role("button", name="Compare", exact=True).click()
    pictures = page.get_by_role("dialog").get_by_role("img")
    for picture, width in zip(pictures.all(), (288, 173), strict=True):
        expect(picture).to_have_js_property("naturalWidth", width)
        assert picture.bounding_box()["width"] == 288
    page.keyboard.press("Escape")

    groups.first.get_by_role("button", name="Keep this one").click()
    expect(groups.first.locator(".place b")).to_have_text(["twin.jpg", "000.jpg"])
    expect(groups.first.locator(".verdict").first).to_have_text("Keep: your choice")
    for undoes in (True, False):
        mirrored.get_by_role("button", name="Not copies").click()
        expect(title).to_have_text("2 groups of copies")
        if undoes:
            press(page, "Undo")
            expect(title).to_have_text("3 groups of copies")
    press(page, "Look again")
    page.reload()
    expect(groups.locator(".place b")).to_have_text(["001.jpg", "small.jpg", "twin.jpg", "000.jpg"])


def move_and_undo(page, photos):
    press(page, "Move all spare files")
    expect(page.get_by_role("heading", name="No copies are left")).to_be_visible()
    assert not {"000.jpg", "small.jpg"} & {path.name for path in photos.iterdir()}
    press(page, "Undo")
    expect(page.locator(".group")).to_have_count(2)
    page.get_by_role("button", name="Move spare").first.click()
    expect(page.locator(".group")).to_have_count(1)
    page.reload()
    press(page, "Put all back")
    expect(page.locator(".group")).to_have_count(2)
    assert len(list(photos.iterdir())) == 8


def see_bursts(phone, server):
    phone.goto(f"{server.url}/?view=copies")
    expect(phone.locator(".group")).to_have_count(2)
    assert phone.evaluate("document.documentElement.scrollWidth") == 320
    phone.get_by_role("link", name="Bursts").click()
    press(phone, "Look for bursts")
    expect(phone.locator(".group .place b")).to_have_text(["sharp.jpg", "blurred.jpg"])
    phone.close()


def lose_the_folder(page, photos):
    photos.rename(photos.with_name("unplugged"))
    page.reload()
    for _ in range(2):
        expect(page.get_by_role("heading", name="No group is left to show")).to_be_visible()
        expect(page.locator(".left-out")).to_contain_text("twin.jpg: its folder is gone or offline")
        press(page, "Look again")
    page.close()
