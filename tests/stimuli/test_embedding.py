import numpy as np
import pytest

import cisbop
from cisbop.cues.registry import BUILT_IN, find_cue
from cisbop.errors import PictureError, QueryError, StimulusError
from cisbop.search.scales import VARIATIONS, has_fixed_scale
from cisbop.search.terms import resolve
from tests.photos import photo, write_photos

IMAGES = [photo(seed) for seed in range(5)]
BATCH = np.array(IMAGES)


class Tensor:
    """As PyTorch's, it gives its numbers only once it is detached."""

    def __init__(self, array, is_detached=False):
        self.array, self.ndim, self.is_detached = array, array.ndim, is_detached

    def __iter__(self):
        return map(Tensor, self.array)

    def __array__(self, dtype=None, copy=None):
        assert self.is_detached
        return self.array

    def detach(self):
        return Tensor(self.array, True)

    def cpu(self):
        return self


FORMS = {
    "images": IMAGES,
    "arrays": list(BATCH),
    "bytes last": BATCH,
    "bytes first": BATCH.transpose(0, 3, 1, 2),
    "floats last": BATCH / 255,
    "halves first": (BATCH.transpose(0, 3, 1, 2) / 255).astype(np.float16),
    "a tensor": Tensor((BATCH.transpose(0, 3, 1, 2) / 255).astype(np.float32)),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lossless")
    for place, image in enumerate(IMAGES):
        image.save(folder / f"{place}.png")
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_files_give(folder, form):
    given = FORMS[form]
    vectors = cisbop.embed(given)
    assert (vectors.dtype, vectors.shape) == (np.float32, (5, 708))
    assert np.array_equal(vectors, cisbop.embed(folder))
    assert np.array_equal(cisbop.matrix(given)["look"], cisbop.matrix(folder)["look"])
    ours, theirs = cisbop.describe_all(given), cisbop.describe_all(folder)
    assert ours.names == [*"01234"]
    assert [row[1:] for row in ours.rows()] == [row[1:] for row in theirs.rows()]


def test_a_vector_depends_on_no_other_picture_and_a_repeat_keeps_its_row(folder):
    some = cisbop.embed([folder / "3.png", IMAGES[1], folder / "3.png"], "thesis", workers=2)
    assert np.array_equal(some, cisbop.embed(folder, "thesis")[[3, 1, 3]])
    assert np.array_equal(cisbop.embed(IMAGES[1], "thesis"), some[1:2])


def test_distance_is_that_of_the_vectors(folder, run):
    vectors = cisbop.embed(IMAGES)
    from_first = np.linalg.norm(vectors - vectors[0], axis=1)
    one = cisbop.distance(IMAGES[0], folder / "2.png")
    assert (type(one), one) == (float, pytest.approx(from_first[2]))
    assert cisbop.distance(BATCH[0], folder) == pytest.approx(from_first)
    assert cisbop.distance(BATCH[:1], BATCH[2:3]).shape == (1,)
    assert cisbop.distance(BATCH, folder).tolist() == [0] * 5
    assert run("compare", folder / "0.png", folder / "2.png", "--distance").json == one
    with pytest.raises(StimulusError, match="cannot pair 5 pictures with 2"):
        cisbop.distance(BATCH, BATCH[:2])


def test_a_cue_counts_by_the_root_of_its_weight_over_its_variation():
    apart = cisbop.compare(*IMAGES[:2], "tones,lines")
    squares = 0.75 * apart["tones"] ** 2 / 0.438 + 0.25 * apart["lines"] ** 2 / 0.117
    assert cisbop.distance(*IMAGES[:2], "tones=3,lines") == pytest.approx(squares**0.5, rel=1e-5)


def test_every_built_in_term_has_a_scale():
    cues = [cue for cue in map(find_cue, BUILT_IN) if cue.ranks]
    labels = [
        f"{cue.name}:{name}@{metric}"
        for cue in cues
        for name in {"default", *cue.filters}
        for metric in {cue.metric, "euclidean"}
    ]
    assert len(labels) == len(VARIATIONS)
    assert all(map(has_fixed_scale, resolve(",".join(labels))))


def test_a_cue_without_a_fixed_scale_is_refused(own_cues):
    cisbop.register(cisbop.Cue("mean", 1, lambda pictures: [[p.mean()] for p in pictures]))
    with pytest.raises(QueryError, match="mean has no fixed scale"):
        cisbop.embed(IMAGES, "look,mean")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (BATCH / 127.5 - 1, "picture 0: float pixels run from 0 to 1, and these from -"),
        (BATCH * 1.0, "float pixels run from 0 to 1"),
        (BATCH * np.nan, "from nan to nan"),
        (BATCH.astype(int), "not int64"),
        (BATCH[..., 0], "not \\(5, 128, 192\\)"),
        ([IMAGES[0], 7], "picture 1: a picture is a path"),
        ([IMAGES[0], b"words"], "picture 1: not a picture"),
    ],
)
def test_what_is_ambiguous_or_no_picture_is_named(given, cause):
    for function in (cisbop.embed, cisbop.matrix, cisbop.describe_all):
        with pytest.raises(PictureError, match=cause):
            function(given)


def test_a_broken_file_in_a_folder_shifts_no_row(tmp_path):
    write_photos(tmp_path, 3)[1].write_bytes(b"\xff\xd8\xff")
    with pytest.raises(PictureError, match=r"001\.jpg"):
        cisbop.embed(tmp_path)


def test_pictures_in_memory_are_drawn_on_the_map():
    assert len(cisbop.matrix(BATCH).map().axes[0].images) >= 3


def test_an_export_holds_the_same_vectors(indexed, tmp_path, run):
    library, paths = indexed
    options = ("--embedding", "--cues", "thesis", "--library", library.folder)
    assert run("export", tmp_path / "out.npz", *options).code == 0
    with np.load(tmp_path / "out.npz") as found:
        assert found["location"].tolist() == [*map(str, paths)]
        assert np.array_equal(found["embedding"], cisbop.embed(paths, "thesis", workers=0))
