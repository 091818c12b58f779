import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cisbop.duplicates.derivation import reproduce
from cisbop.duplicates.luma import read_luma
from tests.copying import scaled
from tests.photos import photo


def saved(image, kind, **options):
    """The picture as it is read back, and its luma."""
    image.save(file := io.BytesIO(), kind, **options)
    return Image.open(file).convert("RGB"), read_luma(file.getvalue(), kind)


@pytest.mark.parametrize("quality", [20, 50, 80])
@pytest.mark.parametrize("wrapper", ["PNG", "JPEG"])
def test_an_earlier_compression_is_read_from_the_pixels(quality, wrapper):
    image, first = saved(scaled(photo(1, (440, 290)), 0.6), "JPEG", quality=quality)
    _, second = saved(image, wrapper, quality=100)
    lowest = [1, 2, 8, 9, 16]
    assert np.array_equal(second.earlier_steps[lowest], first.stated_steps[lowest])


@pytest.mark.parametrize(("kind", "quality"), [("PNG", 0), ("JPEG", 90), ("JPEG", 100)])
def test_a_first_compression_has_no_earlier_one(kind, quality):
    assert saved(scaled(photo(0, (440, 290)), 0.6), kind, quality=quality)[1].earlier_steps is None


@given(st.integers(1, 6), st.floats(0.6, 3), st.integers(20, 95), st.integers(0, 5))
def test_a_copy_can_be_made_again_from_its_source(seed, factor, quality, kind):
    image, source = saved(photo(seed, (96, 64)), "JPEG", quality=90)
    _, copy = saved(image.resize(scaled(image, factor).size, kind), "JPEG", quality=quality)
    assert reproduce(source.shown, source.stated_steps, copy).error < 1
