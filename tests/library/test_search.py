import hashlib
import io
import multiprocessing
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import cisbop
from cisbop.errors import LimitError, QueryError
from tests.photos import photo, write_photos


def locations(hits):
    return [hit.location for hit in hits]


def ranks_of(hits):
    return {hit.location: hit.rank for hit in hits}


def test_scores_are_the_weighted_mean_of_z_values_against_the_others(indexed):
    library, (query, *others) = indexed
    distances = np.array([[*cisbop.compare(query, other, "thesis").values()] for other in others])
    z = (distances - distances.mean(axis=0)) / distances.std(axis=0, ddof=1)
    order = np.argsort(z @ [0.5, 0.25, 0.25])
    hits = library.search(query, 100, cues="chroma=2,luminance,fourier")
    assert locations(hits) == [str(others[index]) for index in order]
    for rank, (hit, index) in enumerate(zip(hits, order, strict=True), 1):
        assert (hit.rank, hit.width, hit.height) == (rank, 192, 128)
        assert hit.score == pytest.approx(sum(cue.weight * cue.z for cue in hit.cues.values()))
        assert [cue.distance for cue in hit.cues.values()] == distances[index].tolist()
        assert [cue.z for cue in hit.cues.values()] == pytest.approx(z[index])
        assert hit.colours_shared == pytest.approx(100 - 100 * distances[index, 0])


def test_the_reference_sample_is_the_smallest_hashes_without_the_query(indexed, monkeypatch):
    monkeypatch.setattr("cisbop.search.collection.SAMPLE_SIZE", 10)
    library, paths = indexed
    query, *rest = sorted(paths, key=lambda path: hashlib.sha256(path.read_bytes()).digest())
    expected = [cisbop.compare(query, path, "fourier")["fourier"] for path in rest[:10]]
    (found,) = library.distributions(query, cues="fourier")
    assert found.distances.tolist() == expected
    assert found.distinctiveness == pytest.approx(np.mean(expected) / np.std(expected, ddof=1))


def test_every_form_of_example_gives_the_same_hits(indexed, tmp_path):
    library, paths = indexed
    (path,) = write_photos(tmp_path, 1, first=500)
    forms = [str(path), path.read_bytes(), cisbop.load(path), cisbop.describe(path), [path]]
    for form in [*forms, cisbop.Query(like=(path,))]:
        assert library.search(form) == library.search(path)
    own = library.entry(paths[3]).id
    assert library.search(own) == library.search(paths[3])
    assert library.search(paths[3].read_bytes(), exclude=own) == library.search(paths[3])
    (hit,) = library.search(own, 1)
    assert library.search(hit) == library.search(hit.location)


