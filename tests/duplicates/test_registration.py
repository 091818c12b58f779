import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cisbop.duplicates.candidates import TURNS, WHOLE, align, cut, turned
from tests.photos import photo

GREY = photo(0).convert("F")


def test_the_turns_are_all_different():
    assert (
        len({turned(np.eye(3) + np.arange(9).reshape(3, 3), t).tobytes() for t in range(TURNS)})
        == 8
    )


def test_cutting_agrees_with_pillow():
    window = np.array([(0.25, 0.75), (0.125, 1)])
    expected = GREY.resize((30, 20), Image.Resampling.BILINEAR, (24, 32, 192, 96))
    assert np.allclose(cut(np.asarray(GREY), window, (20, 30)), expected, atol=0.01)


@given(st.tuples(*[st.floats(0, 0.05)] * 4))
def test_alignment_finds_a_crop_whatever_its_brightness(trims):
    top, bottom, left, right = trims
    box = (192 * left, 128 * top, 192 * (1 - right), 128 * (1 - bottom))
    part = 0.85 * np.asarray(GREY.resize((32, 32), Image.Resampling.BILINEAR, box)) + 9
    window = align(np.asarray(GREY)[None], part[None], WHOLE[None], steps=6)[0]
    assert np.allclose(window, [(top, 1 - bottom), (left, 1 - right)], atol=0.002)
