import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.cues.pooling import grid, normalised, soft_bins, window


@given(st.lists(st.floats(-3, 3, width=32), min_size=1), st.integers(2, 9))
def test_soft_bins_keep_each_value_whole_and_in_its_place(values, count):
    parts = soft_bins(np.float32(values), -1, 2, count)
    assert (parts >= 0).all()
    assert ((parts > 0).sum(axis=0) <= 2).all()
    np.testing.assert_allclose(parts.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_allclose(np.linspace(-1, 2, count) @ parts, np.clip(values, -1, 2), atol=1e-5)


def test_a_window_is_a_gaussian_about_the_centre():
    weights = window((40, 60), 0.1).reshape(40, 60)
    across = (np.arange(60) - 29.5) / 60
    assert weights.sum() == pytest.approx(1)
    assert weights.sum(axis=0) @ across == pytest.approx(0, abs=1e-6)
    assert weights.sum(axis=0) @ across**2 == pytest.approx(0.1**2, rel=1e-3)


def test_a_grid_keeps_a_constant_and_finds_a_spot():
    maps = np.ones((2, 30, 50), np.float32)
    maps[1, 3, 45] = 100
    constant, spotted = grid(maps, 4)
    np.testing.assert_allclose(constant, 1, rtol=1e-5)
    assert np.unravel_index(spotted.argmax(), (4, 4)) == (0, 3)


def test_normalising_shortens_long_vectors_to_one_and_keeps_zero():
    np.testing.assert_allclose(normalised(np.array([300.0, 400.0]), 1), [0.6, 0.8], atol=1e-5)
    np.testing.assert_array_equal(normalised(np.zeros(2), 1), 0)
