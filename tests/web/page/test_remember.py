"""Finding a remembered picture."""

from playwright.sync_api import expect

from cisbop import Region, Round
from tests.web.page.steps import field, press, shown, slow_double_click, visit


def expect_round(page, number):
    expect(page.locator(".eyebrow")).to_have_text(f"Round {number}")
    expect(page.locator(".controls .primary")).to_have_attribute("aria-disabled", "false")
    return shown(page, ".candidate")


def test_a_remembered_picture_is_found_through_undo_and_reload(site, page):
    target, rounds = site.ids[40], []

    def nine():
        ids = expect_round(page, len(rounds) + 1)
        assert ids == [entry.id for entry in site.library.recall(rounds, seed=2)]
        return ids

    visit(page, site, "view=remember&seed=2")
    rounds.append(Round(tuple(nine())))
    press(page, "None is close")
    nine()
    press(page, "Undo")
    rounds.pop()
    while target not in (ids := nine()):
        closest = min(ids, key=lambda each: site.library.rank(target, each))
        page.keyboard.press(str(ids.index(closest) + 1))
        if not rounds:
            page.reload()
        press(page, "Closer to this")
        rounds.append(Round(tuple(ids), (closest,)))
    assert 0 < len(rounds) < 8
    found = page.locator(f".candidate[data-id='{target}']")
    found.hover()
    found.get_by_role("button", name="That’s it").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Found in {len(rounds) + 1} rounds")
    page.keyboard.press("Escape")
    press(page, "Restart")
    expect_round(page, 1)


def test_no_round_is_spent_on_pictures_that_were_not_seen(site, page):
    visit(page, site, "view=remember&seed=2")
    expect_round(page, 1)
    slow_double_click(page, page.get_by_role("button", name="None is close"))
    picked = expect_round(page, 2)[4]
    page.locator(".candidate .frame").nth(4).dblclick()
    expect_round(page, 3)
    assert f"*{picked}" in field(page, "rounds")

    page.get_by_role("button", name="None is close").focus()
    for _ in range(2):
        page.keyboard.down("Enter")  # The second time, it repeats.
        expect_round(page, 4)
    page.keyboard.up("Enter")
    waiting = []
    page.route("**/preview*", lambda route: waiting.append(route))
    page.keyboard.press("n")
    expect(page.locator(".eyebrow")).to_have_text("Round 5")
    page.keyboard.press("n")
    assert field(page, "rounds").count("_") == 3
    for route in waiting:
        route.continue_()
    page.unroute_all()


def test_a_candidate_is_enlarged_and_picked_there(site, page):
    visit(page, site, "view=remember&seed=2")
    second = expect_round(page, 1)[1]
    page.locator(".candidate .frame").first.hover()
    page.get_by_role("button", name="Large view").click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text(site.library.entry(second).location)
    page.get_by_role("dialog").get_by_role("button", name="Closer to this").click()
    expect_round(page, 2)
    assert f"*{second}" in field(page, "rounds")


def test_every_part_of_a_search_starts_it(album, page):
    liked, disliked = (entry.id for entry in album.library.list(n=2))
    search = f"like={liked}:0:0:0.5:1&unlike={disliked}&palette=orange&text=cat&where=taken>=2019"
    visit(page, album, search)
    with page.expect_request("**/api/recall") as asked:
        page.get_by_role("link", name="Find one I remember").click()
    assert asked.value.post_data_json["unlike"] == [disliked]
    ids = expect_round(page, 1)
    expected = album.library.recall(
        like=Region(liked, 0, 0, 0.5, 1),
        unlike=disliked,
        palette="orange",
        text="cat",
        where=["taken>=2019"],
        seed=int(field(page, "seed")),
    )
    assert ids == [entry.id for entry in expected]
    expect(page.locator(".guide")).to_contain_text("no date: 4 pictures")
