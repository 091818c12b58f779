import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from cisbop.colour.display import LINEARISED
from cisbop.cues.layout import LAYOUT
from cisbop.cues.palette import PALETTE
from cisbop.descriptors import describe_batch, reduce_image
from cisbop.errors import QueryError
from cisbop.search import ranking
from cisbop.search.collection import Collection
from cisbop.search.palette import PalettePart
from cisbop.search.ranking import Scorer
from cisbop.search.sketch import SketchPart
from tests.decoding.samples import saved
from tests.photos import photo

COLOURS = st.one_of(
    st.sampled_from(["red", "#ff7f00", "white", "black", "gray"]),
    st.binary(min_size=3, max_size=3).map(bytes.hex),
)
SWATCHES = st.tuples(COLOURS, st.sampled_from(["", "=0", "=0.1", "=6"])).map("".join)


def collection_of(images):
    pictures = [reduce_image(image, [128]) for image in images]
    vectors = describe_batch(pictures, [PALETTE, LAYOUT], LINEARISED)
    stored = {name: each.astype(np.float16) for name, each in vectors.items()}
    return Collection(stored, np.arange(len(images)))


def halves(top, bottom, mode="RGB"):
    image = Image.new(mode, (120, 80), bottom)
    image.paste(top, (0, 0, 120, 40))
    return image


def distances(collection, sketch):
    rows = np.arange(len(collection))
    return SketchPart(collection, sketch, 1, False).breakdown(rows).distances[0]


@pytest.fixture(scope="module")
def photos():
    plain = [halves(top, "black") for top in ("red", "#ff7f00", "white", "black")]
    return collection_of([*map(photo, range(300)), *plain])


def check_bounds(collection, part):
    scorer = Scorer(collection, [part])
    scores, found = scorer.scores(), ranking.nearest(scorer, 10)
    assert sorted(found.rows) == np.flatnonzero(scores <= np.sort(scores)[9]).tolist()
    slack = (scores - scorer.lower_bounds()) / (part.weight * part.calibration.scales.item())
    assert 0 <= slack.min() <= slack.max() < 0.01


@settings(max_examples=60, deadline=None)
@given(st.lists(SWATCHES, min_size=1, max_size=16).map(",".join))
def test_a_palettes_bounds_are_close_and_leave_what_the_plain_scan_finds(photos, palette):
    part = PalettePart(photos, palette, 0.5, True)
    if part.calibration.scales.item():  # A ban that is also wanted can leave all pictures level.
        check_bounds(photos, part)


@settings(max_examples=30, deadline=None)
@given(arrays(np.uint8, (3, 4, 4)).filter(lambda sketch: sketch[..., 3].any()))
def test_a_sketchs_bounds_are_close_and_leave_what_the_plain_scan_finds(photos, sketch):
    check_bounds(photos, SketchPart(photos, sketch, 0.5, True))


def test_a_photograph_is_its_own_best_sketch_however_coarse(photos):
    for row in range(5):
        assert distances(photos, photo(row)).argmin() == row
        coarse = photo(row).resize((4, 3), Image.Resampling.BOX)
        assert row in np.argsort(distances(photos, coarse))[:3]


@pytest.mark.parametrize(
    "sketch",
    [
        halves("blue", (255, 0, 0, 0), "RGBA"),
        np.asarray(halves("blue", (0, 0, 0, 0), "RGBA")),
        saved(halves("blue", (0, 0, 0, 0), "RGBA"), "PNG"),
        saved(halves("blue", "white"), "JPEG", quality=95),
    ],
    ids=["image", "array", "file", "white canvas"],
)
def test_only_the_painted_places_count(sketch):
    blue_above = [halves("blue", bottom) for bottom in ("white", "red", "black", "green")]
    others = [halves("white", "blue"), halves("red", "white"), halves("black", "white")]
    found = distances(collection_of(blue_above + others), sketch)
    assert found[:4].max() < found[4:].min() / 2


@pytest.mark.parametrize(
    "sketch", [halves("white", (0, 0, 0, 0), "RGBA"), halves("white", "white")]
)
def test_white_is_paint_beside_transparency_or_on_its_own(sketch):
    collection = collection_of([halves("black", "grey"), halves("white", "grey")])
    assert distances(collection, sketch).argmin() == 1


def test_a_sketch_without_paint_is_refused(photos):
    with pytest.raises(QueryError, match="sketch is empty"):
        distances(photos, Image.new("RGBA", (9, 9)))
