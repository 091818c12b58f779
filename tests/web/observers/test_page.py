"""An observer in a real browser. Every request goes to the test's own server."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from cisbop.study import create, status, withdraw
from cisbop.study.run.answers import Answers
from cisbop.study.run.trials import stored_trials
from tests.browser import Server
from tests.study.small import SMALL

SHORT = SMALL | {"trials": 8, "practice": 0, "catch": 0, "break_every": 0}
OFFLINE = "net::ERR_"


@pytest.fixture
def serve(indexed, tmp_path):
    """Create a study with these settings, and serve it."""

    def serve(**settings):
        study = create(tmp_path / "study", SHORT | settings, indexed[0])
        return study, stack.enter_context(Server("study", "serve", study.folder))

    with ExitStack() as stack:
        yield serve


def press(page, label):
    page.get_by_role("button", name=label).click()


def begin(page, server, query="participant=ann"):
    page.goto(f"{server.url}/?{query}")
    press(page, "I agree")
    press(page, "Start")


def shows(page, number):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{number} /"))
    expect(page.locator("#left img")).to_be_visible()


def choose(page, number, side="left"):
    shows(page, number)
    page.keyboard.press(f"Arrow{side.title()}")


def sides(study):
    return [trial.chosen_side for trial in stored_trials(study)]


def test_a_whole_study_through_a_reload_and_a_killed_server(serve, page):
    study, server = serve(practice=1, catch=1, break_every=6, completion_code="C0DE")
    page.tolerated.append(OFFLINE)
    begin(page, server, "PROLIFIC_PID=%3D1%2B1&STUDY_ID=s1&SESSION_ID=x9")
    expect(page.get_by_text("Practice:")).to_be_visible()
    choose(page, 1)
    press(page, "Continue")
    shows(page, 1)
    page.click("#right")
    choose(page, 2)
    shows(page, 3)

    page.reload()
    expect(page.get_by_text("Welcome back")).to_be_visible()
    press(page, "Continue")
    choose(page, 3, "right")
    shows(page, 4)

    server.kill()
    choose(page, 4, "right")
    expect(page.get_by_text("No connection")).to_be_visible()
    server.start()
    choose(page, 5)
    expect(page.get_by_text("No connection")).to_be_hidden()
    choose(page, 6)
    expect(page.get_by_text("Time for a break")).to_be_visible()
    page.keyboard.press("Enter")
    for number in (7, 8, 9):
        choose(page, number, "right")
    expect(page.get_by_text("C0DE")).to_be_visible()

    server.kill()
    trials = stored_trials(study)
    assert "".join(side[0] for side in sides(study)) == "lrlrrllrrr"
    assert [trial.input for trial in trials[:3]] == ["key", "mouse", "key"]
    assert {(t.participant, t.study_id, t.session_id, t.finished) for t in trials} == {
        ("=1+1", "s1", "x9", True)
    }


def test_an_answer_given_offline_survives_closing_the_tab(serve, page, open_page):
    study, server = serve()
    page.tolerated.append(OFFLINE)
    begin(page, server)
    shows(page, 1)
    page.context.set_offline(True)
    choose(page, 1, "right")
    expect(page.get_by_text("No connection")).to_be_visible()
    later = open_page(beside=page)
    page.close()
    later.context.set_offline(False)
    assert sides(study) == []
    later.goto(f"{server.url}/?participant=ann")
    press(later, "Continue")
    shows(later, 2)
    assert sides(study) == ["right"]


def test_replies_that_are_lost_cost_nothing(serve, page):
    study, server = serve()
    page.tolerated.append(OFFLINE)

    def lose_the_reply(route):
        route.fetch()
        if "consent" in route.request.url:
            page.context.clear_cookies()
        route.abort()

    page.route("**/api/consent", lose_the_reply, times=1)
    page.route("**/api/answers*", lose_the_reply, times=1)
    begin(page, server)
    choose(page, 1)
    shows(page, 2)
    assert sides(study) == ["left"]


def test_a_double_click_a_held_key_and_a_second_tab_count_once(serve, page, open_page):
    study, server = serve()
    begin(page, server)
    shows(page, 1)
    page.click("#left")
    shows(page, 2)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.down("ArrowRight")
    shows(page, 3)
    page.keyboard.down("ArrowRight")
    page.keyboard.up("ArrowRight")

    tab = open_page(beside=page)
    tab.goto(page.url)
    press(tab, "Continue")
    choose(tab, 3)
    choose(tab, 4)
    shows(tab, 5)
    choose(page, 3, "right")
    shows(page, 5)
    assert sides(study) == ["left", "right", "left", "left"]


def test_the_pictures_appear_together_and_the_time_counts_from_then(serve, open_page):
    study, server = serve()
    page = open_page(viewport={"width": 900, "height": 700}, device_scale_factor=2)
    held = []
    page.route("**/api/trials/1/right*", lambda route: held.append(route))
    begin(page, server)
    page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(1000)
    expect(page.locator("#stage img:visible")).to_have_count(0)
    released = page.evaluate("performance.now()")
    held[0].continue_()
    shows(page, 1)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [96] * 3
    top, left, right = (page.locator(f"#{at}").bounding_box() for at in ("top", "left", "right"))
    assert top["y"] + top["height"] < left["y"] == right["y"]
    assert top["x"] == pytest.approx((left["x"] + right["x"]) / 2, abs=1)
    grey = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    assert grey == "rgb(128, 128, 128)"
    assert not re.search("target|distractor|rank|jpg", page.content())

    page.evaluate("dispatchEvent(new Event('blur')); dispatchEvent(new Event('focus'))")
    page.wait_for_timeout(300)
    choose(page, 1, "right")
    elapsed = page.evaluate("performance.now()") - released
    choose(page, 2)
    shows(page, 3)
    first, second = stored_trials(study)
    assert first.chosen_side == "right"
    assert 300 <= first.reaction_ms <= elapsed
    assert (first.viewport_width, first.viewport_height, first.pixel_ratio) == (900, 700, 2)
    assert (first.shown_px, first.focus_lost, second.focus_lost) == (96, 1, 0)


def test_mouse_buttons_answer_wherever_the_pointer_is(serve, page):
    study, server = serve(mouse_buttons=True)
    begin(page, server)
    shows(page, 1)
    page.click("#left", button="right")
    shows(page, 2)
    page.click("#right", button="left")
    shows(page, 3)
    assert sides(study) == ["right", "left"]


def test_on_a_phone_all_three_pictures_fit_and_a_tap_answers(serve, open_page):
    study, server = serve(size=512)
    page = open_page(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    begin(page, server)
    shows(page, 1)
    for place in ("#top", "#left", "#right"):
        expect(page.locator(place)).to_be_in_viewport(ratio=1)
    page.tap("#right")
    shows(page, 2)
    (trial,) = stored_trials(study)
    assert (trial.chosen_side, trial.input) == ("right", "touch")
    assert 160 <= trial.shown_px <= 180


def test_declining_records_nothing_and_a_designs_words_stay_text(serve, page):
    study, server = serve(texts={"title": "<b>Größe</b>", "decline": "Nein"})
    page.goto(f"{server.url}/?participant=ann")
    expect(page.get_by_role("heading")).to_have_text("<b>Größe</b>")
    press(page, "Nein")
    expect(page.get_by_text("Nothing about you has been recorded")).to_be_visible()
    with Answers(study) as answers:
        assert answers.progress() == page.context.cookies() == []


def test_another_browser_is_refused_until_the_id_is_reset(serve, page, open_page, run):
    study, server = serve()
    begin(page, server)
    choose(page, 1)
    shows(page, 2)
    other = open_page()
    other.tolerated.append("status of 403")
    other.goto(page.url)
    press(other, "I agree")
    expect(other.get_by_text("ask the researcher to reset")).to_be_visible()
    run("study", "reset", study.folder, "ann")
    other.reload()
    press(other, "I agree")
    press(other, "Continue")
    shows(other, 2)


def test_without_an_id_people_take_turns_at_one_browser(serve, page):
    study, server = serve()
    begin(page, server, "")
    for number in range(1, 9):
        choose(page, number)
    press(page, "another person")
    press(page, "I agree")
    press(page, "Start")
    choose(page, 1)
    shows(page, 2)
    assert len({trial.participant for trial in stored_trials(study)}) == 2


def test_the_redirect_waits_for_the_last_answer_to_be_saved(serve, page):
    study, server = serve()
    server.stop()
    manifest, done = study.folder / "study.json", f"{server.url}/icon.svg?cc=C0DE"
    fields = json.loads(manifest.read_bytes())
    fields["design"]["completion_url"] = done
    manifest.write_text(json.dumps(fields))
    server.start()
    page.tolerated += [OFFLINE, "status of 404"]
    begin(page, server)
    for number in range(1, 8):
        choose(page, number)
    shows(page, 8)
    page.context.set_offline(True)
    choose(page, 8)
    expect(page.get_by_text("No connection")).to_be_visible()
    assert "C0DE" not in page.content()
    page.context.set_offline(False)
    page.wait_for_url(done)
    assert len(sides(study)) == 8


def test_random_triplets_are_asked_as_two_choices(serve, page):
    study, server = serve(task="triplets", series=[{"cues": "look"}], trials=4)
    begin(page, server)
    for number, side in enumerate(["left", "right", "right", "left"], 1):
        choose(page, number, side)
    expect(page.get_by_text("all your answers are saved")).to_be_visible()
    assert sides(study) == ["left", "right", "right", "left"]


def test_odd_one_out_runs_from_consent_to_report(serve, page, run):
    settings = {"task": "odd-one-out", "series": [{"cues": "look"}], "size": None, "trials": 6}
    study, server = serve(**settings, texts={"title": "{trials} Fragen"})
    page.goto(f"{server.url}/?Participant=S09%E2%80%8B")
    expect(page.get_by_role("heading")).to_have_text("6 Fragen")
    expect(page).to_have_title("6 Fragen")
    press(page, "I agree")
    press(page, "Start")
    for number, side in enumerate(["up", "left", "right"], 1):
        choose(page, number, side)
    shows(page, 4)
    assert page.locator("#top img").bounding_box()["width"] == 192
    page.reload()
    expect(page.get_by_text("press the ↑, ← or → key")).to_be_visible()
    press(page, "Continue")
    for number, side in enumerate(["top", "top", "right"], 4):
        shows(page, number)
        page.click(f"#{side}")
    expect(page.get_by_text("all your answers are saved")).to_be_visible()
    assert sides(study) == ["top", "left", "right", "top", "top", "right"]
    found = run("study", "analyse", study.folder, "--json").json
    assert (found["observers"][0]["participant"], found["trials"]) == ("S09", 6)
    page.goto((study.folder / "report" / "report.html").as_uri())
    expect(page.get_by_role("heading", name="Agreement with the observers")).to_be_visible()


def test_declining_after_a_reset_offers_to_erase_and_a_code_is_never_left(serve, page, run):
    away = "http://127.0.0.1:9/elsewhere"
    study, server = serve(completion_code="C0DE", completion_url=away, decline_url=away)
    page.route(away, lambda route: route.fulfill(body="elsewhere"))
    page.clock.install()
    begin(page, server)
    for number in range(1, 9):
        choose(page, number)
    expect(page.get_by_text("C0DE")).to_be_visible()
    page.clock.run_for(60_000)
    page.wait_for_timeout(300)
    expect(page.get_by_role("link", name="Return to")).to_have_attribute("href", away)

    run("study", "reset", study.folder, "ann")
    page.reload()
    press(page, "No, thank you")
    expect(page.get_by_text("are still kept")).to_be_visible()
    assert len(sides(study)) == 8
    press(page, "Erase my answers")
    expect(page.get_by_text("have been erased")).to_be_visible()
    assert sides(study) == []


def test_trouble_is_named_for_what_it_is_and_never_covers_a_trial(serve, page):
    study, server = serve()
    page.tolerated += [OFFLINE, "status of 410", "status of 422"]
    page.goto(f"{server.url}/?participant=a%07b")
    expect(page.get_by_text("id in your link cannot be used")).to_be_visible()
    page.goto(f"{server.url}/?id=ann")
    expect(page.get_by_text("link has no participant id")).to_be_visible()

    page.route("**/api/trials/2/*", lambda route: route.abort())
    begin(page, server)
    shows(page, 1)
    expect(page.locator("#offline")).not_to_have_attribute("hidden", "")
    expect(page.locator("#offline")).to_be_hidden()
    page.unroute("**/api/trials/2/*")
    page.keyboard.press("ArrowUp")
    choose(page, 1)
    shows(page, 2)

    held = []
    page.route("**/api/answers*", lambda route: held.append(route), times=1)
    choose(page, 2)
    expect(page.get_by_text("No connection")).to_be_visible(timeout=15_000)
    shutil.rmtree(study.folder / "stimuli")
    held[0].continue_()
    choose(page, 3)
    expect(page.get_by_text("missing or damaged")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    assert sides(study) == ["left"] * 3


def test_a_tab_from_before_a_withdrawal_stores_nothing(serve, page, open_page):
    study, server = serve()
    page.tolerated.append("409")
    begin(page, server)
    shows(page, 1)
    withdraw(study, "ann")
    begin(later := open_page(beside=page), server)
    shows(later, 1)
    choose(page, 1)
    expect(page.get_by_role("button", name="Start")).to_be_visible()
    choose(later, 1, "right")
    shows(later, 2)
    assert sides(study) == ["right"]


def test_the_second_half_of_a_double_click_does_not_follow_the_link(serve, page):
    _, server = serve(completion_code="C0DE", completion_url="https://study.example/done")
    page.route("https://study.example/*", lambda route: route.fulfill(body="Back"))
    begin(page, server)
    for number in range(1, 9):
        choose(page, number)
    page.get_by_role("link").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(300)
    expect(page.get_by_text("C0DE")).to_be_visible()


def test_an_anonymous_observer_with_two_tabs_is_one(serve, page, open_page):
    study, server = serve()
    (other := open_page(beside=page)).goto(server.url)
    expect(other.get_by_role("button", name="I agree")).to_be_visible()
    other.evaluate("localStorage.clear()")  # As when both tabs draw an id at the same moment.
    begin(page, server, "")
    choose(page, 1)
    shows(page, 2)
    page.evaluate("localStorage.clear()")
    press(other, "I agree")
    press(other, "Continue")
    shows(other, 2)
    assert [each.answered for each in status(study)] == [1]
