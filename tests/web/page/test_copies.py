"""The Copies and Bursts tabs."""

import io
import re
import shutil
import time

import numpy as np
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from cisbop.web.api.copies import FOLDER_NAME
from tests.browser import PATIENCE, Server
from tests.copying import scaled, shot, with_noise
from tests.photos import photo, write_photos
from tests.web.page.steps import PHONE, press

# In storage, since a link that is clicked before the page's script has run loads it again.
COUNT_CLICKS = """sessionStorage.clicks ??= 0;
addEventListener("click", () => sessionStorage.clicks++, true)"""


def own_link(server):
    deadline = time.monotonic() + PATIENCE
    while not (found := re.search(r"(http\S+#token=\S+)\n", server.output)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found[1]


def pictures_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*")}


def title(page):
    return page.get_by_role("heading", level=1)


def agree(page, question):
    dialog = page.get_by_role("dialog", name=question)
    dialog.get_by_role("button", name="Set aside").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()


@pytest.fixture
def server(library, with_copies):
    with Server("serve", "--library", library.folder) as server:
        yield server


@pytest.fixture
def copies(server, page):
    """The owner's page, with the search done."""
    page.goto(own_link(server))
    page.get_by_role("link", name="Copies").click()
    press(page, "Look for copies")
    expect(title(page)).to_have_text("3 groups of copies")
    yield page
    page.context.close()


def test_forty_copies_and_a_burst_go_in_a_few_clicks_and_come_back(tmp_path, page):
    folder = tmp_path.resolve() / "photos"
    for path in write_photos(folder, 40, size=(288, 192)):
        scaled(Image.open(path), 0.6).save(path.with_suffix(".small.png"))
    for blur in range(4):
        frame = with_noise(photo(44).filter(ImageFilter.GaussianBlur(blur / 2)), blur)
        frame.save(folder / f"frame{blur}.jpg", quality=90, exif=shot(f"10:00:0{blur}"))
    before = pictures_in(folder)
    page.tolerated.append("status of 4(09|22)")  # The preview of a file that has just left.
    with Server("serve", folder, "--library", tmp_path / "new") as server:
        page.add_init_script(COUNT_CLICKS)
        page.goto(own_link(server))
        page.get_by_role("link", name="Copies").click()
        press(page, "Look for copies")  # The first indexing may still be under way.
        offer = page.get_by_role("listitem").filter(has_text="40 smaller copies")
        offer.get_by_role("button").click()
        agree(page, "Set aside 40 files")
        assert page.evaluate("+sessionStorage.clicks") == 4
        assert len(pictures_in(folder / FOLDER_NAME)) == 40 + 2  # With the journal and its lock.

        page.get_by_role("link", name="Bursts").click()
        press(page, "Look for bursts")
        press(page, "Set 3 files aside")
        agree(page, "Set aside 3 files")
        expect(page.get_by_role("heading", name="No bursts are left")).to_be_visible()
        assert page.evaluate("+sessionStorage.clicks") == 8
        assert sorted(pictures_in(folder)) == [*(f"{n:03}.jpg" for n in range(40)), "frame0.jpg"]

        press(page, "Undo")
        expect(title(page)).to_have_text("1 burst")
        page.get_by_role("link", name="Copies").click()
        press(page, "Undo")
        expect(offer).to_be_visible()
        expect(page.locator(".left-out")).to_have_count(0)
        assert pictures_in(folder) == before
        page.close()


def test_any_group_is_decided_by_keys(copies, with_copies):
    review = copies.locator(".group").filter(has_text="Review: turned or mirrored")
    review.get_by_role("checkbox").first.focus()
    expect(review.get_by_role("button", name="Set aside")).to_be_disabled()
    for key in ("ArrowRight", "Space"):
        copies.keyboard.press(key)
    expect(review.get_by_role("button", name="Set 1 file aside")).to_be_enabled()
    for key in "ka":
        copies.keyboard.press(key)
    expect(copies.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["002.jpg"])
    copies.keyboard.press("Enter")
    expect(title(copies)).to_have_text("2 groups of copies")
    assert (with_copies / FOLDER_NAME / "002.jpg").exists()
    expect(copies.locator(".copies")).not_to_have_attribute("aria-busy", "true")
    copies.keyboard.press("u")
    expect(title(copies)).to_have_text("3 groups of copies")


def test_a_ticked_file_is_not_among_all_that_go(copies):
    offer = copies.get_by_role("listitem").filter(has_text="1 smaller copy")
    expect(offer.get_by_role("button")).to_have_text("Set all aside")
    copies.locator(".group").filter(has_text="Suggested").get_by_role("checkbox").last.check()
    expect(offer.get_by_role("button")).to_have_count(0)


def test_nor_is_the_kept_one_of_two_identical_small_copies(copies, library, with_copies):
    shutil.copy(with_copies / "small.jpg", with_copies / "small copy.jpg")
    library.index(workers=0)
    expect(title(copies)).to_have_text("4 groups of copies")
    offer = copies.get_by_role("listitem").filter(has_text="1 smaller copy")
    expect(offer.get_by_role("button")).to_have_count(0)


def test_a_stale_tab_moves_nothing_and_says_so(copies, server, open_page, with_copies):
    copies.tolerated.append("status of 409")
    copies.get_by_role("listitem").filter(has_text="1 spare file").get_by_role("button").click()
    expect(copies.get_by_role("dialog")).to_contain_text("twin.jpg")
    other = open_page(beside=copies)
    other.goto(f"{server.url}/?view=copies&kind=identical")
    press(other, "Always keep this one")
    expect(other.locator(".verdict").first).to_have_text("Best: your choice")
    copies.get_by_role("dialog").get_by_role("button", name="Set aside").click()
    expect(copies.locator(".notice")).to_contain_text("The list has changed")
    assert not (with_copies / FOLDER_NAME).exists()
    press(other, "Not copies")
    expect(title(copies)).to_have_text("2 groups of copies")
    press(other, "Undo")
    expect(other.locator(".verdict").first).to_have_text("Best: your choice")


@pytest.mark.parametrize("turn", [Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT])
def test_compare_lines_a_turned_crop_up(copies, library, with_copies, turn):
    crop = Image.open(with_copies / "001.jpg").crop((36, 8, 282, 176))
    crop.transpose(turn).save(with_copies / "crop.jpg", quality=95)
    library.index(workers=0)
    group = copies.locator(".group").filter(has_text="Review: cropped")
    group.get_by_role("button", name="Compare", exact=True).click()
    for picture in copies.get_by_role("dialog").get_by_role("img").all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    whole, part = (
        np.asarray(Image.open(io.BytesIO(stage.screenshot())).convert("F").reduce(8))[2:20, 5:34]
        for stage in copies.locator(".lined-up").all()
    )
    assert np.abs(whole - part).mean() < 3
    copies.go_back()
    expect(copies.get_by_role("dialog")).to_have_count(0)
    expect(group).to_be_visible()


def test_compare_keeps_a_pictures_shape_on_a_phone(copies, server, open_page, with_copies):
    phone = open_page(**PHONE)
    phone.goto(f"{server.url}/?view=copies&kind=same")
    phone.get_by_role("button", name="Compare", exact=True).first.click()
    picture = phone.get_by_role("dialog").get_by_role("img").first
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    box, shape = picture.bounding_box(), picture.evaluate("i => i.naturalWidth / i.naturalHeight")
    assert box["width"] / box["height"] == pytest.approx(shape, rel=0.02)


def test_a_rated_frame_of_a_burst_starts_as_kept(tmp_path, library, page):
    (folder := tmp_path / "burst").mkdir()
    for blur in range(3):
        frame = with_noise(photo(44).filter(ImageFilter.GaussianBlur(blur / 2)), blur)
        frame.save(folder / f"frame{blur}.jpg", quality=90, exif=shot(f"10:00:0{blur}"))
    (folder / "frame2.xmp").write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description xmp:Rating="5"/>'
        "</rdf:RDF></x:xmpmeta>"
    )
    library.index(folder, workers=0)
    with Server("serve", "--library", library.folder) as server:
        page.goto(own_link(server))
        page.get_by_role("link", name="Bursts").click()
        press(page, "Look for bursts")
        rated = page.locator(".group li").filter(has_text="★★★★★")
        expect(rated.get_by_role("checkbox")).to_be_checked()
        expect(page.get_by_role("button", name="Set 1 file aside")).to_be_visible()
        page.close()


def test_a_visitor_without_the_link_is_offered_no_move(copies, server, open_page):
    phone = open_page(**PHONE)
    phone.goto(f"{server.url}/?view=copies")
    expect(phone.locator(".group")).to_have_count(3)
    expect(phone.get_by_role("button", name=re.compile("aside"))).to_have_count(0)
    assert phone.evaluate("document.documentElement.scrollWidth") == 320
    phone.close()


def test_a_lost_folder_is_not_taken_for_having_no_copies(copies, with_copies):
    copies.tolerated.append("status of 409")
    with_copies.rename(with_copies.with_name("unplugged"))
    expect(copies.get_by_role("heading", name="No group is left to show")).to_be_visible()
    expect(copies.locator(".left-out")).to_contain_text("twin.jpg: its folder is gone or offline")
