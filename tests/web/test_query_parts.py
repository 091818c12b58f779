"""Filters, regions, sketches and words over HTTP give what the library gives."""

import io

import pytest
from PIL import Image

import cisbop
from tests.photos import write_photos


def ranking(answer):
    return [(hit["id"], hit["score"]) for hit in answer.raise_for_status().json()["hits"]]


def local(library, *examples, **parts):
    return [(hit.id, hit.score) for hit in library.search(*examples, **parts)]


def test_a_filter_is_text_a_list_or_a_mapping(site, api):
    expected = local(site.library, site.ids[0], where="shape=portrait")
    assert {found for found, _ in expected} <= set(site.ids[120:])
    for where in ("shape=portrait", ["height>150", "name~.jpg"], {"shape": ["portrait", "square"]}):
        assert ranking(api.post("/search", json={"like": site.ids[:1], "where": where})) == expected
    refused = api.post("/search", json={"like": site.ids[:1], "where": ["colour=red"]})
    assert (refused.status_code, refused.json()["kind"]) == (422, "QueryError")


def test_a_date_filter_says_how_many_it_left_out(site, api):
    for route in ("/search", "/recall"):
        answer = api.post(route, json={"palette": "red", "where": "taken=2019"}).json()
        assert answer["undated"] == len(site.library)


def test_a_list_comes_in_pages(site, api):
    asked = {"where": ["shape=portrait"], "n": 20}
    first = api.post("/list", json=asked).json()
    second = api.post("/list", json=asked | {"offset": first["next"]}).json()
    assert (first["total"], second["next"]) == (30, None)
    assert [each["id"] for each in first["pictures"] + second["pictures"]] == site.ids[120:]


def test_folders_and_facets_are_the_librarys(site, api):
    (top,) = api.get("/folders").json()["folders"]
    (extras,) = api.get("/folders", params={"under": top["location"]}).json()["folders"]
    assert extras == {
        "location": str(site.extras),
        "name": "extras",
        "count": 3,
        "has_children": False,
    }
    assert api.get("/folders", params={"under": "/nowhere"}).status_code == 422
    assert api.post("/list", json={"under": ["/nowhere"]}).status_code == 422
    assert api.get("/facets").json()["formats"] == [{"value": "JPEG", "count": len(site.library)}]


def test_a_region_is_cut_as_the_library_cuts_it(site, api):
    box = [0.25, 0, 0.5, 0.75]
    expected = local(site.library, cisbop.Region(site.ids[1], *box))
    example = {"picture": site.ids[1], "region": box}
    assert ranking(api.post("/search", json={"like": [example]})) == expected
    upload = api.post("/uploads", content=site.outside.read_bytes()).json()["id"]
    best, *_ = ranking(api.post("/search", json={"like": [example | {"picture": upload}]}))
    assert best[0] == site.library.search(cisbop.Region(site.outside, *box))[0].id
    assert (
        api.post("/search", json={"like": [example | {"region": [1, 1, 1, 1]}]}).status_code == 422
    )


def test_a_sketch_keeps_its_unpainted_areas(site, api):
    sketch, png = Image.new("RGBA", (80, 60)), io.BytesIO()
    sketch.paste("white", (0, 0, 40, 30))
    sketch.paste("#803010", (40, 30, 80, 60))
    sketch.save(png, "PNG")
    upload = api.post("/uploads", content=png.getvalue()).json()["id"]
    assert ranking(api.post("/search", json={"sketch": upload})) == local(
        site.library, sketch=sketch
    )


def test_words_are_offered_until_the_library_has_them(library, own, tmp_path, tiny_models):
    write_photos(tmp_path / "photos", 6)
    library.index(tmp_path / "photos", workers=0)
    offer = own.get("/cues").json()["words"]
    assert offer["ready"] is False
    assert offer["command"].endswith(f" -m cisbop index --cues words --library {library.folder}")
    assert "for 6 pictures" in offer["cost"]
    assert own.post("/search", json={"text": "a beach"}).status_code == 409
    library.index(cues="words", workers=0)
    assert own.get("/cues").json()["words"]["ready"]
    asked = {"like": [1], "text": "a beach", "weights": {"words": 3}}
    assert ranking(own.post("/search", json=asked)) == local(library, **asked)


@pytest.mark.parametrize("route", ["/search", "/recall"])
def test_too_many_words_are_refused(api, route):
    assert api.post(route, json={"text": "a" * 1001}).status_code == 413
