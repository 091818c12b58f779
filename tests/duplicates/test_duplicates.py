"""Which files are listed as copies at all."""

import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import cisbop
from cisbop.duplicates import evidence, local_files
from cisbop.duplicates.candidates import turned
from cisbop.duplicates.differences import measure_differences
from cisbop.duplicates.groups import group_rows
from cisbop.duplicates.local_files import state_of
from tests.copying import blank_scan, brightened, night_sky, page, scaled, shot, sunset, with_bird
from tests.decoding.samples import dng
from tests.photos import photo

ORIGINAL = photo(0, (384, 256))


def named(library, **options):
    """Each group as its kind and then its files' names, starting with the one to keep."""
    found = library.duplicates(**options)
    assert all(group.keep == group.locations[0] for group in found)
    return sorted((g.kind, *map(os.path.basename, g.locations)) for g in found)


@pytest.fixture
def find(library, folder):
    def indexed_and_named():
        library.index(folder, workers=0)
        return named(library)

    return indexed_and_named


def test_the_three_kinds(folder, library, find):
    ORIGINAL.save(folder / "a.jpg", quality=95)
    shutil.copy2(folder / "a.jpg", folder / "a copy.jpg")
    saved = Image.open(folder / "a.jpg")
    scaled(saved, 0.5).save(folder / "half.jpg", quality=30)
    brightened(saved, 1.15).rotate(90, expand=True).save(folder / "turned.jpg", quality=60)
    saved.crop((60, 10, 380, 230)).save(folder / "crop.jpg")
    saved.crop((40, 0, 296, 256)).save(folder / "square.jpg")
    photo(1).save(folder / "other.jpg")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert find() == [
        ("cropped", "a.jpg", "crop.jpg", "square.jpg"),
        ("identical", "a.jpg", "a copy.jpg"),
        ("same", "a.jpg", "half.jpg"),
        ("same", "a.jpg", "turned.jpg"),
    ]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    found = library.duplicates()
    spare = [Path(location).name for group in found for location in group.spare]
    suggested = [Path(location).name for group in found for location in group.suggested]
    assert (spare, suggested) == (["a copy.jpg"], ["half.jpg"])
    for group in found:
        assert group.locations == tuple(library.entry(each).location for each in group.ids)


def test_a_letterboxed_copy_is_found_and_left_for_review(folder, library, find):
    ORIGINAL.save(folder / "plain.jpg", quality=90)
    ImageOps.expand(ORIGINAL, (0, 200)).save(folder / "boxed.jpg", quality=90)
    assert find() == [("same", "plain.jpg", "boxed.jpg")]
    (group,) = library.duplicates()
    assert (group.spare, group.differences[1]) == ((), "in other margins")


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
@pytest.mark.parametrize("box", [(0, 0, 384, 256), (60, 10, 380, 230), (-30, -99, 414, 300)])
def test_each_file_is_placed_in_the_one_to_keep(folder, library, turn, box):
    copy = ORIGINAL.crop(box)
    (copy if turn is None else copy.transpose(turn)).save(folder / "copy.jpg", quality=90)
    ORIGINAL.save(folder / "original.jpg", quality=80)
    library.index(folder, workers=0)
    library.choose_keeper(folder / "original.jpg")
    ((own, placed),) = (group.alignments for group in library.duplicates())
    x, y, width, height = np.multiply(placed.region, ORIGINAL.size * 2)
    assert (own.turn, own.region) == (0, (0, 0, 1, 1))
    assert (x, y, x + width, y + height) == pytest.approx(box, abs=3)
    shown = turned(np.asarray(Image.open(folder / "copy.jpg").convert("F")), placed.turn)
    assert np.abs(shown - np.asarray(copy.convert("F"))).mean() < 3


@pytest.mark.parametrize("stars", [12, 60, 400])
def test_night_skies_are_found_and_told_apart(folder, find, stars):
    for seed in range(3):
        night_sky(seed, stars).save(folder / f"{seed}.jpg", quality=88)
    scaled(Image.open(folder / "1.jpg"), 0.4).save(folder / "small.jpg", quality=75)
    assert find() == [("same", "1.jpg", "small.jpg")]


def test_identical_files_are_found_on_a_drive_without_inodes(folder, library, find, monkeypatch):
    ORIGINAL.save(folder / "a.jpg")
    shutil.copy2(folder / "a.jpg", folder / "b.jpg")
    monkeypatch.setattr(local_files, "state_of", lambda *at: state_of(*at)._replace(inode=0))
    assert find() == [("identical", "a.jpg", "b.jpg")]
    library.choose_keeper(folder / "b.jpg")
    groups = library.duplicates()
    assert library.move_spares(groups, folder.parent / "away").locations == [str(folder / "a.jpg")]


