"""The page in a real browser, while its library and its server change."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browser import Server
from tests.photos import photo, write_photos


@pytest.fixture
def server(library):
    with Server("serve", "--library", library.folder) as running:
        yield running


def test_from_an_empty_library_through_indexing_to_an_offline_drive(
    server, library, page, tmp_path
):
    page.goto(server.url)
    expect(page.get_by_role("heading", name="No pictures yet")).to_be_visible()
    with library.store.writing():
        expect(page.get_by_role("status")).to_contain_text("Indexing")
    write_photos(tmp_path / "laptop", 3)
    library.index(tmp_path / "laptop", workers=0)
    expect(page.locator(".tile img.is-loaded")).to_have_count(3)
    expect(page.get_by_role("status")).to_be_empty()

    page.goto("about:blank")
    write_photos(tmp_path / "drive", 2, first=3)
    library.index(tmp_path / "drive", workers=0)
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    page.tolerated.append("status of 409")
    page.goto(server.url)
    expect(page.locator(".tile .offline")).to_have_count(2)
    expect(page.get_by_role("status")).to_contain_text("cannot be read just now")
    library.index(workers=0)
    expect(page.get_by_role("status")).to_contain_text("drive was offline")
    page.locator(".tile .offline").first.click()
    expect(page.locator(".tile")).to_have_count(4)


def test_a_lost_server_comes_back_but_its_uploads_have_expired(server, library, page, tmp_path):
    library.index(write_photos(tmp_path / "photos", 5), workers=0)
    photo(9).save(mine := tmp_path / "mine.jpg")
    page.goto(server.url)
    expect(page.locator(".tile")).to_have_count(5)
    page.get_by_label("Picture to search by").set_input_files(mine)
    expect(page.get_by_role("heading", name="Like your picture")).to_be_visible()

    page.tolerated += ["net::ERR_", "status of 410"]
    server.kill()
    expect(page.get_by_role("status")).to_contain_text("not answering")
    page.locator(".tile .frame").first.click()
    expect(page.get_by_role("heading", name="not answering")).to_be_visible()
    server.start()
    expect(page.locator(".tile")).to_have_count(4)
    expect(page.get_by_role("status")).to_be_empty()

    page.go_back()
    expect(page.get_by_role("heading", name="This upload has expired")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose it again").click()
    chooser.value.set_files(mine)
    expect(page.locator(".tile")).to_have_count(5)


def test_after_a_broken_connection_the_page_carries_on_and_its_previews_return(
    server, library, page, tmp_path
):
    library.index(write_photos(tmp_path / "photos", 3), workers=0)
    page.tolerated.append("net::ERR_")
    page.route("**/preview*", lambda route: route.abort())
    page.goto(server.url)
    expect(page.locator(".tile .offline")).to_have_count(3)
    page.route("**/api/status*", lambda route: route.fulfill(body='{"pictures":'))
    expect(page.get_by_role("status")).to_contain_text("not answering")
    page.unroute_all()
    expect(page.locator(".tile img.is-loaded")).to_have_count(3)


def test_copies_are_listed_only_while_their_files_stand(server, library, page, tmp_path):
    paths = write_photos(tmp_path / "photos", 4, size=(384, 256))
    shutil.copy(paths[0], paths[0].with_name("twin.jpg"))
    photo(1, (240, 160)).save(paths[1].with_name("small.jpg"), quality=85)
    library.index(tmp_path / "photos", workers=0)
    page.goto(server.url)
    page.get_by_role("link", name="Copies").click()
    page.get_by_role("button", name="Look for copies").click()
    groups = page.locator(".group")
    expect(groups.get_by_role("heading")).to_have_text(["Identical", "Same picture"])
    page.get_by_role("radio", name="Same picture").check()
    expect(groups.locator(".place b")).to_have_text(["001.jpg", "small.jpg"])
    expect(groups.locator(".verdict")).to_have_text(["Keep: the largest", "Copy"])

    paths[1].unlink()
    page.get_by_role("radio", name="All").check()
    expect(groups.get_by_role("heading")).to_have_text(["Identical"])
    expect(page.get_by_role("heading", level=1)).to_have_text("1 group of copies")


def test_a_token_is_typed_or_comes_with_the_link(library, open_page, tmp_path):
    library.index(write_photos(tmp_path / "photos", 3), workers=0)
    with Server("serve", "--library", library.folder, env={"CISBOP_TOKEN": "sesame"}) as server:
        page = open_page()
        page.tolerated.append("status of 401")
        page.goto(server.url)
        page.get_by_label("Token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not this library's token")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator(".tile img.is-loaded")).to_have_count(3)
        page.close()

        invited = open_page()
        invited.goto(f"{server.url}/#token=sesame")
        expect(invited.locator(".tile img.is-loaded")).to_have_count(3)
        assert "sesame" not in invited.url
        invited.close()
