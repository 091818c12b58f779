"""What the box understands, what the wall says, and what Back and a reload keep."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.photos import photo
from tests.web.page.steps import PHONE, chips, field, press, settled, shown, swipe, visit


def type_in(page, text):
    box = page.get_by_role("searchbox", name="Words")
    box.fill(text)
    return box


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("bear 2019", ["Wordsbear", "Taken2019"]),
        ("rating>=4", ["Ratingat least 4"]),
        (
            "a bear in 2018-2019 Rating >= 4",
            ["Wordsa bear", "Ratingat least 4", "Taken2018 to 2019"],
        ),
        ("bear camera=Phone 7", ["Wordsbear", "CameraPhone 7"]),
        ("sea 2018 2020", ["Wordssea", "Taken2018 or 2020"]),
        ("route 66 e=mc2 2999", ["Wordsroute 66 e=mc2 2999"]),
    ],
)
def test_the_box_tells_words_from_filters(album, page, typed, parts):
    visit(page, album)
    type_in(page, typed).press("Enter")
    expect(chips(page)).to_have_text(parts)


def test_typed_words_outlast_the_choice_of_a_filter(album, page):
    visit(page, album, "panel=filter")
    type_in(page, "bear 2018")
    page.locator("#panel").get_by_role("button", name="2019").click()
    expect(chips(page)).to_have_text(["Wordsbear", "Taken2019"])
    type_in(page, "a dog range")
    page.locator("#suggestions").get_by_role("button", name="Camera Rangefinder").click()
    expect(chips(page)).to_have_text(["Wordsa dog", "Taken2019", "CameraRangefinder"])


def test_the_switch_chooses_subject_or_look_and_idle_weights_are_not_offered(album, page):
    example = album.library.list()[0].id
    visit(page, album, f"like={example}")
    for name, cues in (("Same subject", "words"), ("Same look", "look")):
        page.get_by_role("radio", name=name).check()
        assert shown(page)[0] == album.library.search(example, 1, cues=cues, fold=True)[0].id
    visit(page, album, "text=bear&palette=red&cues=look&panel=weights")
    expect(page.get_by_role("slider")).to_have_count(2)
    expect(chips(page)).to_have_count(2)


def test_newest_first_has_months_names_and_a_way_to_the_day(album, page):
    visit(page, album, "order=newest")
    expect(page.locator(".month")).to_have_text(["July 2020", "July 2019", "July 2018", "No date"])
    press(page, "Names")
    page.reload()
    expect(page.locator(".tile .name").first).to_have_text("035.jpg192 × 128 ★★★★★")
    expect(page.locator(".tile .name").first).to_be_visible()
    visit(page, album, f"order=newest&open={shown(page)[0]}")
    page.get_by_role("link", name="The rest of that day").click()
    expect(chips(page)).to_have_text(["Taken2020-07-12"])


def test_why_outlasts_a_reload_far_down_the_hits(site, page):
    far = site.library.search(site.ids[4], 140, fold=True)[-1]
    visit(page, site, f"like={site.ids[4]}&open={far.id}&tab=why")
    expect(page.get_by_role("radio", name="Why?")).to_be_checked()


def test_a_run_of_keys_on_a_slider_is_one_step_back(site, page):
    visit(page, site, f"like={site.ids[4]}&panel=weights")
    before = page.evaluate("history.length")
    for _ in range(4):
        page.get_by_role("slider").first.press("ArrowRight")
        settled(page)
    assert page.evaluate("history.length") == before + 1


def test_on_a_phone_scrolling_moves_no_slider_and_back_closes_the_sheet(site, open_page):
    page = open_page(**PHONE)
    visit(page, site, f"like={site.ids[4]}")
    press(page, "Weights")
    slider = page.get_by_role("slider").first
    value = slider.input_value()
    swipe(page, slider, (0.15, 0.5), (0.17, -2))
    assert (slider.input_value(), field(page, "cues")) == (value, None)
    swipe(page, page.get_by_role("slider").nth(1), (0.6, 0.5), (0.1, 0.5))
    expect(chips(page)).to_have_count(2)
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    assert field(page, "cues")
    page.go_back()
    expect(chips(page)).to_have_count(1)


def test_remember_waits_behind_another_tab_and_only_one_picture_is_found(site, page):
    visit(page, site, "view=remember")
    press(page, "None is close")
    expect(page.locator(".eyebrow")).to_have_text("Round 2")
    nine = shown(page, ".candidate")
    for tab in ("Bursts", "Search", "Remember"):
        page.get_by_role("link", name=tab, exact=True).click()
        settled(page)
    assert shown(page, ".candidate") == nine
    page.locator(".candidate").first.hover()
    page.get_by_role("button", name="That’s it").first.click()
    expect(page.locator(".banner")).to_be_visible()
    press(page, "Next")
    expect(page.locator(".banner")).to_have_count(0)


def test_an_expired_upload_that_is_chosen_again_keeps_its_box(site, page, tmp_path):
    page.tolerated.append("status of 410")
    photo(811).save(path := tmp_path / "mine.jpg")
    like = f"{hashlib.sha256(path.read_bytes()).hexdigest()}:0.1:0.1:0.5:0.5~mine.jpg"
    visit(page, site, f"like={like}")
    expect(page.locator(".callout")).to_contain_text("expired")
    page.locator("#file").set_input_files(path)
    expect(page.locator(".tile").first).to_be_visible()
    assert field(page, "like") == like


@pytest.mark.parametrize("window", [{}, PHONE], ids=["desktop", "phone"])
def test_a_notice_covers_no_button_of_the_large_view(site, open_page, window):
    page = open_page(**window)
    stopped = {"indexing": False, "error": "the disk is full, and this is a long message"}
    page.route("**/api/progress*", lambda route: route.fulfill(json=stopped))
    visit(page, site, f"like={site.ids[4]}&open={site.ids[5]}")
    expect(page.locator(".notice")).to_be_visible()
    expect(page.locator(".viewer footer")).to_be_visible()
    for control in page.locator(".viewer :is(header, footer) .button").all():
        control.click(trial=True, timeout=2000)
