"""The page's flows in a real browser, on a library that they only read."""

import io
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from cisbop.query import Round

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

# A drop or a paste, which Playwright cannot make by itself.
BRING_FILE = """([type, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "mine.jpg"));
    const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
    document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def shown(page, selector=".tile"):
    page.locator(selector).first.wait_for()
    return page.locator(selector).evaluate_all("all => all.map(each => Number(each.dataset.id))")


def expect_hits(page, site, like=(), **query):
    """Wait until the first pictures are those that the library itself finds."""
    expected = [hit.id for hit in site.library.search(like, 3, **query)]
    for index, entry_id in enumerate(expected):
        expect(page.locator(".tile").nth(index)).to_have_attribute("data-id", str(entry_id))
    expect(page.locator(".results")).to_have_attribute("aria-busy", "false")
    return expected


def act(page, index, name):
    tile = page.locator(".tile").nth(index)
    tile.hover()
    tile.get_by_role("button", name=name).click()


def test_shuffle_then_click_from_result_to_result_and_back(site, page):
    page.goto(f"{site.url}/?seed=1")
    assert shown(page)[:9] == [entry.id for entry in site.library.random(9, 1)]
    page.get_by_role("button", name="Shuffle").click()
    expect(page).not_to_have_url(re.compile("seed=1$"))
    first = site.library.random(1, int(page.url.rpartition("=")[2]))[0]
    expect(page.locator(".tile").first).to_have_attribute("data-id", str(first.id))

    page.goto(f"{site.url}/?seed=1")
    page.locator(".tile .frame").first.click()
    start = site.library.random(1, 1)[0].id
    hits = expect_hits(page, site, start)
    page.locator(".tile .frame").nth(1).click()
    expect_hits(page, site, hits[1])
    page.reload()
    expect_hits(page, site, hits[1])
    page.go_back()
    expect_hits(page, site, start)


def test_results_scroll_to_the_last_unmoved_uncropped_and_with_copies_folded(site, page):
    page.goto(f"{site.url}/?like={site.ids[4]}")
    frames = page.locator(".tile .frame")
    boxes = "all => all.map(({ parentNode: t, offsetWidth, offsetHeight }) => [t.offsetLeft, t.offsetTop, offsetWidth, offsetHeight])"  # noqa: E501
    frames.first.wait_for()
    before = frames.evaluate_all(boxes)[:30]
    page.wait_for_function("() => (scrollTo(0, 1e6), !document.querySelector('.has-more'))")
    assert frames.evaluate_all(boxes)[:30] == before
    ids = shown(page)
    assert len(ids) == len(set(ids)) == len(site.library) - 3
    for entry_id, (_, _, width, height) in zip(ids, frames.evaluate_all(boxes), strict=True):
        entry = site.library.entry(entry_id)
        assert width / height == pytest.approx(entry.width / entry.height, rel=0.02)

    page.get_by_role("button", name="2 more copies").click()
    names = page.get_by_role("dialog").locator(".place b").all_inner_texts()
    assert sorted(names) == ["000.jpg", "small.jpg", "twin.jpg"]
    page.keyboard.press("Escape")

    frames.last.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    frames.last.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(
        Path(site.library.entry(ids[-1]).location).name
    )
    page.go_back()
    expect(frames).to_have_count(len(ids))
    assert page.evaluate("scrollY") == place


@pytest.mark.parametrize("way", ["choose", "drop", "paste"])
def test_a_picture_of_ones_own(site, page, way):
    page.goto(site.url)
    shown(page)
    if way == "choose":
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a picture").click()
        chooser.value.set_files(site.outside)
    else:
        page.evaluate(BRING_FILE, [way, list(site.outside.read_bytes())])
    expect_hits(page, site, site.outside)
    page.reload()
    expect_hits(page, site, site.outside)
    expect(page.get_by_role("img", name="your picture")).to_have_js_property("naturalWidth", 192)


def test_a_bad_upload_says_why_and_leaves_the_search(site, page):
    page.tolerated.append("status of 422")
    page.goto(f"{site.url}/?like={site.ids[4]}")
    shown(page)
    page.evaluate(BRING_FILE, ["drop", list(b"a shopping list")])
    expect(page.get_by_role("status")).to_contain_text("mine.jpg: not a picture")
    expect_hits(page, site, site.ids[4])


def test_presets_sliders_and_advanced_settings_rank_anew(site, page):
    example = site.ids[4]
    page.goto(f"{site.url}/?like={example}")
    expect(page.get_by_role("radio", name="neural")).to_be_disabled()
    page.get_by_role("radio", name="thesis").check()
    expect_hits(page, site, example, cues="thesis")
    page.get_by_role("slider", name="Brightness luminance").fill("0")
    page.get_by_role("slider", name="Colour chroma").fill("5")
    expect_hits(page, site, example, cues="chroma=5,fourier=60")
    page.get_by_text("Advanced").click()
    page.get_by_label("Filter for pattern").select_option("orientation")
    page.get_by_label("Metric for colour").select_option("euclidean")
    cues = "chroma@euclidean=5,fourier:orientation=60"
    expect(page).to_have_url(f"{site.url}/?like={example}&cues={cues}")
    page.reload()
    expect_hits(page, site, example, cues=cues)
    expect(page.get_by_role("slider", name="Colour chroma")).to_have_value("5")
    page.get_by_text("Advanced").click()
    page.get_by_label("Only in this folder").fill(str(site.extras))
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(2)


def test_why_sets_a_result_beside_the_query(site, page):
    page.goto(f"{site.url}/?like={site.ids[4]}&cues=thesis")
    act(page, 0, "Why?")
    hit = site.library.search(site.ids[4], cues="thesis")[0]
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".figures")).to_contain_text(f"{hit.colours_shared:.0f}%")
    share = hit.cues["chroma"].z / sum(abs(cue.z) for cue in hit.cues.values())
    row = dialog.get_by_role("listitem").filter(has_text="chroma")
    expect(row.locator(".amount")).to_have_text(f"{-share:.0%}")
    for name in ("Colour chart", "Fourier chart"):
        expect(dialog.get_by_role("img", name=name)).to_have_count(2)
    expect(dialog.get_by_role("figure", name="Your example: 004.jpg")).to_be_visible()


def test_a_name_like_markup_stays_text_and_its_location_is_copied(site, open_page):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{site.url}/?like={site.hostile.id}")
    name = Path(site.hostile.location).name
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Like {name}")
    page.get_by_role("button", name=f"Large view of {name}").click()
    expect(page.locator(".place")).to_have_text(site.hostile.location)
    page.get_by_role("button", name="Copy the location").click()
    assert page.evaluate("navigator.clipboard.readText()") == site.hostile.location
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_colours_with_shares_and_a_pictures_own_palette(site, page):
    page.goto(site.url)
    page.get_by_role("link", name="Colours", exact=True).click()
    page.get_by_role("button", name="Add orange").click()
    expect_hits(page, site, palette="e57a22")
    page.get_by_label("Other colour").fill("#203050")
    page.get_by_label("Share of colour 2").fill("70")
    page.get_by_label("Share of colour 1").fill("60")
    expect(page).to_have_url(re.compile("palette=e57a22=60,203050=40$"))
    page.get_by_label("Share of colour 1").fill("0")
    expect(page.locator(".colours li").first).to_contain_text("none")
    first = expect_hits(page, site, palette="e57a22=0,203050=40")[0]
    act(page, 0, "Why?")
    expect(page.get_by_role("dialog")).to_contain_text("Your colours")
    page.keyboard.press("Escape")

    page.locator(".tile").first.get_by_role("link", name="Search for the palette").click()
    expect(page).not_to_have_url(re.compile("e57a22"))
    assert first in expect_hits(page, site, palette=page.url.partition("palette=")[2])


def test_a_mood_board_grows_by_clicks_and_is_downloaded(site, page):
    board = [site.ids[4]]
    page.goto(f"{site.url}/?like={board[0]}")
    board.append(expect_hits(page, site, board)[2])
    act(page, 2, "Add to the board")
    rejected = expect_hits(page, site, board)[0]
    act(page, 0, "Less like this")
    expect_hits(page, site, board, unlike=rejected)
    page.get_by_role("radio", name="Like any").check()
    expect_hits(page, site, board, unlike=rejected, match="any")

    def download(name):
        with page.expect_download() as saved:
            page.get_by_role("button", name=name).click()
        return saved.value.path().read_bytes()

    locations = [site.library.entry(each).location for each in board]
    assert download("List").decode().splitlines() == locations
    assert Image.open(io.BytesIO(download("Contact sheet"))).format == "PNG"
    page.get_by_role("button", name="Remove 004.jpg").click()
    expect_hits(page, site, board[1], unlike=rejected, match="any")


def test_a_remembered_picture_is_found_through_undo_and_reload(site, page):
    target, rounds = site.ids[40], []

    def expect_round():
        expect(page.locator(".eyebrow")).to_have_text(f"Round {len(rounds) + 1}")
        ids = shown(page, ".candidate")
        assert ids == [entry.id for entry in site.library.recall(rounds, seed=2)]
        return ids

    page.goto(f"{site.url}/?view=remember&seed=2")
    rounds.append(Round(tuple(expect_round())))
    page.get_by_role("button", name="None is close").click()
    expect_round()
    page.get_by_role("button", name="Undo").click()
    rounds.pop()
    while target not in (ids := expect_round()):
        closest = min(ids, key=lambda each: site.library.rank(target, each))
        page.keyboard.press(str(ids.index(closest) + 1))
        page.get_by_role("button", name="Closer to this").click()
        rounds.append(Round(tuple(ids), (closest,)))
    assert 0 < len(rounds) < 8
    page.reload()
    expect_round()
    found = page.locator(f".candidate[data-id='{target}']")
    found.hover()
    found.get_by_role("button", name="That’s it").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Found in {len(rounds) + 1} rounds")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Restart").click()
    expect(page.locator(".eyebrow")).to_have_text("Round 1")


def test_remembering_can_start_from_a_search(site, page):
    page.goto(f"{site.url}/?like={site.ids[4]}&palette=orange")
    page.get_by_role("link", name="Find one I remember").click()
    ids = shown(page, ".candidate")
    seed = int(page.url.rpartition("seed=")[2])
    assert ids == [e.id for e in site.library.recall(like=site.ids[4], palette="orange", seed=seed)]


def test_the_keyboard_alone_will_do(site, page):
    page.goto(f"{site.url}/?like={site.ids[4]}")
    hits = expect_hits(page, site, site.ids[4])
    frames, dialog = page.locator(".tile .frame"), page.get_by_role("dialog")
    for key in ("Tab", "Enter", "ArrowDown", "ArrowUp", "Home", "ArrowRight"):
        page.keyboard.press(key)
    expect(frames.nth(1)).to_be_focused()
    page.keyboard.press("Space")
    expect(dialog).to_contain_text(site.library.entry(hits[1]).location)
    for key in ("ArrowRight", "w"):
        page.keyboard.press(key)
    expect(dialog).to_contain_text("Share of the score")
    page.keyboard.press("Escape")
    expect(frames.nth(2)).to_be_focused()
    page.keyboard.press("+")
    hits = expect_hits(page, site, [site.ids[4], hits[2]])
    expect(frames.nth(2)).to_be_focused()
    page.keyboard.press("Enter")
    expect_hits(page, site, hits[2])
    page.keyboard.press("?")
    expect(dialog).to_contain_text("Keyboard shortcuts")


@pytest.mark.parametrize("query", ["", "like=5,6&unlike=7&palette=red", "view=remember"])
def test_on_a_phone_nothing_overflows_and_every_control_has_a_name(site, open_page, query):
    page = open_page(**PHONE)
    page.goto(f"{site.url}/?{query}")
    shown(page, ".tile, .candidate")
    if "like" in query:
        page.get_by_role("button", name="Adjust").tap()
        page.get_by_text("Advanced").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    tree = page.locator("body").aria_snapshot()
    assert 'button "Choose a picture"' in tree
    assert not re.findall(r"- (?:button|link|slider|radio|textbox|combobox|img)\b(?! \").*", tree)


def test_the_theme_follows_the_system_until_one_is_chosen(site, open_page):
    def surround():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        (grey,) = set(re.findall(r"\d+", colour))
        return int(grey)

    page = open_page(color_scheme="dark")
    page.goto(site.url)
    assert surround() < 64
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert surround() > 192
