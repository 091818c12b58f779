"""The routes that only the page uses: the charts of cues, and boards."""

import io

import numpy as np
import pytest
from PIL import Image, ImageColor


def upload(api, pixels):
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "PNG")
    return api.post("/uploads", content=file.getvalue()).json()["id"]


def longest(bars):
    return max(bars, key=lambda bar: sum(each["share"] for each in bar["bins"]))


@pytest.mark.parametrize(
    ("degrees", "label"), [(0, "level"), (45, "slanted"), (90, "upright"), (-45, "slanted")]
)
def test_charts_say_which_way_stripes_run(api, degrees, label):
    angle, (down, across) = np.radians(degrees), np.mgrid[:256, :256]
    stripes = 128 + 100 * np.sin((across * np.sin(angle) + down * np.cos(angle)) / 5)
    charts = api.get(f"/pictures/{upload(api, stripes)}/charts").json()
    assert longest(charts["bars"]["lines"])["label"] == label
    assert "streaks" in longest(charts["bars"]["texture"])["label"]
    cell = charts["layout"][1][1]
    assert abs(np.cos(cell["angle"] - angle)) > 0.98
    assert cell["strength"] > 0.6


def test_charts_show_a_pictures_own_colours_or_those_of_a_region(api):
    sky, grass = (150, 190, 230), (40, 90, 40)
    noise = np.random.default_rng(0).integers(-25, 26, (256, 256, 3))
    picture = upload(api, np.repeat([sky, grass], 128, axis=0)[:, None] + noise)
    charts = api.get(f"/pictures/{picture}/charts").json()
    for row, colour in ((0, sky), (3, grass)):
        assert ImageColor.getrgb(charts["layout"][row][1]["hex"]) == pytest.approx(colour, abs=8)
    brightness = {bar["label"]: bar["bins"][0]["share"] for bar in charts["bars"]["luminance"]}
    assert brightness["blue"] > brightness["yellow"]

    below = api.get(f"/pictures/{picture}/charts", params={"region": "0,0.6,1,0.4"}).json()
    bar = longest(below["bars"]["tones"])
    red, green, blue = ImageColor.getrgb(max(bar["bins"], key=lambda each: each["share"])["hex"])
    assert bar["label"] == "dark"
    assert green > max(red, blue)
    for region in ("0,0,2,2", "a,b"):
        assert api.get(f"/pictures/{picture}/charts", params={"region": region}).status_code == 422


def test_a_board_lists_an_upload_by_the_name_given_for_it(api, site):
    picture = api.post("/uploads", content=site.outside.read_bytes()).json()["id"]
    board = {"pictures": [picture, site.ids[0]], "names": {picture: "two\nlines.jpg"}}
    first, second = api.post("/board/locations", json=board).text.splitlines()
    assert first.startswith("two")
    assert first.endswith("lines.jpg")
    assert second == str(site.paths[0])
