import json
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cisbop import Library
from cisbop.cli import main
from cisbop.duplicates import find_duplicates
from cisbop.duplicates.grouping import groups
from tests.copying import blank_scan, brightened, page, scaled, sunset, with_bird
from tests.decoding.samples import dng, exif, tiff
from tests.photos import photo

ORIGINAL = photo(0, (384, 256))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path.resolve() / "photos"


@pytest.fixture
def library():
    with Library() as opened:
        yield opened


def named(library, **options):
    """Each group as its kind and then its files' names, starting with the one to keep."""
    found = find_duplicates(library.store, **options)
    assert all(group.keep == group.locations[0] for group in found)
    return sorted((g.kind, *map(os.path.basename, g.locations)) for g in found)


@pytest.fixture
def find(library, folder):
    def indexed_and_named():
        library.index(folder, workers=0)
        return named(library)

    return indexed_and_named


def shot(time="10:00:00", fraction="10", exposure=0.01):
    return exif(photo_tags={0x9003: f"2020:06:01 {time}", 0x9291: fraction, 0x829A: exposure})


def test_the_three_kinds(folder, library, find):
    ORIGINAL.save(folder / "a.jpg", quality=95)
    shutil.copy2(folder / "a.jpg", folder / "a copy.jpg")
    scaled(ORIGINAL, 0.5).save(folder / "half.jpg", quality=30)
    brightened(ORIGINAL, 1.15).rotate(90, expand=True).save(folder / "turned.jpg", quality=60)
    ORIGINAL.crop((60, 10, 380, 230)).save(folder / "crop.jpg")
    ORIGINAL.crop((40, 0, 296, 256)).save(folder / "square.jpg")
    photo(1).save(folder / "other.jpg")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert find() == [
        ("cropped", "a.jpg", "a copy.jpg", "crop.jpg", "square.jpg"),
        ("identical", "a.jpg", "a copy.jpg"),
        ("same", "a.jpg", "a copy.jpg", "half.jpg", "turned.jpg"),
    ]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    for group in find_duplicates(library.store):
        assert group.locations == tuple(library.entry(each).location for each in group.ids)


@pytest.mark.parametrize(
    ("why", "keep", "spare"),
    [
        ("the largest", ("z.jpg", 1, {"quality": 60}), ("a.png", 0.9, {})),
        ("has the camera's date", ("z.jpg", 1, {"exif": shot()}), ("a.png", 1, {})),
        ("lossless", ("z.png", 1, {}), ("a.jpg", 1, {"quality": 100, "subsampling": 0})),
        ("the least compressed", ("z.jpg", 1, {"quality": 90}), ("a.jpg", 1, {"quality": 50})),
    ],
)
def test_which_to_keep(folder, library, why, keep, spare):
    for name, factor, options in (spare, keep):
        scaled(ORIGINAL, factor).save(folder / name, **options)
    library.index(folder, workers=0)
    (group,) = find_duplicates(library.store)
    assert (group.keep, group.why) == (str(folder / keep[0]), why)


@pytest.mark.parametrize("factor", [1.3, 2])
def test_an_enlargement_does_not_replace_its_original(folder, library, factor):
    original = scaled(photo(0, (460, 460)), 0.5)
    original.save(folder / "z.jpg", quality=90)
    os.utime(folder / "z.jpg", (1e9, 1e9))
    scaled(original, factor).save(folder / "a.jpg", quality=80)
    library.index(folder, workers=0)
    (group,) = find_duplicates(library.store)
    assert (group.keep, group.why) == (str(folder / "z.jpg"), "not enlarged")


def test_a_sharp_original_is_kept_though_it_is_newer_than_its_reduction(folder, find):
    original = scaled(photo(0, (460, 460)), 0.5)
    scaled(original, 0.5).save(folder / "a.png")
    os.utime(folder / "a.png", (1e9, 1e9))
    original.save(folder / "z.jpg", quality=90)
    assert find() == [("same", "z.jpg", "a.png")]


def test_what_the_camera_wrote_yields_only_to_what_may_come_from_its_raw_file(folder, find):
    tags = {0x9003: "2020:06:01 10:00:00", 0x927C: b"notes", 0xA002: 384, 0xA003: 256}
    for name, factor in [("a.jpg", 1.1), ("b.jpg", 0.5), ("z.jpg", 1)]:
        scaled(ORIGINAL, factor).save(folder / name, exif=exif(photo_tags=tags))
    assert find() == [("same", "z.jpg", "a.jpg", "b.jpg")]
    developed = exif(photo_tags={0x9003: tags[0x9003]})
    photo(0, (576, 384)).save(folder / "from-raw.jpg", exif=developed)
    assert find() == [("same", "from-raw.jpg", "a.jpg", "b.jpg", "z.jpg")]


def test_a_16_bit_master_is_kept(folder, find):
    ORIGINAL.save(folder / "a.tif")
    os.utime(folder / "a.tif", (1e9, 1e9))
    deep = np.asarray(ORIGINAL).astype(np.uint16) * 257
    (folder / "z.tif").write_bytes(tiff(deep, photometric="rgb", compression="zlib"))
    assert find() == [("same", "z.tif", "a.tif")]


def test_of_equals_the_oldest_is_kept(folder, find):
    ORIGINAL.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / "a.jpg")
    ORIGINAL.save(folder / "z.jpg")
    os.utime(folder / "z.jpg", (1e9, 1e9))
    assert find() == [("same", "z.jpg", "a.jpg")]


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
    assert named(library) == []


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
    for name, factor in {"large.jpg": 1, "medium.jpg": 0.8, "small.jpg": 0.6}.items():
        scaled(ORIGINAL, factor).save(folder / name)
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
    for width in range(150, 384, 8):
        scaled(ORIGINAL, width / 384).save(folder / f"{width}.jpg", quality=width % 50 + 40)
    ((kind, keep, *spares),) = find()
    assert (kind, keep, len(spares)) == ("same", "382.jpg", 29)


@given(st.dictionaries(st.tuples(*[st.integers(0, 6)] * 2), st.sampled_from(["same", "cropped"])))
def test_whatever_the_verdicts_each_spare_matches_its_keeper_and_no_circle_forms(kinds):
    def check(kind, whole, part):
        return kinds.get((whole, part)) == kind

    replaced_by = {}
    for kind, (keep, *spares) in groups(range(7), list(kinds), check, min):
        for spare in spares:
            assert check(kind, keep, spare)
            assert spare not in replaced_by
            replaced_by[spare] = keep
    for row in replaced_by:
        assert replaced_by.get(replaced_by[row]) not in replaced_by


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["duplicates", *map(str, arguments)])
    assert stopped.value.code == 0
    return capsys.readouterr()


def test_the_command(folder, library, capsys):
    assert "cisbop index" in run(capsys).err
    (folder / "web").mkdir()
    large, small = folder / "a.jpg", folder / "web" / "a.jpg"
    ORIGINAL.save(large)
    scaled(ORIGINAL, 0.5).save(small)
    library.index(folder, workers=0)

    (group,) = json.loads(run(capsys, "--json").out)
    assert (group["kind"], group["keep"]) == ("same", str(large))
    assert group["locations"] == [str(large), str(small)]
    printed = run(capsys)
    assert printed.out == f"1\tsame\tkeep\t{large}\tthe largest\n1\tsame\tcopy\t{small}\t\n"
    assert printed.err == "1 group of copies, with 1 spare file\n"
    assert json.loads(run(capsys, "--json", "--under", folder / "web").out) == []
