import json

import pytest

import cisbop
from cisbop.query import Round
from tests.photos import write_photos


def found(api, **question):
    answer = api.post("/search", json=question)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_pages_join_into_the_librarys_own_ranking(site, api):
    hits, offset = [], 0
    while offset is not None:
        page = found(api, like=[site.ids[3]], n=40, offset=offset)
        hits, offset = hits + page["hits"], page["next"]
    expected = site.library.search(site.ids[3], 1000)
    assert [(hit["rank"], hit["location"], hit["score"]) for hit in hits] == [
        hit[:3] for hit in expected
    ]


def test_an_uploaded_file_of_the_library_finds_itself_unless_excluded(site, api):
    upload = api.post("/uploads", content=site.paths[5].read_bytes()).json()["id"]
    assert found(api, like=[upload])["hits"][0]["id"] == site.ids[5]
    assert found(api, like=[upload], exclude=[site.ids[5]]) == found(api, like=[site.ids[5]])


def test_copies_point_to_the_first_of_them_across_pages(site, api):
    question = {"like": [site.ids[7]], "copies": True}
    hits = found(api, **question, n=200)["hits"]
    family = {
        site.ids[0],
        *(site.library.entry(site.extras / f"{name}.jpg").id for name in ("twin", "small")),
    }
    first, *later = (hit for hit in hits if hit["id"] in family)
    assert {hit["id"]: hit["copy_of"] for hit in hits if hit["copy_of"]} == {
        hit["id"]: first["id"] for hit in later
    }
    assert found(api, **question, n=1, offset=later[-1]["rank"] - 1)["hits"] == later[-1:]


def test_a_pictures_own_palette_finds_it(site, api):
    palette = api.get(f"/pictures/{site.ids[9]}").json()["palette"]
    text = ",".join(f"{colour['hex']}={colour['percent']}" for colour in palette)
    ids = [hit["id"] for hit in found(api, palette=text, n=5)["hits"]]
    palettes = api.post("/palettes", json={"pictures": ids}).json()["palettes"]
    assert palettes[ids.index(site.ids[9])] == palette


def test_a_round_shows_what_the_library_would(site, api):
    shown = [picture["id"] for picture in api.post("/recall", json={}).json()["pictures"]]
    question = {"rounds": [{"shown": shown, "picked": shown[2:4]}], "seed": 4, "palette": "red"}
    expected = site.library.recall([Round(tuple(shown), tuple(shown[2:4]))], seed=4, palette="red")
    pictures = api.post("/recall", json=question).json()["pictures"]
    assert [picture["id"] for picture in pictures] == [entry.id for entry in expected]


@pytest.mark.parametrize(
    ("question", "status", "cause"),
    [
        ({}, 422, "nothing to look for"),
        ({"like": [10**9]}, 422, "no picture has the id"),
        ({"like": ["hats.png"]}, 422, "never a path"),
        ({"like": ["0" * 64]}, 410, "expired"),
        ({"like": [1] * 65}, 413, "64 example pictures"),
        ({"like": [1], "offset": 9999}, 413, "10,000 results"),
        ({"like": [1], "cues": "sparkle"}, 422, "no cue or preset 'sparkle'"),
        ({"like": [1], "cues": "neural"}, 409, "cisbop index --cues"),
        ({"like": [1], "cuse": "thesis"}, 422, "cuse"),
        ({"like": [{"chroma": [1]}], "cues": "chroma"}, 422, "shape"),
        ({"palette": "tael"}, 422, "teal"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(api, question, status, cause):
    answer = api.post("/search", json=question)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


@pytest.mark.parametrize("route", ["/search", "/recall"])
def test_no_field_makes_the_server_read_a_path(site, api, tmp_path, route):
    tree = tmp_path / "tree.json"
    tree.write_text(json.dumps({"cue": "chroma"}))
    assert site.library.search(site.outside, cues=str(tree))
    assert api.post(route, json={"like": [str(site.outside)]}).status_code == 422
    assert api.post(route, json={"like": [1], "cues": str(tree)}).status_code == 422
    (tmp_path / "link").symlink_to(site.extras)
    for under, count in [(site.extras, 3), (tmp_path / "link", 0)]:
        answer = api.post(route, json={"palette": "red", "under": str(under)}).json()
        assert len(answer.get("hits") or answer.get("pictures", [])) == count
        assert count or "no picture lies under" in answer["detail"]


def test_pictures_appear_as_they_are_indexed(own, library, tmp_path):
    assert own.get("/random").json() == {"pictures": [], "next": None}
    assert found(own, palette="red")["hits"] == []
    write_photos(tmp_path / "photos", 4)
    with cisbop.Library(library.folder) as elsewhere:
        elsewhere.index(tmp_path / "photos", workers=0)
    assert len(found(own, palette="red")["hits"]) == own.get("/status").json()["pictures"] == 4


def test_a_name_that_is_not_unicode_survives(own, library, tmp_path):
    path = write_photos(tmp_path / "photos", 2)[0]
    try:
        odd = str(path.rename(path.with_name("caf\udce9.jpg")).resolve())
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode")
    library.index(path.parent, workers=0)
    (hit,) = (hit for hit in found(own, palette="red")["hits"] if hit["location"] == odd)
    question = json.dumps({"locations": [odd, "\ud800", ""]})
    answer = own.post("/lookup", content=question, headers={"content-type": "application/json"})
    assert answer.json() == {"ids": [hit["id"], None, None]}
