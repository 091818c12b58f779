import numpy as np
import pytest
from PIL import Image

from cisbop.cues.fingerprint import FINGERPRINT, fingerprint
from cisbop.decoding.resizing import working_picture
from cisbop.duplicates.candidates import likely_copies, same_picture_groups
from tests.copying import blank_scan, brightened, page, recompressed, scaled, sunset, with_bird
from tests.photos import photo


def stored(images):
    vectors = [fingerprint(working_picture(image)) for image in images]
    return np.array(vectors, dtype=np.float16).reshape(-1, FINGERPRINT.length)


@pytest.fixture(scope="module")
def photos():
    return [photo(seed) for seed in range(300)]


def test_copies_fold_together(photos):
    copies = [
        recompressed(scaled(photos[3], 0.5), 30),
        brightened(photos[280], 0.85),
        *(photos[8].transpose(turn) for turn in Image.Transpose),
    ]
    groups = same_picture_groups(stored(photos + copies))
    assert groups == [[3, 300], [8, *range(302, 309)], [280, 301]]


def test_lookalikes_do_not_fold():
    lookalikes = [
        *(sunset(90), sunset(96), page(0), page(1), blank_scan(0), blank_scan(1)),
        *(with_bird(photo(2), 60), with_bird(photo(2), 70)),
        *(photo(0), photo(0).convert("L").convert("RGB"), photo(0).crop((9, 6, 192, 128))),
        *[Image.new("RGB", (50, 50))] * 2,
    ]
    assert same_picture_groups(stored(lookalikes)) == []


def test_a_chain_does_not_join_its_ends():
    fading = [Image.blend(photo(0), with_bird(photo(0), 60), step / 60) for step in range(61)]
    groups = same_picture_groups(stored(fading))
    assert groups[0][:2] == [0, 1]
    assert 60 not in groups[0]


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_for_a_pair(photos, count):
    assert same_picture_groups(stored(photos[:count])) == []
    assert list(likely_copies(stored(photos[:count]))) == []


def test_turned_crops_are_found_and_placed(photos):
    random = np.random.default_rng(0)
    corners = random.integers(0, (38, 25), (40, 2))
    crops = [
        photos[index].crop((left, top, left + 154, top + 103)).transpose(Image.Transpose(index % 7))
        for index, (left, top) in enumerate(corners)
    ]
    done = []
    found = {match[:2]: match for match in likely_copies(stored(photos + crops), done.append)}
    placed = [
        np.allclose(found[index, 300 + index].window[::-1, 0], corner / (192, 128), atol=0.02)
        for index, corner in enumerate(corners)
        if (index, 300 + index) in found
    ]
    assert sum(placed) >= 30  # Ten are of brick or grass, with hardly any outline.
    assert done[-1] == 340


def test_a_row_whose_lookalikes_are_all_taken_stands_alone():
    tinted = np.array(photo(0))
    tinted[..., 2] //= 2
    assert same_picture_groups(stored([photo(0), Image.fromarray(tinted), photo(0)])) == [[0, 2]]