def test_a_file_that_does_not_fit_in_memory_costs_only_itself(folder, library, find, monkeypatch):
    for name, factor in {"huge.jpg": 2, "medium.jpg": 1, "small.jpg": 0.5}.items():
        scaled(ORIGINAL, factor).save(folder / name)

    def within_a_cap(larger, *others):
        if larger.pixels > 300_000:
            raise MemoryError
        return measure_differences(larger, *others)

    monkeypatch.setattr("cisbop.duplicates.comparison.measure_differences", within_a_cap)
    assert find() == [("same", "medium.jpg", "small.jpg")]
    library.duplicates(on_problem=(problems := {}).__setitem__)
    cause = "it could not be compared: there is not enough memory"
    assert problems == {str(folder / "huge.jpg"): cause}


def test_copies_are_found_among_many_screenshots_that_differ_in_one_number(folder, find):
    for number in range(125, 155):
        page(0, number).save(folder / f"{number}.png", compress_level=1)
    for number in (128, 133, 150):
        page(0, number).save(folder / f"{number}.jpg", quality=40)
    assert find() == [("same", f"{number}.png", f"{number}.jpg") for number in (128, 133, 150)]


def test_a_thumbnail_does_not_replace_a_large_crop(folder, find):
    scaled(ORIGINAL, 0.35).save(folder / "thumbnail.png")
    ORIGINAL.crop((20, 10, 370, 240)).save(folder / "crop.png")
    assert find() == []


def test_lookalikes_are_not_listed(folder, find):
    images = [
        *(sunset(90), sunset(96), blank_scan(0), blank_scan(1), page(0), page(0, "188"), page(1)),
        *(with_bird(ORIGINAL, 60), with_bird(ORIGINAL, 65)),
        *(Image.new("RGB", (width, 99), "white") for width in (99, 100)),
        *(Image.new("RGB", (1, height)) for height in (1, 2)),
    ]
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png")
    assert find() == []


def test_a_thumbnail_that_fits_two_pages_does_not_join_them(folder, find):
    page(0, "138").save(folder / "138.png")
    page(0, "188").save(folder / "188.png")
    scaled(page(0), 0.2).save(folder / "small.jpg", quality=50)
    ((kind, _, spare),) = find()
    assert (kind, spare) == ("same", "small.jpg")


@pytest.mark.parametrize("other", [{"time": "10:00:01"}, {"fraction": "35"}, {"exposure": 0.0125}])
def test_frames_that_the_camera_tells_apart_are_no_copies(folder, find, other):
    ORIGINAL.save(folder / "first.jpg", quality=90, exif=shot())
    ORIGINAL.save(folder / "second.jpg", quality=90, exif=shot(**other))
    assert find() == []


def test_an_export_that_keeps_the_metadata_is_a_copy(folder, find):
    ORIGINAL.save(folder / "first.jpg", exif=shot())
    scaled(ORIGINAL, 0.6).save(folder / "export.jpg", exif=shot(fraction="100"))
    assert find() == [("same", "first.jpg", "export.jpg")]


def test_a_raw_file_and_its_jpeg_are_siblings(folder, find):
    (folder / "a.dng").write_bytes(dng(ORIGINAL, ORIGINAL))
    shutil.copy2(folder / "a.dng", folder / "backup.dng")
    ORIGINAL.save(folder / "a.jpg")
    assert find() == [("identical", "a.dng", "backup.dng")]


@pytest.mark.parametrize("suffix", ["tif", "png", "webp"])
def test_files_that_share_only_their_first_frame_are_no_copies(folder, find, suffix):
    for seed in (1, 2):
        rest = [photo(seed, ORIGINAL.size)]
        ORIGINAL.save(folder / f"{seed}.{suffix}", save_all=True, append_images=rest)
    assert find() == []


def link(make):
    def replace(spare, keep):
        spare.unlink()
        try:
            make(spare, keep)
        except OSError:
            pytest.skip("this file system has no such links")

    return replace


def edit_in_secret(spare, _):
    before = spare.stat()
    spare.write_bytes(spare.read_bytes()[:-9] + bytes(9))
    os.utime(spare, ns=(before.st_atime_ns, before.st_mtime_ns))


SINCE_INDEXING = {
    "deleted": lambda spare, _: spare.unlink(),
    "edited": edit_in_secret,
    "symbolic link": link(lambda spare, keep: spare.symlink_to(keep)),
    "hard link": link(lambda spare, keep: spare.hardlink_to(keep)),
}


@pytest.mark.parametrize("change", SINCE_INDEXING)
@pytest.mark.parametrize("quality", [90, 50])
def test_only_present_unchanged_distinct_files_are_listed(folder, library, find, change, quality):
    ORIGINAL.save(folder / "a.jpg", quality=90)
    ORIGINAL.save(folder / "b.jpg", quality=quality)
    assert len(find()) == 1
    SINCE_INDEXING[change](folder / "b.jpg", folder / "a.jpg")
    problems = {}
    assert named(library, on_problem=problems.__setitem__) == []
    assert list(problems) == (
        [] if change == "hard link" and quality == 90 else [str(folder / "b.jpg")]
    )


