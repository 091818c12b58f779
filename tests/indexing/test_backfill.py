"""Models fill in behind the other cues, and an upgrade runs none of them again."""

import numpy as np
import pytest

import cisbop
from cisbop.cues.registry import find_cue
from cisbop.errors import import_extra
from tests.photos import photo, write_photos
from tests.store.released import RECORDED, copy_with_pictures, moved

RELEASED_SUBJECT = RECORDED["status"]["cues"]["subject"]["version"]


def model(name, seen, version=1):
    def compute(batch):
        seen.extend(batch)
        return [picture.mean(axis=(0, 1)) for picture in batch]

    return cisbop.register(cisbop.Cue(name, 3, compute, version=version, size=48, model=True))


def test_pictures_can_be_searched_before_the_model_runs_and_a_stopped_run_resumes(
    library, tmp_path, own_cues, monkeypatch
):
    monkeypatch.setattr("cisbop.indexing.dispatch._COMMIT_SECONDS", 0)
    monkeypatch.setattr("cisbop.workers.batches._BATCH_FILES", 2)
    write_photos(tmp_path / "photos", 6, size=(48, 32))
    model("tint", seen := [])
    events = []

    def searchable(cues):
        events.append((cues, len(library.search(1)), library.status().cues["tint"].missing))

    def stop_midway(done, total):
        events.append((done, total))
        if events.count((4, 6)) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.index(
            tmp_path / "photos",
            cues="tint",
            workers=0,
            on_progress=stop_midway,
            on_backfill=searchable,
        )
    first = [(0, 6), (2, 6), (4, 6), (6, 6)]
    assert events == [*first, (["tint"], 5, 6), *first[:3]]
    query = cisbop.Query(like=(1,), cues="tint")
    assert (len(library.search(query)), library.lacking(query)) == (3, 2)
    seen.clear()
    report = library.index(workers=0)
    # One picture is the trial.
    assert (report.updated, report.unchanged, len(seen), library.lacking(query)) == (2, 4, 3, 0)


def test_a_second_model_does_not_run_the_first_again(index, photos, own_cues):
    model("first", seen := [])
    model("second", [])
    assert index(photos, cues="first") == {"added": 4}
    seen.clear()
    write_photos(photos, 1, first=9)
    assert (index(cues="second"), len(seen)) == ({"added": 1, "updated": 4}, 2)


def test_a_model_is_replaced_only_once_every_picture_can_be_read(
    index, library, photos, tmp_path, own_cues
):
    write_photos(tmp_path / "drive", 2, first=10)
    model("tint", [], version=1)
    index(photos, tmp_path / "drive", cues="tint")
    (tmp_path / "drive").rename(tmp_path / "away")
    model("tint", [], version=2)
    (note,) = index(cues="tint")["notes"]
    assert "could not read 2 pictures" in note
    assert vars(library.status().cues["tint"]) == {"version": "1", "missing": 0}
    (tmp_path / "away").rename(tmp_path / "drive")
    assert index(cues="tint") == {"updated": 6}
    assert vars(library.status().cues["tint"]) == {"version": "2", "missing": 0}


@pytest.fixture
def released(tmp_path):
    with cisbop.Library(copy_with_pictures(tmp_path)) as library:
        yield library


def test_an_upgrade_reads_details_and_renews_vectors_but_runs_no_model(
    released, library, tmp_path, monkeypatch
):
    monkeypatch.setattr("cisbop.indexing.pipeline.try_cue", lambda *_: pytest.fail("a model ran"))
    before = {entry.location: released.vectors(entry.id) for entry in released.entries()}
    assert (released.status().unread, released.count("camera~5D").pictures) == (26, 0)
    assert released.index(workers=0).updated == 17
    assert (released.status().unread, released.count("camera~5D").pictures) == (9, 1)
    library.index(tmp_path / "photos", workers=0)
    fresh = {entry.location: library.vectors(entry.id) for entry in library.entries()}
    for location, old in before.items():
        for name, vector in released.vectors(location).items():
            np.testing.assert_array_equal(vector, (old | fresh.get(location, {}))[name])
    framed = moved("/released/photos/letterboxed.jpg", tmp_path)
    assert not np.array_equal(before[framed]["layout"], fresh[framed]["layout"])
    assert (released.index(workers=0).unchanged, released.check()) == (17, [])


def test_a_library_keeps_its_recipe_until_its_owner_asks(released, tmp_path, tiny_models):
    def subject():
        return vars(released.status().cues["subject"])

    photo(70).save(tmp_path / "photos" / "new.jpg")
    assert released.index(workers=0).added == 1
    assert subject() == {"version": RELEASED_SUBJECT, "missing": 0}
    (note,) = released.index(cues="neural", workers=0).notes
    assert ("9 pictures" in note, subject()["version"]) == (True, RELEASED_SUBJECT)
    assert len(released.search(10, 100, cues="neural")) == 26
    released.forget(tmp_path / "drive")
    assert released.index(cues="neural", workers=0).notes == []
    assert subject() == {"version": find_cue("subject").version, "missing": 0}


def test_without_a_models_extra_new_pictures_get_the_other_cues(library, tmp_path, own_cues):
    def register(compute):
        cisbop.register(cisbop.Cue("heavy", 1, compute, model=True))

    write_photos(tmp_path / "photos", 3)
    register(lambda pictures: [[each.mean()] for each in pictures])
    library.index(tmp_path / "photos", cues="heavy", workers=0)
    register(lambda _: import_extra("no_such_runtime", extra="torch"))
    write_photos(tmp_path / "photos", 1, first=3)
    library.put("item", photo(4))
    report = library.index(workers=0)
    assert report.notes[0].startswith("the cue heavy is not computed for 2 pictures: this needs")
    assert (report.added, len(library.search(1)), library.status().cues["heavy"].missing) == (
        1,
        4,
        2,
    )
