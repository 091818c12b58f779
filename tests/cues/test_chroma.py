import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cisbop
from cisbop.colour.display import LINEARISED, Display, dkl_matrix, find_display
from cisbop.cues import chroma
from cisbop.cues.chroma import BLACK, GREY, WHITE, colour_bins, hue_filter, saturation_filter
from tests.photos import photo

CRT = Display((0.6165, 0.3502, 14.45), (0.2824, 0.6095, 39.75), (0.1531, 0.0788, 4.39))


def bin_by_formula(code, display):
    if (level := dkl_matrix(display)[0] @ code / 255) < 0.05 or level > 0.95:
        return BLACK if level < 0.05 else WHITE
    _, rg, yb = dkl_matrix(display) @ display.light()[code]
    ring = min(max(math.floor(-math.log2(math.hypot(rg, yb) + 1e-300)), 0), 6)
    sectors = 2 ** (6 - ring)
    return 128 - 2 * sectors + math.floor(math.atan2(yb, rg) / math.tau * sectors) % sectors


def one_bin(index):
    return np.eye(129)[index]


def test_all_129_bins_are_reachable():
    codes = np.arange(0, 256, 3, dtype=np.uint8)
    cube = np.stack(np.meshgrid(codes, codes, codes), axis=-1)
    assert set(colour_bins(cube, LINEARISED)[0]) == set(range(129))


@pytest.mark.parametrize("display", [LINEARISED, CRT, find_display("srgb")])
def test_the_table_agrees_with_the_formula(display):
    random = np.random.default_rng(0)
    near_grey = random.integers(0, 240, (1500, 1)) + random.integers(0, 16, (1500, 3))
    codes = np.vstack([random.integers(0, 256, (3000, 3)), near_grey]).astype(np.uint8)
    expected = [bin_by_formula(code, display) for code in codes]
    assert colour_bins(codes, display)[0].tolist() == expected


@pytest.mark.parametrize(
    ("level", "expected"), [(12, BLACK), (13, GREY), (242, GREY), (243, WHITE)]
)
@pytest.mark.parametrize("display", ["linearised", "srgb"])
def test_black_and_white_are_cut_on_code_values(level, expected, display):
    vectors = cisbop.describe(np.full((128, 128, 3), level, np.uint8), "chroma", display)
    np.testing.assert_array_equal(vectors["chroma"], one_bin(expected))


def test_shares_and_mean_luminances_of_a_known_picture():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[:32], pixels[32:64], pixels[64:96] = 100, 200, (255, 0, 0)
    vectors = cisbop.describe(pixels, "thesis")
    red = bin_by_formula(np.array([255, 0, 0]), LINEARISED)
    np.testing.assert_allclose(vectors["chroma"], one_bin([GREY, GREY, red, BLACK]).mean(axis=0))
    expected = one_bin(GREY) * 150 / 255 + one_bin(red) * 0.212639
    np.testing.assert_allclose(vectors["luminance"], expected, atol=1e-5)


def test_hue_keeps_the_angle_and_ignores_saturation():
    pale, vivid = one_bin(chroma.RING_START[1] + 3), (one_bin(6) + one_bin(7)) / 2
    np.testing.assert_allclose(hue_filter(pale), hue_filter(vivid))
    assert hue_filter(pale) @ hue_filter(one_bin(40)) == 0
    np.testing.assert_array_equal(hue_filter(one_bin(BLACK)), hue_filter(one_bin(WHITE)))


def test_saturation_keeps_the_ring_and_ignores_hue():
    np.testing.assert_array_equal(saturation_filter(one_bin([0, 63])), np.eye(9)[[0, 0]])
    np.testing.assert_array_equal(
        saturation_filter(one_bin([64, GREY, BLACK, WHITE])), np.eye(9)[[1, 6, 7, 8]]
    )


@given(st.integers(0, 10_000))
def test_shares_sum_to_one_through_every_filter(seed):
    shares = cisbop.describe(photo(seed), "chroma")["chroma"]
    views = [shares, hue_filter(shares), saturation_filter(shares)]
    assert [len(view) for view in views] == [129, 65, 9]
    assert [view.sum() for view in views] == pytest.approx([1, 1, 1], abs=1e-5)