def test_a_folder_that_became_a_link_holds_no_copies(folder, library, find):
    for name in ("a", "b"):
        (folder / name).mkdir()
        ORIGINAL.save(folder / name / "x.jpg")
    assert len(find()) == 1
    shutil.rmtree(folder / "b")
    (folder / "b").touch()
    SINCE_INDEXING["symbolic link"](folder / "b", folder / "a")
    assert named(library) == []


def test_when_the_best_has_gone_the_next_is_kept(folder, library, find):
    ORIGINAL.save(folder / "large.jpg")
    for name, factor in {"medium.jpg": 0.8, "small.jpg": 0.6}.items():
        scaled(Image.open(folder / "large.jpg"), factor).save(folder / name)
    assert find() == [("same", "large.jpg", "medium.jpg", "small.jpg")]
    (folder / "large.jpg").unlink()
    assert named(library) == [("same", "medium.jpg", "small.jpg")]


def test_a_file_that_goes_during_the_run_is_not_listed(folder, library, find):
    for name in ("a.jpg", "b.jpg"):
        ORIGINAL.save(folder / name)
    assert len(find()) == 1
    late = lambda done, total: done == total and (folder / "a.jpg").unlink()  # noqa: E731
    assert named(library, on_progress=late) == []


def test_a_large_family_is_one_group(folder, find):
    ORIGINAL.save(folder / "original.jpg", quality=90)
    for width in range(100, 240, 10):
        scaled(Image.open(folder / "original.jpg"), width / 384).save(
            folder / f"{width}.jpg", quality=width % 50 + 40
        )
    ((kind, keep, *spares),) = find()
    assert (kind, keep, len(spares)) == ("same", "original.jpg", 14)


@given(st.dictionaries(st.tuples(*[st.integers(0, 6)] * 2), st.sampled_from(["same", "cropped"])))
def test_whatever_the_verdicts_each_spare_matches_its_keeper_and_no_circle_forms(kinds):
    def check(kind, whole, part):
        return kinds.get((whole, part)) == kind

    replaced_by = {}
    for kind, (keep, *spares) in group_rows(range(7), list(kinds), check, min):
        for spare in spares:
            assert check(kind, keep, spare)
            assert spare not in replaced_by
            replaced_by[spare] = keep
    for row in replaced_by:
        assert replaced_by.get(replaced_by[row]) not in replaced_by


def test_the_command(folder, library, run):
    command = ["duplicates", "--library", library.folder]
    assert "there is no library" in run(*command).err
    (folder / "web").mkdir()
    large, small = folder / "a.jpg", folder / "web" / "a.jpg"
    ORIGINAL.save(large)
    scaled(Image.open(large), 0.5).save(small)
    library.index(folder, workers=0)

    (group,) = run(*command, "--json").json
    assert (group["kind"], group["keep"], group["spare"]) == ("same", str(large), [])
    assert group["suggested"] == [str(small)]
    assert group["locations"] == [str(large), str(small)]
    printed = run(*command)
    assert printed.out == (
        f"1\tsame\tkeep\t{large}\thas more detail\n"
        f"1\tsame\tsuggested\t{small}\t192 px copy of a 384 px file\n"
    )
    assert printed.err.startswith("1 group of copies: 0 spare files (0 bytes), 1 suggested (")
    assert "add --move-to" in run(*command, "--suggested").err
    assert run(*command, "--json", "--under", folder / "web").json == []
    assert len(run(*command, "--json", "--under", folder / "web", "--under", folder).json) == 1
    for option in ("--under", "--prefer"):
        assert "no picture lies under" in run(*command, option, folder / "typo").err
    large.unlink()
    assert f"left out {large}: it is gone" in run(*command).err


def test_a_later_search_compares_only_what_is_new(library, folder, tmp_path, monkeypatch):
    def plant(where, seed):
        where.mkdir(exist_ok=True)
        photo(seed, (384, 256)).save(where / f"{seed}.jpg", quality=95)
        photo(seed, (384, 256)).reduce(2).save(where / f"{seed} small.jpg")
        library.index(folder, workers=0)

    plant(folder, 0)
    compared = mock.Mock(wraps=evidence.compare)
    monkeypatch.setattr(evidence, "compare", compared)
    first = library.duplicates()
    plant(folder / "new", 1)
    (new,) = library.duplicates(under=folder / "new")
    with cisbop.Library(library.folder) as anew:
        assert (anew.duplicates(), compared.call_count) == ([*first, new], 2)
    (folder / "0.jpg").unlink()
    assert library.duplicates() == [new]
