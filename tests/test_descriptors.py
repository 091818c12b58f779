import numpy as np
import pytest
from PIL import Image, ImageOps

import cisbop
from cisbop.cues.cue import Batch
from cisbop.cues.registry import default_cues
from cisbop.descriptors import describe_picture
from cisbop.errors import PictureError, SourceError
from tests.photos import photo
from tests.servers import http_server


def test_every_route_gives_the_same_vectors(tmp_path):
    path = tmp_path / "large.jpg"
    photo(2, (1500, 1000)).save(path)
    expected = cisbop.describe(path)
    assert cisbop.load(path).shape == (128, 192, 3)
    with http_server(tmp_path) as server, Image.open(path) as image:
        routes = [str(path), f"{server.url}/large.jpg", path.read_bytes(), image, cisbop.load(path)]
        for route in routes:
            np.testing.assert_equal(cisbop.describe(route), expected)


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (255, 255, 255), (255, 0, 0)])
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (200, 150)])
def test_a_picture_of_one_colour_has_finite_vectors(colour, size):
    picture = Image.new("RGB", size, colour)
    assert all(np.isfinite(vector).all() for vector in cisbop.describe(picture).values())
    assert set(cisbop.compare(picture, picture).values()) == {0}


def test_compare_gives_the_two_metrics_of_the_thesis():
    a, b = cisbop.describe(photo(1)), cisbop.describe(photo(2))
    expected = {
        "chroma": 1 - np.minimum(a["chroma"], b["chroma"]).sum(),
        "luminance": np.linalg.norm(a["luminance"] - b["luminance"]),
        "fourier": np.linalg.norm(a["fourier"][2:] - b["fourier"][2:]),
    }
    assert cisbop.compare(photo(1), photo(2), "thesis") == pytest.approx(expected, rel=2e-3)
    assert cisbop.compare(photo(1), photo(2)) == cisbop.compare(photo(2), photo(1))


def test_what_is_no_picture_is_named_with_the_cause(tmp_path):
    (tmp_path / "notes.jpg").write_text("milk, eggs")
    with pytest.raises(PictureError, match=r"notes\.jpg: "):
        cisbop.load(tmp_path / "notes.jpg")
    with pytest.raises(SourceError, match=r"absent\.jpg: "):
        cisbop.load(tmp_path / "absent.jpg")
    with pytest.raises(PictureError, match="uint8"):
        cisbop.describe(np.zeros((9, 9, 3), int))
    with pytest.raises(PictureError, match="not float"):
        cisbop.describe(1.5)


def test_look_sees_a_picture_without_its_margins_and_thesis_sees_all_of_it():
    framed = ImageOps.expand(photo(1), (0, 40), "black")
    assert set(cisbop.compare(photo(1), framed, "look").values()) == {0}
    assert min(cisbop.compare(photo(1), framed, "thesis").values()) > 0
    assert cisbop.load(framed).shape == (139, 128, 3)


def test_a_picture_without_margins_gives_every_cue_its_working_picture():
    cues, batch = default_cues(), Batch([cisbop.load(photo(3))])
    expected = {cue.name: cue.describe(batch)[0] for cue in cues}
    np.testing.assert_equal(describe_picture(photo(3), cues, batch.display), expected)
