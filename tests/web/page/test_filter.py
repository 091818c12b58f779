"""Filters, and browsing by them alone."""

from playwright.sync_api import expect

from tests.web.page.steps import act, chips, expect_hits, press, shown, visit


def expect_listed(page, album, **chosen):
    ids = [entry.id for entry in album.library.list(**chosen)]
    expect(page.locator(".summary-row")).to_contain_text(f"{len(ids)} picture")
    assert ids
    assert shown(page) == ids


def test_the_librarys_own_values_are_offered_with_their_counts(album, open_page):
    page = open_page(locale="en-GB", timezone_id="Pacific/Honolulu")
    visit(page, album)
    press(page, "Filter")
    press(page, "2019 12")
    expect_listed(page, album, where=["taken=2019"])
    expect(page.locator(".summary-row")).to_contain_text("no date: 4 pictures")
    expect(page.locator(".tile time").first).to_have_text("12 Jul 2019")
    page.get_by_label("To year").select_option("2020")
    press(page, "Phone 7 20")
    press(page, "beach 32")
    page.get_by_role("radio", name="Landscape").check()
    page.get_by_role("radio", name="2★").check()
    page.get_by_label("Value").fill("2")
    press(page, "Add")
    where = ["taken=2019..2020", "camera=Phone 7", "keyword=beach", "shape=landscape"]
    where += ["rating>=2", "name~2"]
    expect(chips(page)).to_have_count(6)
    page.reload()
    expect_listed(page, album, where=where)

    press(page, "Remove: Name contains 2")
    first = shown(page)[0]
    page.locator(".tile .frame").first.click()
    expect_hits(page, album, first, where=where[:-1])
    expect(page.locator(".summary-row")).to_contain_text("no date")
    act(page, 0, "Large view")
    page.get_by_role("link", name="Phone 7").click()
    expect_listed(page, album, where=["camera=Phone 7"])


def test_the_search_box_offers_filters_and_their_values_stay_text(album, page):
    visit(page, album)
    page.get_by_role("searchbox").fill("r&d")
    expect(page.get_by_role("button", name="Keyword R&D, 50% 8")).to_be_visible()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect_listed(page, album, where={"keyword": "R&D, 50%"})
    page.reload()
    expect_listed(page, album, where={"keyword": "R&D, 50%"})


def test_folders_are_ticked_in_a_tree_and_stay_visible_without_the_example(album, page):
    home, old = album.photos / "Home", album.photos / "Work" / "Old"
    example = album.library.entry(home / "001.jpg").id
    visit(page, album, f"like={example}&panel=filter")
    press(page, "Folders in Work")
    page.get_by_role("checkbox", name="Old 12").check()
    expect_hits(page, album, example, under=old)
    press(page, "Remove: Like 001.jpg")
    expect_listed(page, album, under=old)
    expect(chips(page)).to_have_text(["InOld"])
    page.get_by_role("checkbox", name="Home 14").check()
    expect_listed(page, album, under=[home, old])
