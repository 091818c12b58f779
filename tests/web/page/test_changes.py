"""The page while its connection, its server and its library change."""

import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import cisbop
from cisbop.store.array_files import PREVIEWS
from tests.browser import Server
from tests.photos import photo, write_photos
from tests.web.page.steps import chips, expect_hits, press, shown, visit

TOKEN = "open+sesame%41&/="


@pytest.fixture(scope="module")
def _changing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changing")
    with cisbop.Library(folder / "changing.cisbop") as library:
        library.index(write_photos(folder / "photos", 3, first=900), workers=0)
        with Server("serve", "--library", library.folder) as server:
            yield library, server


@pytest.fixture
def drive(_changing, tmp_path):
    """Five photographs of this test's own, in a served library that tests may change."""
    library, server = _changing
    folder = tmp_path.resolve() / "drive"
    paths = write_photos(folder, 5, first=10 * len(library.status().sources))
    library.index(folder, workers=0)
    ids = [library.entry(path).id for path in paths]
    return SimpleNamespace(
        url=server.url, library=library, server=server, folder=folder, paths=paths, ids=ids
    )


def test_what_is_asked_while_offline_is_answered_once_online(site, page):
    def offline(action):
        page.context.set_offline(True)
        action()
        expect(page.get_by_role("status")).to_contain_text("not answering")
        page.context.set_offline(False)

    page.tolerated.append("net::ERR_")
    visit(page, site, f"like={site.ids[4]}")
    clicked = shown(page)[1]
    offline(page.locator(".tile .frame").nth(1).click)
    expect_hits(page, site, clicked)
    visit(page, site, "view=remember")
    offline(lambda: press(page, "None is close"))
    expect(page.locator(".eyebrow")).to_have_text("Round 2")
    expect(page.get_by_role("status")).to_be_empty()


def test_previews_and_the_example_return_with_their_drive(drive, page):
    page.tolerated.append("status of 409")
    unplugged = drive.folder.rename(drive.folder.with_name("unplugged"))
    shutil.rmtree(drive.library.folder / PREVIEWS)
    visit(page, drive, f"like={drive.ids[0]}&under={drive.folder}")
    expect(page.locator(".offline")).to_have_count(5)
    expect(page.get_by_role("status")).to_contain_text("cannot be read just now")
    unplugged.rename(drive.folder)
    expect(page.locator("img.is-loaded")).to_have_count(5)
    expect(page.get_by_role("status")).to_be_empty()


def test_a_board_carries_on_without_a_picture_that_was_deleted(drive, page):
    page.tolerated.append("status of 4")
    visit(page, drive, f"like={drive.ids[0]},{drive.ids[1]}&panel=colours")
    drive.paths[1].unlink()
    drive.library.index(drive.folder, workers=0)
    press(page, "Add orange")
    expect(page.locator(".callout")).to_contain_text("An example is not in the library")
    expect_hits(page, drive, drive.ids[0], palette="e57a22")
    press(page, "Remove it")
    expect(chips(page)).to_have_count(2)


def test_a_search_waits_to_be_asked_before_it_shows_new_pictures(drive, page):
    visit(page, drive, f"like={drive.ids[0]}&under={drive.folder}")
    before = shown(page)
    write_photos(drive.folder, 1, first=800)
    drive.library.index(drive.folder, workers=0)
    expect(page.get_by_role("button", name="Update the results")).to_be_visible()
    assert shown(page) == before
    press(page, "Update the results")
    expect(page.locator(".tile")).to_have_count(5)


