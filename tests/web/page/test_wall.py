"""The wall of pictures: clicks, keys, scrolling and the browser's history."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.page.steps import (
    PHONE,
    chips,
    expect_first,
    expect_hits,
    field,
    press,
    settled,
    shown,
    slow_double_click,
    visit,
)

BOXES = """all => all.map(({ parentNode: tile, offsetWidth, offsetHeight }) =>
    [tile.offsetLeft, tile.offsetTop, offsetWidth, offsetHeight])"""


def test_shuffle_then_click_from_result_to_result_and_back(site, page):
    visit(page, site, "seed=1")
    expect_first(page, site.library.random(9, 1))
    expect(chips(page)).to_have_count(0)
    expect(page.get_by_role("slider")).to_have_count(0)
    press(page, "Shuffle")
    (start,) = expect_first(page, site.library.random(1, int(field(page, "seed"))))
    assert field(page, "seed") != "1"

    visit(page, site, f"like={site.ids[4]}")
    hits = expect_hits(page, site, site.ids[4])
    page.locator(".tile .frame").nth(1).click()
    expect_hits(page, site, hits[1])
    page.reload()
    expect_hits(page, site, hits[1])
    page.go_back()
    expect_hits(page, site, site.ids[4])
    page.go_back()
    expect(page.locator(".tile").first).to_have_attribute("data-id", str(start))


def test_a_double_click_searches_by_the_picture_that_was_clicked(site, page):
    visit(page, site, "seed=1")
    clicked = shown(page)[8]
    slow_double_click(page, page.locator(".tile .frame").nth(8))
    assert field(page, "like") == str(clicked)


def test_results_scroll_to_the_last_unmoved_and_back_and_reload_find_the_place(site, page):
    visit(page, site, f"like={site.ids[4]}")
    frames = page.locator(".tile .frame")
    before = frames.evaluate_all(BOXES)[:30]
    page.wait_for_function("() => (scrollTo(0, 1e6), !document.querySelector('.has-more'))")
    assert frames.evaluate_all(BOXES)[:30] == before
    ids = shown(page)
    assert len(ids) == len(set(ids)) == len(site.library) - 3
    for entry_id, (_, _, width, height) in zip(ids, frames.evaluate_all(BOXES), strict=True):
        entry = site.library.entry(entry_id)
        assert width / height == pytest.approx(entry.width / entry.height, rel=0.02)

    page.get_by_role("button", name="2 more copies").click()
    names = page.get_by_role("dialog").locator(".place b")
    expect(names).to_have_count(3)
    assert sorted(names.all_inner_texts()) == ["000.jpg", "small.jpg", "twin.jpg"]
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)

    frames.last.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 2000
    frames.last.click()
    expect_hits(page, site, ids[-1])
    assert page.evaluate("scrollY") == 0
    for return_there in (page.go_back, page.reload):
        return_there()
        assert shown(page) == ids
        assert page.evaluate("scrollY") == place


def test_the_keyboard_alone_will_do(site, page):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    visit(page, site, f"like={site.ids[4]}")
    hits = expect_hits(page, site, site.ids[4])
    frames, dialog = page.locator(".tile .frame"), page.get_by_role("dialog")
    keys("Tab", "Enter", "ArrowDown", "ArrowUp", "Home", "ArrowRight")
    expect(frames.nth(1)).to_be_focused()
    keys("Space")
    expect(dialog).to_contain_text(site.library.entry(hits[1]).location)
    keys("ArrowRight", "w")
    expect(dialog).to_contain_text("Share of the score")
    keys("Escape")
    expect(frames.nth(2)).to_be_focused()
    keys("+")
    expect_hits(page, site, [site.ids[4], hits[2]])
    expect(frames.nth(2)).to_be_focused()

    keys(*["ArrowDown"] * 6)
    assert page.evaluate("scrollY") > 0
    far = int(page.locator(".tile:focus-within").get_attribute("data-id"))
    keys("Enter")
    expect_hits(page, site, far)
    expect(frames.first).to_be_focused()
    expect(frames.first).to_be_in_viewport(ratio=1)
    keys("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    keys("Tab", "?")
    expect(dialog).to_contain_text("Keyboard shortcuts")


def test_on_the_narrowest_phone_all_fits_and_every_control_has_a_name(site, open_page):
    page = open_page(**PHONE)
    hit = site.library.search(site.hostile.id, 1)[0].id
    search = f"like={site.hostile.id},6&unlike=7&palette=red&where=shape=landscape&text=beach"
    panels = ("pictures", "colours", "sketch", "filter", "weights")
    views = [f"like={site.hostile.id}&open={hit}&tab={tab}" for tab in ("why", "region")]
    views += [f"open={site.hostile.id}", "", "view=remember&like=5", "view=copies", "view=bursts"]
    overflowing = """() => [...document.querySelectorAll("body :is(a, button, input, select, p)")]
        .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > 320.5)
        .map((each) => each.outerHTML)"""
    for query in [*views, *(f"{search}&panel={panel}" for panel in panels)]:
        visit(page, site, query)
        if "open=" in query or "panel=" in query:
            expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
        assert page.evaluate(overflowing) == [], query
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        tree = page.locator("body").aria_snapshot()
        unnamed = r"- (?:button|link|slider|radio|checkbox|\w+box|img)\b(?! \").*"
        assert not re.findall(unnamed, tree), query


def test_the_theme_follows_the_system_until_one_is_chosen(site, open_page):
    def surround():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        (grey,) = set(re.findall(r"\d+", colour))
        return int(grey)

    page = open_page(color_scheme="dark")
    visit(page, site)
    assert surround() < 64
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    settled(page)
    assert surround() > 192
