"""Regions, words and sketches, and how the parts of a query combine."""

import pytest
from PIL import Image

import cisbop
from cisbop import Query, Region
from cisbop.errors import QueryError, SourceError
from tests.photos import photo, write_photos


@pytest.fixture
def collage(library, tmp_path):
    """A large picture with one of the library's photographs in a small box of it."""
    paths = write_photos(tmp_path / "photos", 20)
    large = photo(50, (3840, 2560))
    large.paste(photo(3), (960, 1280))
    # Stored on its side, as a camera held upright would.
    tags = Image.Exif()
    tags[0x112] = 6
    path = tmp_path / "photos" / "collage.jpg"
    large.transpose(Image.Transpose.ROTATE_90).save(path, quality=95, exif=tags)
    library.index(tmp_path / "photos", workers=0)
    return path, paths[3], large


def test_a_region_is_cut_from_the_upright_pictures_own_pixels(library, collage):
    path, inset, large = collage
    for picture in (path, library.entry(path), large):
        best, *others = library.search(Region(picture, 0.25, 0.5, 0.05, 0.05), n=30)
        assert best.location == str(inset)
        # The working picture has six pixels for this box, and none of its texture.
        assert best.cues["texture"].distance < min(h.cues["texture"].distance for h in others) / 2
        assert (str(path) in [hit.location for hit in others]) == (picture is large)


@pytest.mark.parametrize(
    "box", [(0, 0, 0, 1), (0.6, 0, 0.5, 1), (-0.1, 0, 0.5, 1), (10, 20, 100, 100), (0, 0, 1, "1")]
)
def test_a_region_lies_within_its_picture(box):
    with pytest.raises(QueryError, match="shares of the picture"):
        Region("street.jpg", *box)


def test_a_region_may_be_smaller_than_a_pixel(indexed):
    assert len(indexed[0].search(Region(1, 0.9999, 0.5, 1e-300, 1e-9))) == 10


def test_weights_set_each_parts_share(indexed):
    library, _ = indexed
    alone = {hit.id: hit.score for hit in library.search(1, n=100)}
    for hit in library.search(1, palette="teal", weights={"examples": 3}):
        assert hit.cues["palette"].weight == 0.25
        assert hit.score == pytest.approx(0.75 * alone[hit.id] + 0.25 * hit.cues["palette"].z)


@pytest.mark.parametrize("weights", [{"colour": 1}, {"examples": 0}, {"examples": -1}, "words=2"])
def test_malformed_weights_are_refused(weights):
    with pytest.raises(QueryError, match="weight"):
        Query((1,), weights=weights)


def test_a_hit_of_any_says_which_example_it_matched(indexed):
    library, _ = indexed
    alone = [{hit.id: hit for hit in library.search(example, n=100)} for example in (1, 2)]
    hits = library.search((1, 2), n=20, match="any")
    assert {hit.example for hit in hits} == {0, 1}
    for hit in hits:
        matched = alone[hit.example][hit.id]
        assert (hit.cues, hit.colours_shared) == (matched.cues, matched.colours_shared)


def test_a_word_in_place_of_a_file_points_to_text(indexed):
    with pytest.raises(SourceError, match="--text"):
        indexed[0].search("a red bus")
    with pytest.raises(SourceError) as refusal:
        indexed[0].search("missing.jpg")
    assert "--text" not in str(refusal.value)


def test_words_need_their_cue(indexed):
    with pytest.raises(cisbop.CisbopError, match="cisbop index --cues words"):
        indexed[0].search(text="beach")


def test_all_parts_combine_and_each_shows_its_share(library, tmp_path, tiny_models):
    paths = write_photos(tmp_path / "photos", 20)
    library.index(tmp_path / "photos", cues="words", workers=0)
    parts = {
        "like": Region(paths[0], 0, 0, 0.5, 0.5),
        "text": "a red bus",
        "palette": "red",
        "sketch": Image.new("RGB", (4, 3), "teal"),
    }
    chosen = {"cues": "tones,words", "where": "name~00"}
    hits = library.search(n=20, **parts, **chosen)
    assert len(hits) == 9
    for hit in hits:
        shares = {
            "tones": 1 / 8,
            "words@euclidean": 1 / 8,
            "words": 1 / 4,
            "palette": 1 / 4,
            "sketch": 1 / 4,
        }
        assert {label: cue.weight for label, cue in hit.cues.items()} == shares
        assert hit.score == pytest.approx(sum(cue.weight * cue.z for cue in hit.cues.values()))
    assert {entry.id for entry in library.recall(**parts, **chosen)} == {hit.id for hit in hits}
    assert library.search(text="a red bus")[0].colours_shared is None
