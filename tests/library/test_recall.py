"""All observers here are simulated."""

import hashlib

import numpy as np
import pytest

import cisbop
from cisbop.errors import LimitError, QueryError
from cisbop.library.search import scope
from cisbop.query import Round
from cisbop.recall import RankEstimator
from cisbop.search.terms import resolve
from tests.photos import write_photos


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    write_photos(folder / "photos", 400, size=(48, 32))
    with cisbop.Library(folder / "library") as library:
        library.index(folder / "photos")
        yield library


def ids(entries):
    return tuple(entry.id for entry in entries)


def rounds_to_find(library, target, wrong_picks=0, **start):
    rank = {hit.id: hit.rank for hit in library.search(target, 999)}
    rounds = []
    while target not in (shown := ids(library.recall(rounds, seed=target, **start))):
        pick = max if len(rounds) < wrong_picks else min
        rounds.append(Round(shown, (pick(shown, key=rank.get),)))
    return len(rounds) + 1


def test_picking_the_nearest_finds_a_picture_in_a_few_rounds(many):
    browsing = len(many) / 9 / 2
    assert np.mean([rounds_to_find(many, target) for target in range(1, 400, 20)]) < browsing / 5


def test_wrong_picks_do_not_lose_the_target(many):
    assert max(rounds_to_find(many, target, wrong_picks=2) for target in range(1, 400, 40)) < 15


def test_an_example_or_a_palette_gives_a_start(many):
    for start in ({"like": 5}, {"palette": "navy"}):
        near = {hit.id for hit in many.search(n=60, **start)}
        assert len(near.intersection(ids(many.recall(**start)))) >= 5
    assert 5 not in ids(many.recall(like=5, n=64))


def test_picking_none_goes_through_every_picture_once(indexed):
    library, rounds = indexed[0], []
    while shown := ids(library.recall(rounds)):
        rounds.append(Round(shown))
    assert sorted(entry for each in rounds for entry in each.shown) == list(range(1, 61))


def test_undo_and_a_restarted_program_show_the_same_pictures(many):
    rounds, displays = [], []
    for _ in range(4):
        displays.append(ids(many.recall(rounds, cues="chroma:hue,fourier")))
        rounds.append(Round(displays[-1], displays[-1][:2]))
    with cisbop.Library(many.folder) as restarted:
        for library in (many, restarted):
            for done in (3, 1, 2, 0):
                assert (
                    ids(library.recall(rounds[:done], cues="chroma:hue,fourier")) == displays[done]
                )


def test_estimated_ranks_follow_the_true_ones(many):
    terms = resolve("thesis")
    with many.store.reading() as view:
        estimator = RankEstimator(scope(view, [term.cue for term in terms]).collection, terms, 400)
    hits = many.search(7, 399, cues="thesis")
    rows = np.array([many.entry(hit.id).row for hit in hits])
    estimated = estimator.log_ranks(rows, np.array([many.entry(7).row]))[:, 0]
    assert np.abs(estimated - np.log(np.arange(1, 400))).mean() < 0.1


def test_small_libraries_folders_and_departed_pictures(library, tmp_path):
    assert library.recall() == []
    (first,) = write_photos(tmp_path / "photos", 1)
    library.index(first.parent, workers=0)
    assert ids(library.recall()) == (1,)
    write_photos(tmp_path / "photos" / "trip", 12, first=1)
    first.unlink()
    library.index(workers=0)
    assert (
        len(library.recall([Round((1, 2), (1,))], under=tmp_path / "photos" / "trip", n=20)) == 11
    )
    with pytest.raises(cisbop.CisbopError, match="no picture lies under"):
        library.recall(under=tmp_path / "elsewhere")


def test_faulty_rounds_are_refused(many):
    with pytest.raises(QueryError, match="among the pictures"):
        many.recall([Round((1, 2), (3,))])
    with pytest.raises(LimitError, match="rounds"):
        many.recall([Round((1,))] * 1001)


def test_only_new_pictures_are_prepared_while_the_sample_stays(library, tmp_path, monkeypatch):
    monkeypatch.setattr("cisbop.library.search.SAMPLE_SIZE", 5)
    write_photos(tmp_path / "photos", 40)
    library.index(tmp_path / "photos", workers=0)
    rounds, prepared, calibrate = [Round((1, 2, 3), (2,))], [], RankEstimator._calibrate
    monkeypatch.setattr(
        RankEstimator, "_calibrate", lambda *given: prepared.extend(given[1]) or calibrate(*given)
    )
    library.recall(rounds)
    files = (path.read_bytes() for path in write_photos(tmp_path / "new", 8, 50))
    library.put("new", max(files, key=lambda data: hashlib.sha256(data).digest()))
    kept = library.recall(rounds)
    assert prepared == [*range(41)]
    with cisbop.Library(library.folder) as anew:
        assert anew.recall(rounds) == kept