def test_after_a_restart_an_upload_is_sent_again_or_asked_for(drive, open_page, tmp_path):
    sender, other = open_page(), open_page()
    for page, seed in ((sender, 700), (other, 701)):
        page.tolerated += ["net::ERR_", "status of 410"]
        photo(seed).save(tmp_path / f"{seed}.jpg")
        visit(page, drive, "panel=colours")
        page.get_by_label("Picture to search by").set_input_files(tmp_path / f"{seed}.jpg")
        expect_hits(page, drive, tmp_path / f"{seed}.jpg")

    drive.server.kill()
    press(sender, "Add orange")
    expect(sender.get_by_role("status")).to_contain_text("not answering")
    drive.server.start()
    expect_hits(sender, drive, tmp_path / "700.jpg", palette="e57a22")
    expect(chips(sender).locator("img.is-loaded")).to_have_count(1)

    other.reload()
    expect(other.locator(".callout")).to_contain_text("no longer has 701.jpg")
    with other.expect_file_chooser() as chooser:
        press(other, "Choose it again")
    chooser.value.set_files(tmp_path / "701.jpg")
    expect_hits(other, drive, tmp_path / "701.jpg")


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """`cisbop serve FOLDER` with a token, on a folder that starts empty."""
    folder = tmp_path_factory.mktemp("private")
    (folder / "photos").mkdir()
    arguments = folder / "photos", "--library", folder / "private.cisbop"
    with Server("serve", *arguments, env={"CISBOP_TOKEN": TOKEN}) as server:
        yield SimpleNamespace(url=server.url, photos=folder / "photos")


def test_a_token_comes_with_the_link_or_is_typed_and_an_old_one_is_refused(private, open_page):
    page = open_page()
    page.tolerated.append("status of 401")
    page.goto(f"{private.url}/#token=yesterdays")
    expect(page.get_by_role("alert")).to_contain_text("token in this link was refused")
    page.get_by_label("Token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this library's token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_have_attribute("aria-busy", "false")

    for spelling in (TOKEN, "open%2Bsesame%2541%26%2F%3D"):
        invited = open_page()
        invited.tolerated.append("status of 401")
        invited.goto(f"{private.url}/#token={spelling}")
        expect(invited.get_by_role("main")).to_have_attribute("aria-busy", "false")
        assert "sesame" not in invited.url


def test_the_wall_fills_as_a_served_folder_is_indexed(private, page):
    page.tolerated.append("status of 401")
    page.goto(f"{private.url}/#token={TOKEN}")
    expect(page.get_by_role("heading", name="No pictures yet")).to_be_visible()
    write_photos(private.photos, 3)
    expect(page.locator(".tile img.is-loaded")).to_have_count(3)
    first = shown(page)
    write_photos(private.photos, 2, first=3)
    expect(page.locator(".tile img.is-loaded")).to_have_count(5)
    assert shown(page)[:3] == first
    expect(page.locator(".summary-row")).to_contain_text("5 pictures")

    # A real run of this size is over between two polls.
    running = {"indexing": True, "done": 1200, "total": 4800, "error": None, "stage": "pictures"}
    page.route("**/api/progress*", lambda route: route.fulfill(json=running))
    expect(page.get_by_role("status")).to_have_text("Indexing: 1,200 of 4,800 pictures")


def test_the_wall_follows_a_swap_a_renaming_and_an_edit(drive, page):
    page.tolerated.append("status of 4")
    visit(page, drive, f"under={drive.folder}")
    tile = [page.locator(f".tile[data-id='{each}']") for each in drive.ids]
    before = tile[2].locator("img").get_attribute("src")
    drive.paths[0].unlink()
    photo(700).save(drive.folder / "new.jpg")
    drive.paths[1].rename(drive.folder / "renamed.jpg")
    photo(701).save(drive.paths[2])
    drive.library.index(drive.folder, workers=0)
    expect(tile[0]).to_have_count(0)
    expect(tile[1].locator("img")).to_have_attribute("alt", "renamed.jpg")
    expect(tile[2].locator("img")).not_to_have_attribute("src", before)
    press(page, "Update the results")
    expect(page.locator(".tile")).to_have_count(5)


def test_a_folder_without_pictures_is_named_and_so_are_unreadable_files(page, tmp_path):
    (folder := tmp_path.resolve() / "card").mkdir()
    (folder / "empty.jpg").touch()
    with Server("serve", folder, "--library", tmp_path / "new") as server:
        page.goto(server.url)
        expect(page.get_by_role("main")).to_contain_text(f"No picture could be read in {folder}")
        press(page, "1 file could not be read")
        expect(page.get_by_role("dialog")).to_contain_text("empty.jpg")
