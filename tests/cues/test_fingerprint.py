import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cisbop.cues.cue import Batch
from cisbop.cues.fingerprint import FINGERPRINT, unpack
from cisbop.duplicates.candidates import turned
from tests.photos import photo


def test_a_plain_picture():
    red = np.full((128, 256, 3), (255, 0, 0), np.uint8)
    grey, tint, aspect = unpack(FINGERPRINT.describe(Batch([red])))
    assert np.allclose(grey, 76.245, atol=0.01)
    assert np.allclose(tint[0].T, (-43.03, 127.5), atol=0.01)
    assert np.allclose(aspect, np.log(2))


@given(st.integers(0, 20), st.integers(0, 7), st.integers(1, 300))
def test_it_turns_with_the_picture(seed, turn, width):
    pixels = np.asarray(photo(seed, (width, 128)))
    moved = turned(pixels.transpose(2, 0, 1), turn).transpose(1, 2, 0)
    grey = unpack(FINGERPRINT.describe(Batch([pixels, moved]))).grey
    assert np.allclose(turned(grey[0], turn), grey[1], atol=0.01)


def test_it_does_not_depend_on_the_batch():
    pictures = [np.asarray(photo(seed, (128 + 9 * seed, 128))) for seed in range(9)]
    alone = [FINGERPRINT.describe(Batch([pixels]))[0] for pixels in pictures]
    assert np.array_equal(FINGERPRINT.describe(Batch(pictures)), alone)
