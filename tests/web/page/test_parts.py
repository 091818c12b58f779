"""Words, colours, sketches and weights, alone and together."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.web.page.steps import (
    act,
    chips,
    drag,
    expect_first,
    expect_hits,
    field,
    press,
    shown,
    visit,
)

SKY_OVER_NOTHING = "8fb8e6x54.x162"


def sky():
    """The picture that `SKY_OVER_NOTHING` stands for."""
    pixels = np.zeros((240, 360, 4), np.uint8)
    pixels[:60] = 0x8F, 0xB8, 0xE6, 255
    return pixels


def test_words_combine_with_every_other_part_and_each_can_be_removed(album, page):
    example = album.library.list(n=1)[0]
    visit(page, album, f"like={example.id}&palette=orange&sketch={SKY_OVER_NOTHING}")
    page.get_by_role("searchbox").fill("a red bus")
    expect(page.get_by_role("search")).to_contain_text("English")
    page.keyboard.press("Enter")
    parts = {"like": example.id, "palette": "orange", "sketch": sky(), "text": "a red bus"}
    expect_hits(page, album, **parts)
    expect(page.locator(".tile .frame").first).to_be_focused()

    press(page, "Weights")
    page.get_by_role("slider", name="Words", exact=True).first.fill("100")
    parts["weights"] = {"words": 2}
    expect_hits(page, album, **parts)
    act(page, 0, "Why?")
    cues = album.library.search(**parts)[0].cues
    whole = sum(abs(cue.weight * cue.z) for cue in cues.values())
    rows = page.locator(".reasons > li")
    expect(rows).to_have_count(4)
    for title, label in (("Words", "words"), ("Colours", "palette"), ("Sketch", "sketch")):
        share = f"{round(-100 * cues[label].weight * cues[label].z / whole)}%".replace("-", "−")
        row = rows.filter(has=page.get_by_text(title, exact=True))
        expect(row.locator(".amount")).to_have_text(share)
    page.go_back()

    for chip, part in (
        ("Weights", "weights"),
        ("Like", "like"),
        ("Words", "text"),
        ("Colours", "palette"),
    ):
        page.get_by_role("button", name=f"Remove: {chip}").click()
        del parts[part]
        expect_hits(page, album, **parts)
    expect(page.get_by_role("searchbox")).to_be_empty()
    expect(chips(page)).to_have_count(1)


def test_without_the_cue_the_page_says_what_words_would_cost(site, page):
    visit(page, site, "text=twin")
    for words in ("minute", "cisbop index --cues subject,words --library", "English"):
        expect(page.locator(".callout")).to_contain_text(words)
    assert shown(page) == []
    press(page, "Name contains twin")
    assert shown(page) == [site.library.entry(site.extras / "twin.jpg").id]

    visit(page, site, "text=beach&palette=orange")
    expect_hits(page, site, palette="orange")
    expect(page.locator(".callout")).to_be_visible()


def test_a_sketch_is_painted_erased_and_kept_in_the_link(site, page):
    visit(page, site)
    press(page, "Sketch")
    canvas = page.get_by_role("application", name="Sketch")
    press(page, "Paint with sky blue")
    drag(page, canvas, (0.01, 1 / 12), (0.99, 1 / 12))
    assert field(page, "sketch") == SKY_OVER_NOTHING
    expect_hits(page, site, sketch=sky())

    press(page, "Paint with red")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Shift+ArrowLeft"):
        canvas.press(key)
    assert "c62f2a" in field(page, "sketch")
    page.go_back()
    expect(page).to_have_url(re.compile(f"{SKY_OVER_NOTHING}$"))
    page.reload()
    expect_hits(page, site, sketch=sky())
    press(page, "Eraser")
    drag(page, canvas, (0.01, 1 / 12), (0.99, 1 / 12))
    assert field(page, "sketch") is None
    expect(chips(page)).to_have_count(0)


def test_colours_with_shares_and_a_pictures_own_palette(site, page):
    visit(page, site, "panel=colours")
    press(page, "Add orange")
    expect_hits(page, site, palette="e57a22")
    page.get_by_label("Other colour").fill("#203050")
    page.get_by_label("Share of colour 2").fill("90")
    page.get_by_label("Share of colour 1").fill("60")
    expect(page.locator(".colours .amount")).to_have_text(["40%", "60%"])
    first = expect_hits(page, site, palette="e57a22=40,203050=60")[0]
    act(page, 0, "Why?")
    expect(page.get_by_role("dialog")).to_contain_text("Your colours")
    page.keyboard.press("Escape")

    page.locator(".tile").first.get_by_role("link", name="Search for the palette").click()
    assert first in expect_hits(page, site, palette=field(page, "palette"))


def test_the_other_shares_return_after_a_slider_or_a_ban(site, page):
    visit(page, site, "palette=teal=60,orange=40&panel=colours")
    amounts = page.locator(".colours .amount")
    for value in ("100", "40"):
        page.get_by_label("Share of colour 2").fill(value)
    expect(amounts).to_have_text(["60%", "40%"])
    press(page, "Add red")
    page.get_by_label("Share of colour 3").fill("0")
    expect(amounts).to_have_text(["60%", "40%", "none"])
    expect_hits(page, site, palette="teal=60,orange=40,c62f2a=0")

    sixteen = ",".join(f"{number:06x}" for number in range(16))
    visit(page, site, f"palette={sixteen}&panel=colours")
    press(page, "Add red")
    expect(page.get_by_role("status")).to_contain_text("at most 16 colours")


def test_presets_sliders_filters_and_metrics_rank_anew(site, page):
    example = site.ids[4]
    visit(page, site, f"like={example}")
    press(page, "Weights")
    expect(page.get_by_label("Filter for pattern")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("radio", name="neural")).to_have_count(0)
    page.get_by_role("radio", name="thesis").check()
    expect_hits(page, site, example, cues="thesis")
    page.get_by_role("slider", name="Brightness luminance").fill("0")
    page.get_by_role("slider", name="Colour chroma").fill("5")
    page.get_by_label("Filter for pattern").select_option("orientation")
    page.get_by_label("Metric for colour").select_option("euclidean")
    cues = "chroma@euclidean=5,fourier:orientation=60"
    assert field(page, "cues") == cues
    page.reload()
    expect_hits(page, site, example, cues=cues)
    expect(page.get_by_role("slider", name="Colour chroma")).to_have_value("5")


def test_a_link_with_two_filters_of_one_cue_shows_both_shares(site, page):
    visit(page, site, f"like={site.ids[4]}&cues=fourier:low,fourier:high=2,chroma&panel=weights")
    expect(page.locator(".weight:not(.is-off) .amount")).to_have_text(["25%", "25%", "50%"])


def test_a_mistyped_link_is_answered_in_plain_words(site, page):
    page.tolerated.append("status of 4")
    visit(page, site, f"like={site.ids[4]},1x&match=some&seed=-&weights=,=&sketch=!&view=nope")
    expect_hits(page, site, site.ids[4])
    expect(page.locator(".callout")).to_contain_text("the link may be mistyped")
    visit(page, site, "view=remember&seed=-3&rounds=a.*b_1e99")
    assert len(shown(page, ".candidate")) == 9
    visit(page, site, "palette=taal&seed=1")
    expect(page.get_by_role("main")).to_contain_text("No colour 'taal'")
    press(page, "Remove: Colours taal")
    expect_first(page, site.library.random(3, int(field(page, "seed"))))
