import numpy as np
import pytest

import cisbop
from cisbop.cues.texture import LINES, PLACES, SHAPES, local_shapes

Y, X = np.mgrid[-48:49, -48:49].astype(np.float32)


def stripes(degrees, width=128):
    y, x = np.mgrid[:128, :width]
    phase = x * np.sin(np.radians(degrees)) + y * np.cos(np.radians(degrees))
    return (128 + 100 * np.sin(phase / 3)).astype(np.uint8)


@pytest.mark.parametrize(
    ("level", "shape"),
    [
        (-(X**2) - Y**2, "lightspot"),
        (-(X**2), "lightline"),
        (X * Y, "saddle"),
        ((X + Y) ** 2, "darkline"),
        (X**2 + Y**2, "darkspot"),
    ],
)
def test_a_shape_fills_the_bin_of_its_name(level, shape):
    amounts = local_shapes(level)
    assert amounts[SHAPES.index(shape)].sum() > 0.85 * amounts.sum()
    # The slope vanishes only at the middle of each of these.
    assert amounts[:, 0].sum() > 0.8 * amounts.sum()
    assert local_shapes(level[47:50, 47:50]).sum(axis=0).argmax() == PLACES.index("crest")


def test_shapes_ignore_a_quarter_turn_and_swap_in_a_negative():
    level = np.random.default_rng(0).random((40, 60), np.float32)
    np.testing.assert_allclose(local_shapes(np.rot90(level)), local_shapes(level), atol=1e-5)
    np.testing.assert_allclose(local_shapes(1 - level)[::-1], local_shapes(level), atol=1e-5)


@pytest.mark.parametrize("width", [128, 512])
@pytest.mark.parametrize(
    ("degrees", "name"),
    [
        (0, "upright-2_slant0"),
        (90, "upright+2_slant0"),
        (45, "upright+0_slant2"),
        (135, "upright+0_slant2"),
    ],
)
def test_stripes_fill_the_bin_of_their_direction_in_any_frame(degrees, name, width):
    lines = cisbop.describe(stripes(degrees, width), "lines")["lines"]
    assert lines[LINES.bins.index(f"fine_{name}")] > 0.95


def test_a_blank_picture_has_no_texture_and_no_direction():
    vectors = cisbop.describe(np.full((128, 128), 90, np.uint8))
    assert vectors["texture"].max() < 0.01
    assert vectors["lines"][LINES.bins.index("fine_upright+0_slant0")] == pytest.approx(1)