def test_hits_entries_and_any_collection_stand_for_ids(indexed):
    library, paths = indexed
    first, second, third = library.search(1, 3)
    assert library.search(library.entry(1), 3) == [first, second, third]
    for exclude in ([first, second], {first.id, second.id}, np.array([first.id, second.id])):
        assert library.search(1, 1, exclude=exclude)[0].id == third.id
    assert library.preview(first) == library.preview(first.id)
    assert library.search(cisbop.Query(like=str(paths[0])), 3) == [first, second, third]
    assert library.search_many(str(paths[0]), 3) == [[first, second, third]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_searches_too(indexed, monkeypatch):
    monkeypatch.setattr("cisbop.search.ranking._CHUNK_ROWS", 10)
    library, _ = indexed
    expected = library.search(1)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(library.search(1) != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_copy_is_a_match_and_ties_break_by_location(library, tmp_path):
    paths = write_photos(tmp_path / "photos", 8)
    for name in ("z.jpg", "a.jpg"):
        shutil.copy(paths[0], tmp_path / "photos" / name)
        library.index(tmp_path / "photos", workers=0)
    hits = library.search(paths[0], 3)
    assert locations(hits)[:2] == [str(tmp_path / "photos" / name) for name in ("a.jpg", "z.jpg")]
    assert {cue.distance for cue in hits[0].cues.values()} == {0}
    assert hits[0].colours_shared == 100
    for query in (paths[0], paths[1]):
        everything = library.search(query, 99)
        assert {each: library.rank(query, each) for each in locations(everything)} == ranks_of(
            everything
        )
    with pytest.raises(QueryError, match="no rank"):
        library.rank(paths[0], paths[0])


def test_under_keeps_a_folder_and_the_librarys_scale(library, tmp_path):
    inside = write_photos(tmp_path / "all" / "trip", 6)
    write_photos(tmp_path / "all" / "trip 2", 8, first=3)
    library.index(tmp_path / "all", workers=0)
    everywhere = [(hit.location, hit.score) for hit in library.search(photo(99), 99)]
    hits = library.search(photo(99), 99, under=tmp_path / "all" / "trip")
    assert [(hit.location, hit.score) for hit in hits] == [
        hit for hit in everywhere if hit[0] in map(str, inside)
    ]
    query = cisbop.Query(like=(photo(99),), under=tmp_path / "all" / "trip", exclude=(hits[0].id,))
    assert library.rank(query, hits[4].id) == 4
    with pytest.raises(cisbop.CisbopError, match="no picture lies under"):
        library.search(photo(99), under=tmp_path / "nowhere")


def test_all_is_the_mean_score_and_any_the_best(indexed):
    library, paths = indexed
    a, b = ({hit.location: hit.score for hit in library.search(path, 99)} for path in paths[:2])
    for match, combine in (("all", np.mean), ("any", np.min)):
        hits = library.search(paths[:2], 99, match=match)
        expected = {place: combine([a[place], b[place]]) for place in a.keys() & b.keys()}
        assert {hit.location: hit.score for hit in hits} == pytest.approx(expected)
        for hit in hits:
            assert hit.score == pytest.approx(sum(cue.weight * cue.z for cue in hit.cues.values()))


def test_unlike_pushes_away_what_resembles_it(indexed):
    library, paths = indexed
    cats = [str(path) for path in paths[8::7]]
    before, after = (
        ranks_of(library.search(paths[2], 99, unlike=unlike)) for unlike in ((), paths[1])
    )
    assert str(paths[1]) not in after
    assert np.mean([after[cat] - before[cat] for cat in cats]) > 5


def test_a_palette_joins_examples_at_equal_weight(indexed):
    library, paths = indexed
    alone, like, both = (
        {hit.location: hit.score for hit in library.search(n=99, **query)}
        for query in (
            {"palette": "navy"},
            {"like": paths[0]},
            {"like": paths[0], "palette": "navy"},
        )
    )
    assert both == pytest.approx({place: (alone[place] + like[place]) / 2 for place in like})


def test_an_empty_library_has_no_hits_and_leaves_no_trace(library):
    assert library.search(photo(0)) == library.search(palette="red") == library.random(3) == []
    assert (len(library), library.status().pictures, library.folder.exists()) == (0, 0, False)


def test_one_picture_or_no_spread_scores_zero(library, tmp_path):
    (only,) = write_photos(tmp_path / "photos", 1)
    library.index(only, workers=0)
    assert library.search(only) == []
    assert [hit.score for hit in library.search(photo(5))] == [0]
    for level in (60, 90, 120):
        Image.new("L", (64, 64), level).save(tmp_path / "photos" / f"{level}.png")
    only.unlink()
    library.forget(only)
    library.index(tmp_path / "photos", workers=0)
    hits = library.search(photo(5), cues="chroma,fourier")
    assert [hit.score for hit in hits] == [0, 0, 0]
    assert locations(hits) == sorted(locations(hits))


def test_a_picture_on_an_unplugged_drive_is_still_an_example(library, tmp_path):
    paths = write_photos(tmp_path / "drive", 6)
    library.index(tmp_path / "drive", workers=0)
    before, preview = library.search(paths[0]), library.preview(paths[0])
    (tmp_path / "drive").rename(tmp_path / "away")
    assert (library.search(paths[0]), library.preview(paths[0])) == (before, preview)


def test_a_changed_file_is_described_anew(library, tmp_path):
    paths = write_photos(tmp_path / "photos", 6)
    library.index(tmp_path / "photos", workers=0)
    shutil.copy(paths[4], paths[0])
    assert library.search(paths[0], 1)[0].location == str(paths[4])


def test_batches_and_threads_give_what_single_searches_do(indexed):
    library, paths = indexed
    expected = [library.search(path, 5, cues="thesis") for path in paths]
    assert library.search_many(paths, 5, cues="thesis") == expected
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda p: library.search(p, 5, cues="thesis"), paths)) == expected


def test_random_pictures_continue_one_order(indexed):
    library, _ = indexed
    assert library.random(20, seed=1)[:5] == library.random(5, seed=1) != library.random(5, seed=2)
    assert len({entry.id for entry in library.random(99)}) == 60


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({}, QueryError, "nothing to look for"),
        ({"like": 10**30}, QueryError, "no picture has the id"),
        ({"like": 1, "n": 0}, QueryError, "1 or more"),
        ({"like": 1, "n": 10_001}, LimitError, "10,000 results"),
        ({"like": [1] * 65}, LimitError, "64 example"),
        ({"like": 1, "n": 2.0}, QueryError, "whole number"),
        ({"like": 1, "exclude": ["a.jpg"]}, QueryError, "takes an id"),
        ({"like": 1, "cues": ["chroma"]}, QueryError, "cues are text"),
        ({"palette": ["teal"]}, QueryError, "`palette` is text"),
        ({"like": io.BytesIO(b"\n" * 99)}, cisbop.CisbopError, "not BytesIO"),
        ({"like": 1, "match": "most"}, QueryError, "'all' or 'any'"),
        ({"like": {"chroma": [1]}, "cues": "chroma"}, QueryError, "shape"),
        ({"like": {}, "cues": "chroma"}, QueryError, "lack the cue chroma"),
    ],
)
def test_a_faulty_query_is_refused_with_its_cause(indexed, arguments, error, cause):
    with pytest.raises(error, match=cause):
        indexed[0].search(**arguments)
