import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageCms

import cisbop
from cisbop.errors import CisbopError, SourceError, StudyError
from cisbop.study import analyse, create, open_study, simulate
from cisbop.study.dataset import study_dataset
from tests.photos import photo, write_photos
from tests.study.small import SMALL

TINY = {"trials": 6, "practice": 0, "size": 64, "series": [{"ranks": [2, 5], "distractor": 1}]}


def named(study, pictures):
    return [study.pictures[picture] for picture in np.ravel(pictures)]


def test_every_picture_is_the_one_that_a_search_gives(indexed, pristine):
    library, plan = indexed[0], pristine.plan
    assert len(set(plan.queries)) == 28
    for query, pairs, ranks in zip(plan.queries, plan.pairs, plan.ranks[0], strict=True):
        hits = {
            cues: [
                hit.location.removeprefix(pristine.root)
                for hit in library.search(pristine.root + pristine.pictures[query], 60, cues=cues)
            ]
            for cues in ("chroma", "thesis")
        }
        for condition, pair, rank in zip(pristine.design.conditions, pairs, ranks, strict=True):
            target, distractor = named(pristine, pair)
            assert target != distractor == hits["chroma"][9]
            assert [hits["chroma"][each - 1] for each in rank] == [target, distractor]
            if condition.target_rank != "random":
                assert target == hits[condition.target_cues][condition.target_rank - 1]


def test_the_seed_alone_decides_the_pictures(indexed, pristine, library, tmp_path):
    library.index(indexed[1][30:], workers=0)
    library.index(indexed[1][:30], workers=0)
    again = create(tmp_path / "again", SMALL, library)
    assert named(again, again.plan.pairs) == named(pristine, pristine.plan.pairs)
    other = create(tmp_path / "other", SMALL, library, seed=1)
    assert named(other, other.plan.queries) != named(pristine, pristine.plan.queries)


def test_copies_are_never_a_querys_match_nor_both_sides_of_a_trial(library, tmp_path):
    for path in write_photos(tmp_path / "photos", 24)[:8]:
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    library.index(tmp_path / "photos", workers=0)
    study = create(tmp_path / "study", TINY, library, trials=10)
    for query, pairs in zip(study.plan.queries, study.plan.pairs, strict=True):
        for pair in pairs:
            assert len({name[:3] for name in named(study, [query, *pair])}) == 3
    with pytest.raises(StudyError, match="needs 24 queries, but only"):
        create(tmp_path / "greedy", TINY, library, trials=24)


def test_stimuli_are_upright_never_enlarged_and_carry_no_metadata(library, tmp_path):
    (tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "A. Photographer"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for seed in range(8):
        size = (600, 400) if seed % 2 else (48, 32)
        path = tmp_path / "photos" / f"{seed}.jpg"
        photo(seed, size).save(path, exif=exif, icc_profile=profile, comment="private")
    library.index(tmp_path / "photos", workers=0)
    study = create(tmp_path / "study", TINY, library, size=96)
    for picture in range(len(study.pictures)):
        with Image.open(study.stimulus(picture)) as stimulus:
            assert stimulus.size == ((64, 96) if int(study.pictures[picture][0]) % 2 else (32, 48))
            assert not {"exif", "icc_profile", "comment"} & stimulus.info.keys()


def test_a_study_outlives_its_library_and_may_be_moved(tmp_path):
    write_photos(tmp_path / "source" / "photos", 12)
    with cisbop.Library(tmp_path / "source" / "library") as library:
        library.index(tmp_path / "source" / "photos", workers=0)
    create(tmp_path / "study", TINY, tmp_path / "source" / "library")
    shutil.rmtree(tmp_path / "source")
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    open_study(moved).check()
    simulate(moved, 3, cues="look")
    assert analyse(moved).trials == study_dataset(moved).judgments.votes.sum() == 18


def test_under_keeps_other_folders_out(library, tmp_path):
    write_photos(tmp_path / "photos" / "public", 10)
    write_photos(tmp_path / "photos" / "private", 10, first=10)
    library.index(tmp_path / "photos", workers=0)
    study = create(tmp_path / "study", TINY, library, under=tmp_path / "photos" / "public")
    assert study.library_size == 10
    assert max(study.pictures) < "010"
    assert "private" not in (study.folder / "study.json").read_text()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ("exp1", "rank 2,000 needs a library of at least 2001 different pictures.*has 60"),
        (TINY | {"trials": 61}, "61 queries need a library of at least 61"),
        ({"series": [{"cues": "smell"}]}, "no cue or preset 'smell'"),
    ],
)
def test_what_the_library_cannot_give_is_refused(indexed, tmp_path, design, cause):
    with pytest.raises(CisbopError, match=cause):
        create(tmp_path / "study", design, indexed[0])
    assert not list(tmp_path.iterdir())


def test_a_changed_picture_leaves_nothing_behind(library, tmp_path):
    paths = write_photos(tmp_path / "photos", 6)
    library.index(tmp_path / "photos", workers=0)
    photo(99).save(paths[3])
    with pytest.raises(SourceError, match=r"003\.jpg has changed"):
        create(tmp_path / "out" / "study", TINY, library)
    assert not list((tmp_path / "out").iterdir())


def test_an_empty_folder_is_filled_and_a_full_one_is_left_alone(indexed, tmp_path):
    made = create(tmp_path, TINY, indexed[0])
    with pytest.raises(StudyError, match="exists already"):
        create(tmp_path, SMALL, indexed[0])
    assert open_study(tmp_path) == made


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda fields: fields.update(format=4), "has format 4: upgrade"),
        (lambda fields: fields.pop("pictures"), "is damaged"),
        (lambda fields: fields["design"].update(trials=20), "were changed"),
        (lambda fields: fields.update(format=0), "is damaged: there is no format 0"),
        (lambda fields: fields["cues"].pop("fourier"), "keeps no fourier: choose from chroma"),
    ],
)
def test_a_study_that_cannot_be_trusted_is_refused(study, change, cause):
    fields = json.loads((study.folder / "study.json").read_bytes())
    change(fields)
    (study.folder / "study.json").write_text(json.dumps(fields))
    with pytest.raises(StudyError, match=cause):
        simulate(study.folder, 1, cues="fourier")
