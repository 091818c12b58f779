import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ImageColor

from cisbop.colour.swatches import Swatch, parse_palette
from cisbop.cues.cue import Batch
from cisbop.cues.palette import PALETTE, main_colours
from cisbop.search.palette import PaletteTarget, palette_distance
from tests.photos import photo


def stored(*pictures):
    return PALETTE.describe(Batch([np.asarray(each) for each in pictures])).astype(np.float16)


def distances_to(swatches, vectors):
    return palette_distance(PaletteTarget.of(swatches), vectors)


def bands(recipe):
    """A picture in which each colour covers its percent, as in ``red=30,white=70``."""
    swatches = parse_palette(recipe)
    row = np.repeat([s.colour for s in swatches], [round(300 * s.share) for s in swatches], axis=0)
    return np.broadcast_to(row.astype(np.uint8), (128, 300, 3))


@pytest.fixture(scope="module")
def photos():
    pictures = [photo(seed) for seed in range(70)]
    return pictures, stored(*pictures)


@pytest.mark.parametrize(
    ("palette", "best_to_worst"),
    [
        ("green", ["#3a6028=100", "#3a6028=50,white=50", "#505050=100"]),
        ("green", ["olive=100", "gray=100", "magenta=100"]),
        ("navy", ["#14285a=100", "#4682b4=100", "#90c0e8=100"]),
        ("skyblue", ["#90c0e8=100", "#4682b4=100", "#14285a=100"]),
        ("red=20", ["red=20,white=80", "red=90,white=10", "white=100"]),
        ("red=80", ["red=80,white=20", "red=50,white=50", "red=20,white=80"]),
        ("red=0", ["blue=100", "red=3,blue=97", "red=30,blue=70"]),
        ("red,blue", ["red=30,blue=70", "red=20,blue=20,white=60", "red=100"]),
        ("gray", ["#787878=100", "black=50,white=50"]),
        (
            "teal=60,#ff7f00=10,red=0",
            ["teal=60,#ff7f00=10,white=30", "teal=60,white=40", "teal=60,red=40"],
        ),
    ],
)
def test_order(palette, best_to_worst):
    distances = distances_to(parse_palette(palette), stored(*map(bands, best_to_worst)))
    assert (np.diff(distances) > 0).all()


def test_the_rest_is_free():
    rests = stored(*(bands(f"teal=60,{rest}=40") for rest in ("white", "yellow", "magenta")))
    assert distances_to(parse_palette("teal=60"), rests).max() < 0.01


@pytest.mark.parametrize("orange", ["#ff7f00", "#f06a10", "#e8801a"])
def test_a_ban_takes_nothing_from_a_wanted_colour_beside_it(orange):
    picture = stored(bands(f"teal=60,{orange}=10,white=30"))
    plain, with_ban = (
        distances_to(parse_palette(f"teal=60,#ff7f00=10{ban}"), picture) for ban in ("", ",red=0")
    )
    assert with_ban == pytest.approx(plain, abs=1e-3)


def test_a_banned_colour_does_not_stand_in_for_its_wanted_neighbour():
    pictures = stored(*(bands(f"teal=60,{patch}=10,white=30") for patch in ("white", "#e01010")))
    without, red = distances_to(parse_palette("teal=60,#ff7f00=10,red=0"), pictures)
    assert red > without + 0.1


def test_main_colours_are_the_colours_that_are_there():
    shown = main_colours(stored(bands("teal=60,white=37,orangered=3"))[0])
    assert [swatch.share for swatch in shown] == [0.6, 0.37, 0.03]
    expected = [ImageColor.getrgb(name) for name in ("teal", "white", "orangered")]
    assert np.abs(np.subtract([swatch.colour for swatch in shown], expected)).max() <= 2


def test_a_small_accent_on_a_photograph_is_shown():
    picture = photo(1)
    picture.paste("blue", (0, 0, 30, 24))
    assert any(s.colour[2] > 240 > 30 > s.colour[0] for s in main_colours(stored(picture)[0]))


def test_several_vivid_accents_outlast_the_shades_of_a_dull_ground():
    accents = ["crimson", "gold", "hotpink", "royalblue"]
    ground = "beige=22,tan=16,saddlebrown=14,gray=14,silver=10,black=10"
    shown = main_colours(stored(bands(f"{ground},crimson=4,gold=4,hotpink=3,royalblue=3"))[0])
    for name in accents:
        assert min(np.abs(np.subtract(s.colour, ImageColor.getrgb(name))).max() for s in shown) < 12


def test_a_picture_is_found_by_its_own_palette_and_by_pillows(photos):
    pictures, vectors = photos
    for index in range(5):  # Each has nine rivals that are cut from the same photograph.
        reduced = pictures[index].quantize(5).convert("RGB")
        pillows = [Swatch(colour, count / (192 * 128)) for count, colour in reduced.getcolors()]
        assert distances_to(main_colours(vectors[index]), vectors).argmin() == index
        assert index in np.argsort(distances_to(pillows, vectors))[:3]


def test_no_result_depends_on_its_company(photos):
    pictures, vectors = photos
    swatches = parse_palette("teal=30,tan,brown,red=0,white=5,black=5,gray,pink,navy=1")
    alone = [distances_to(swatches, stored(picture))[0] for picture in pictures]
    assert distances_to(swatches, vectors).tolist() == alone
    assert distances_to(swatches, vectors[:0]).shape == (0,)


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_any_picture_has_a_palette_that_can_be_searched_for(pixels):
    vectors = stored(pixels)
    shown = main_colours(vectors[0])
    assert 1 <= len(shown) <= 8
    assert sum(round(100 * swatch.share) for swatch in shown) == 100
    text = ",".join(f"{swatch.hex}={swatch.share:.0%}" for swatch in shown)
    assert 0 <= distances_to(parse_palette(text), vectors)[0] < 0.3
