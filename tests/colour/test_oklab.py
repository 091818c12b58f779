import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cisbop.colour.oklab import from_srgb, to_srgb


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_round_trip(colour):
    codes = np.transpose([colour])
    assert np.abs(to_srgb(from_srgb(codes)) - codes).max() < 1e-3


def test_greys_have_no_chroma_and_rise_in_lightness():
    lightness, *opponents = from_srgb([np.arange(256)] * 3)
    assert np.abs(opponents).max() < 1e-6
    assert (np.diff(lightness) > 0).all()


def test_a_forest_is_nearer_to_green_than_to_grey():
    forest, green, grey = from_srgb(np.transpose([(55, 90, 40), (0, 128, 0), (80, 80, 80)])).T
    assert np.linalg.norm(forest - green) < np.linalg.norm(forest - grey)
