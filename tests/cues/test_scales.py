import numpy as np
import pytest
from scipy import ndimage

from cisbop.cues.cue import Batch
from cisbop.cues.pooling import (
    block_means,
    blurred,
    colour_planes,
    gradients,
    second_derivatives,
    structure_tensor,
)

Y, X = np.mgrid[:7, :9].astype(float)


@pytest.mark.parametrize("shape", [(128, 128), (128, 192), (1024, 128)])
def test_a_copy_keeps_its_proportions_at_a_fixed_area(shape):
    [planes] = colour_planes(Batch([np.zeros((*shape, 3), np.uint8)]))
    _, height, width = planes.shape
    assert height * width == pytest.approx(48**2, rel=0.07)
    assert height / width == pytest.approx(shape[0] / shape[1], rel=0.07)


def test_derivatives_of_a_quadratic_are_exact():
    surface = 3 * X**2 - Y**2 + 5 * Y
    np.testing.assert_allclose(gradients(surface), [6 * X[1:-1, 1:-1], 5 - 2 * Y[1:-1, 1:-1]])
    np.testing.assert_allclose(np.reshape(second_derivatives(surface), (2, -1)).T, [[6, -2]] * 35)


def test_the_tensor_of_a_ramp_doubles_its_angle():
    angle = np.radians(30)
    tensor = structure_tensor(2 * (X * np.cos(angle) + Y * np.sin(angle)))
    np.testing.assert_allclose(tensor[:, 0, 0], [4, 4 * np.cos(2 * angle), 4 * np.sin(2 * angle)])


def test_blurring_and_halving_match_scipy():
    noise = np.random.default_rng(0).random((7, 9))
    binomial = ndimage.convolve(noise, np.outer([1, 2, 1], [1, 2, 1]) / 16)
    np.testing.assert_allclose(blurred(noise), binomial[1:-1, 1:-1])
    np.testing.assert_allclose(block_means(noise), ndimage.uniform_filter(noise, 2)[1::2, 1::2])
