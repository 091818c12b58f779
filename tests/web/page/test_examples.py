"""Examples: files of one's own, mood boards and regions."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from cisbop import Region
from tests.web.page.steps import (
    PHONE,
    act,
    bring,
    chips,
    drag,
    expect_hits,
    field,
    press,
    swipe,
    visit,
)


def choose(page, *files):
    with page.expect_file_chooser() as chooser:
        press(page, "Picture")
    chooser.value.set_files(files)


def download(page, name):
    with page.expect_download() as saved:
        press(page, name)
    return saved.value.path().read_bytes()


def region(page):
    entry_id, *box = field(page, "like").split(":")
    return Region(int(entry_id), *map(float, box))


def box_of(page):
    found = region(page)
    return found.x, found.y, found.width, found.height


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_a_file_replaces_the_examples_and_the_other_parts_stay(site, page, way):
    visit(page, site, f"like={site.ids[4]}&palette=orange")
    bring(page, way, site.outside.read_bytes(), "50%, ~mine.jpg")
    expect_hits(page, site, site.outside, palette="orange")
    page.reload()
    expect_hits(page, site, site.outside, palette="orange")
    expect(page.get_by_role("img", name="50%, ~mine.jpg")).to_have_js_property("naturalWidth", 192)


def test_each_bad_file_and_a_dropped_folder_is_refused_with_its_cause(site, page, tmp_path):
    page.tolerated.append("status of 422")
    visit(page, site, f"like={site.ids[4]}")
    for name in ("list.jpg", "letter.png"):
        (tmp_path / name).write_text(name)
    choose(page, tmp_path / "list.jpg", tmp_path / "letter.png")
    notices = page.locator(".notice")
    expect(notices).to_contain_text(["list.jpg: not a picture", "letter.png: not a picture"])

    session = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(site.extras)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": dragged})
    expect(notices.last).to_contain_text("extras: it is a folder")
    expect_hits(page, site, site.ids[4])


def test_a_mood_board_grows_by_clicks_and_files_and_is_downloaded(site, page):
    board = [site.ids[4]]
    visit(page, site, f"like={board[0]}")
    board.append(expect_hits(page, site, board)[2])
    act(page, 2, "Add to the search")
    rejected = expect_hits(page, site, board)[0]
    act(page, 0, "Less like this")
    expect_hits(page, site, board, unlike=rejected)
    press(page, "Like 004.jpg")
    page.get_by_role("radio", name="Like any").check()
    expect_hits(page, site, board, unlike=rejected, match="any")

    choose(page, site.outside)
    expect(chips(page)).to_have_count(4)
    locations = [site.library.entry(each).location for each in board]
    assert download(page, "List").decode().splitlines() == [*locations, "outside.jpg"]
    assert Image.open(io.BytesIO(download(page, "Contact sheet"))).format == "PNG"
    press(page, "Remove: Like 004.jpg")
    expect_hits(page, site, [board[1], site.outside], unlike=rejected, match="any")


def test_a_region_is_dragged_moved_and_given_up(site, page):
    visit(page, site, f"like={site.ids[4]}&palette=orange&panel=pictures")
    picture = page.get_by_role("application", name="Region")
    drag(page, picture, (0.6, 0.7), (0.1, 0.2))
    assert box_of(page) == pytest.approx((0.1, 0.2, 0.5, 0.5), abs=0.01)
    expect_hits(page, site, region(page), palette="orange")
    drag(page, picture, (0.3, 0.4), (1.2, 0.4))
    assert box_of(page) == pytest.approx((0.5, 0.2, 0.5, 0.5), abs=0.01)
    drag(page, picture, (0.51, 0.21), (0.3, 0.1))
    assert box_of(page) == pytest.approx((0.3, 0.1, 0.7, 0.6), abs=0.01)
    page.reload()
    expect_hits(page, site, region(page), palette="orange")
    expect(chips(page).first).to_contain_text("Like part of")
    press(page, "Use the whole picture")
    expect_hits(page, site, site.ids[4], palette="orange")


def test_a_region_is_chosen_by_keys_or_with_a_finger(site, open_page):
    page = open_page()
    visit(page, site, f"like={site.ids[4]}")
    first = expect_hits(page, site, site.ids[4])[0]
    page.locator(".tile .frame").first.press("r")
    expect(page.get_by_role("application", name="Region")).to_be_focused()
    for key in ("ArrowRight", "ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect_hits(page, site, Region(first, 0.27, 0.25, 0.5, 0.52))
    assert box_of(page) == (0.27, 0.25, 0.5, 0.52)

    phone = open_page(**PHONE)
    visit(phone, site, f"open={first}&tab=region")
    swipe(phone, phone.get_by_role("application", name="Region"), (0.2, 0.2), (0.7, 0.9))
    phone.get_by_role("button", name="Search by this region").tap()
    expect(chips(phone)).to_have_count(1)
    assert box_of(phone) == pytest.approx((0.2, 0.2, 0.5, 0.7), abs=0.01)
