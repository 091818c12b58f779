"""What holds for every cue of the preset `look`."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import cisbop
from cisbop.colour.display import Display
from cisbop.cues.cue import Batch
from cisbop.query.cue_tree import parse
from cisbop.search.terms import resolve
from tests.photos import photo

CUES = [term.cue for term in resolve("look")]
each_cue = pytest.mark.parametrize("cue", CUES, ids=lambda cue: cue.name)


def vectors(cue, images, **options):
    return cue.describe(Batch([cisbop.load(image) for image in images], **options))


def test_look_is_the_default_and_is_small():
    assert parse(None) == parse("look")
    assert sum(cue.length * np.dtype(cue.dtype).itemsize for cue in CUES) < 1500


@each_cue
def test_a_cue_explains_itself(cue):
    assert cue.title
    assert cue.meaning
    assert len(set(cue.bins)) == cue.length


@given(
    colour=st.tuples(*[st.integers(0, 255)] * 3),
    noise=st.sampled_from([0, 1, 255]),
    long_side=st.integers(128, 1024),
    upright=st.booleans(),
)
def test_any_picture_gives_modest_finite_numbers(colour, noise, long_side, upright):
    shape = (long_side, 128, 3) if upright else (128, long_side, 3)
    speckle = np.random.default_rng(0).integers(-noise, noise + 1, shape)
    batch = Batch([np.clip(speckle + colour, 0, 255).astype(np.uint8)])
    for cue in CUES:
        assert np.abs(cue.describe(batch)).max() <= 1.001


@each_cue
def test_a_vector_does_not_depend_on_its_batch(cue):
    sizes = [(192, 128), (128, 128), (128, 171), (1024, 128), (192, 128)]
    images = [photo(seed, size) for seed, size in enumerate(sizes)]
    alone = np.concatenate([vectors(cue, [image]) for image in images])
    np.testing.assert_array_equal(vectors(cue, images), alone)


@each_cue
def test_the_display_counts(cue):
    plain = vectors(cue, [photo(0)])
    almost_plain, curved = (
        vectors(cue, [photo(0)], display=Display(gamma=gamma)) for gamma in (1.00001, "srgb")
    )
    assert np.linalg.norm(almost_plain - plain) < 1e-3
    assert np.linalg.norm(curved - plain) > 1e-2


@each_cue
def test_only_layout_tells_a_picture_from_its_mirror_image(cue):
    original, mirrored, other = vectors(cue, [photo(0), ImageOps.mirror(photo(0)), photo(2)])
    change = np.linalg.norm(mirrored - original) / np.linalg.norm(other - original)
    assert change > 0.2 if cue.name == "layout" else change < 0.01


@each_cue
@pytest.mark.parametrize(("size", "quality"), [((288, 192), 85), ((576, 384), 40)])
def test_a_resized_or_recompressed_copy_stays_close(cue, size, quality):
    originals, copies = [photo(seed, (576, 384)) for seed in range(7)], []
    for original in originals:
        file = io.BytesIO()
        original.resize(size, Image.Resampling.LANCZOS).save(file, "JPEG", quality=quality)
        copies.append(file.getvalue())
    distances = np.linalg.norm(vectors(cue, copies)[:, None] - vectors(cue, originals), axis=-1)
    assert distances.diagonal().mean() < 0.15 * distances.mean()
