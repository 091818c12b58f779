"""The large view, and "Why?"."""

from pathlib import Path

from playwright.sync_api import expect

from tests.web.page.steps import act, bring, expect_hits, field, press, shown, visit


def charted(page):
    """The titles of the cards of charts, each of which holds two."""
    cards = page.locator(".card")
    expect(cards.first).to_be_visible()
    assert page.locator(".charts > :not(b)").count() == 2 * cards.count()
    return {title.lower() for title in cards.locator("h3").all_inner_texts()}


def test_back_closes_the_large_view_and_a_reload_keeps_it(site, page):
    visit(page, site, "seed=1")
    visit(page, site, f"like={site.ids[4]}")
    hits, dialog = expect_hits(page, site, site.ids[4]), page.get_by_role("dialog")
    act(page, 0, "Why?")
    page.get_by_role("button", name="Next").dblclick()
    page.reload()
    expect(dialog.get_by_role("heading", level=2)).to_have_text(
        Path(site.library.entry(hits[2]).location).name
    )
    expect(dialog).to_contain_text("Share of the score")
    page.go_back()
    expect(dialog).to_have_count(0)
    expect_hits(page, site, site.ids[4])

    act(page, 1, "Large view")
    page.get_by_role("button", name="Close").dblclick()
    expect(dialog).to_have_count(0)
    expect_hits(page, site, site.ids[4])
    page.go_back()
    expect(page).to_have_url(f"{site.url}/?seed=1")


def test_why_gives_each_cues_share_and_charts_those_that_ranked_the_hit(site, page):
    visit(page, site, f"like={site.ids[4]}&cues=thesis")
    act(page, 0, "Why?")
    hit = site.library.search(site.ids[4], cues="thesis")[0]
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".figures")).to_contain_text(f"{hit.colours_shared:.0f}%")
    share = hit.cues["chroma"].z / sum(abs(cue.z) for cue in hit.cues.values())
    row = dialog.get_by_role("listitem").filter(has_text="chroma")
    expect(row.locator(".amount")).to_have_text(f"{-share:.0%}")
    expect(dialog.get_by_role("figure", name="Your example: 004.jpg")).to_be_visible()
    assert charted(page) == {"colour", "brightness", "pattern"}

    visit(page, site, f"like={site.ids[4]}")
    act(page, 0, "Why?")
    assert charted(page) == set(site.library.search(site.ids[4])[0].cues)


def test_why_on_like_any_shows_the_example_that_matched(site, page):
    board = [site.ids[4], site.ids[5]]
    hits = site.library.search(board, 9, match="any")
    index = next(index for index, hit in enumerate(hits) if hit.example == 1)
    visit(page, site, f"like={board[0]},{board[1]}&match=any")
    act(page, index, "Why?")
    expect(page.get_by_role("figure", name="The example that it matched: 005.jpg")).to_be_visible()


def test_a_name_like_markup_stays_text_and_its_location_is_copied(site, open_page):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    visit(page, site, f"like={site.hostile.id}")
    name = Path(site.hostile.location).name
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Like {name}")
    press(page, f"Like {name}")
    page.get_by_role("complementary").get_by_role("button", name="Large view").click()
    expect(page.locator(".place")).to_have_text(site.hostile.location)
    press(page, "Copy the location")
    assert page.evaluate("navigator.clipboard.readText()") == site.hostile.location
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_refusal_shows_above_the_large_view(site, page):
    page.tolerated.append("status of 422")
    visit(page, site, f"open={site.ids[4]}")
    expect(page.get_by_role("dialog")).to_be_visible()
    bring(page, "paste", b"a shopping list")
    expect(page.get_by_role("status")).to_contain_text("mine.jpg: not a picture")
    press(page, "Dismiss")  # Playwright clicks only what nothing covers.
    assert field(page, "open") == str(site.ids[4])


def test_find_its_original_shows_the_sources_with_their_boxes(site, page):
    small = site.library.entry(site.extras / "small.jpg")
    visit(page, site, f"order=newest&open={small.id}")
    page.get_by_role("link", name="Find its original").click()
    expect(page.locator(".summary-row")).to_contain_text("the best file first")
    assert site.ids[0] in shown(page)
    expect(page.locator(".tile .traced")).to_have_count(len(shown(page)))
