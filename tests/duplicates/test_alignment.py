import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from cisbop.duplicates.alignment import copied_window
from cisbop.duplicates.candidates import WHOLE, is_crop
from tests.copying import blank_scan, brightened, page, recompressed, scaled, sunset, with_bird
from tests.photos import photo


@given(st.integers(0, 30), st.floats(0.5, 2), st.floats(0.85, 1.15), st.integers(30, 90))
def test_a_copy_covers_the_whole(seed, factor, gain, quality):
    copy = recompressed(brightened(scaled(photo(seed), factor), gain), quality)
    assert not is_crop(copied_window(photo(seed), copy, WHOLE))


def test_brightening_by_a_curve_makes_a_copy_too():
    lifted = photo(0).point(lambda level: 255 * (level / 255) ** 0.8)
    assert copied_window(photo(0), lifted, WHOLE) is not None


def test_a_crop_is_placed_to_the_pixel():
    part = recompressed(photo(0).crop((20, 6, 180, 118)), 60)
    window = copied_window(photo(0), part, np.array([(0.03, 0.94), (0.12, 0.93)]))
    assert np.allclose(window * [[128], [192]], [(6, 118), (20, 180)], atol=0.2)


def test_a_recompressed_page_is_a_copy():
    assert copied_window(page(0), recompressed(scaled(page(0), 0.8), 50), WHOLE) is not None


def disc(radius):
    image = Image.new("RGB", (192, 128), "white")
    ImageDraw.Draw(image).circle((96, 64), radius, fill="navy")
    return image


def with_light(colour):
    image = photo(5)
    image.paste(colour, (80, 50, 96, 66))
    return image


LOOKALIKES = {
    "something moved": lambda: (with_bird(photo(2), 60), with_bird(photo(2), 65)),
    "hand-held": lambda: (photo(0).crop((0, 0, 189, 128)), photo(0).crop((3, 0, 192, 128))),
    "one digit": lambda: (page(0, "138"), page(0, "188")),
    "other text": lambda: (page(0), page(1)),
    "blank scans": lambda: (blank_scan(0), blank_scan(1)),
    "plain white": lambda: (Image.new("RGB", (99, 99), "white"),) * 2,
    "sunsets": lambda: (sunset(90), sunset(96)),
    "plain shapes": lambda: (disc(30), disc(32)),
    "black and white": lambda: (photo(2), photo(2).convert("L").convert("RGB")),
    "equally bright colours": lambda: (with_light((200, 60, 60)), with_light((50, 136, 60))),
    "another exposure": lambda: (photo(0), brightened(photo(0), 0.6)),
    "too small to tell": lambda: (photo(0), scaled(photo(0), 0.2)),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_are_no_copies(name):
    one, other = map(recompressed, LOOKALIKES[name](), (90, 75))
    assert copied_window(one, other, WHOLE) is None
    assert copied_window(other, one, WHOLE) is None
