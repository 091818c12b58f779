import numpy as np
import pytest

import cisbop
from cisbop.cues.tones import BIN_NAMES
from tests.photos import photo

GREEN, RED = (60, 140, 60), (200, 40, 40)


def field(colour, patch_at=None):
    pixels = np.full((128, 128, 3), colour, np.uint8)
    if patch_at is not None:
        pixels[patch_at : patch_at + 40, patch_at : patch_at + 40] = RED
    return pixels


def test_tones_are_cube_roots_of_shares():
    assert (cisbop.describe(photo(0))["tones"] ** 3).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("colour", "name"),
    [
        ((0, 0, 0), "lum0_rg+0_yb+0"),
        ((255, 255, 255), "lum4_rg+0_yb+0"),
        ((0, 0, 255), "lum0_rg-1_yb-3"),
    ],
)
def test_a_colour_fills_the_bin_of_its_name(colour, name):
    assert BIN_NAMES[cisbop.describe(field(colour))["tones"].argmax()] == name


def test_near_colours_are_nearer_than_far_ones():
    others = [(64, 144, 60), (85, 165, 85), RED]
    distances = [cisbop.compare(field(GREEN), field(other))["tones"] for other in others]
    assert 0 < distances[0] < distances[1] < distances[2]


def test_centre_heeds_the_middle_far_more_than_a_corner():
    middle, corner = (cisbop.compare(field(GREEN), field(GREEN, at)) for at in (44, 0))
    assert middle["centre"] > 2 * corner["centre"]
    assert middle["tones"] < 1.5 * corner["tones"]
