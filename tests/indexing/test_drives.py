"""Other drives at one path, and ordinary changes that must not be taken for one."""

import os
import shutil
import subprocess
import sys

import pytest

from cisbop.indexing.drives import Evidence, Verdict, verdict
from cisbop.sources import file_systems
from cisbop.store import source_records
from tests.photos import photo, write_photos


@pytest.fixture(params=["folders have identities", "as on a FAT card"])
def _any_file_system(request, monkeypatch):
    if request.param == "as on a FAT card":
        monkeypatch.setattr(file_systems, "_created", lambda path, status: 315532800)


on_any_file_system = pytest.mark.usefixtures("_any_file_system")


@pytest.fixture
def _identities(photos):
    if not file_systems.folder_identity(str(photos)):
        pytest.skip("needs a file system that keeps the time at which a folder was made")


def swap(here, other):
    here.rename(between := here.with_name("between"))
    other.rename(here)
    between.rename(other)


def card(folder, count, first):
    """With the names that any camera gives, whatever the pictures."""
    for number, path in enumerate(write_photos(folder / "DCIM", count, first=first)):
        path.rename(path.with_name(f"IMG_{number}.JPG"))
    return folder


@on_any_file_system
def test_a_second_card_takes_nothing_from_the_first(index, library, photos, tmp_path):
    index(photos)
    first = list(library.entries())
    shutil.rmtree(photos)  # On some file systems the new folder gets the same inode.
    write_photos(photos, 2, first=10)
    assert index() == {"added": 2, "offline": [str(photos)]}
    assert index() == {"unchanged": 2, "offline": [str(photos)]}
    assert list(library.entries())[:4] == first
    assert library.forget(photos / "~offline-1") == 4
    assert library.status().sources[0].offline == {}
    assert index() == {"unchanged": 2}


@on_any_file_system
def test_cards_with_the_same_file_names_take_turns(index, library, tmp_path, held, decoded):
    slot, other = card(tmp_path / "slot", 3, first=0), card(tmp_path / "other", 2, first=10)
    index(slot)
    first = list(library.entries())
    swap(slot, other)
    assert index() == {"added": 2, "offline": [str(slot)]}
    assert held() == [
        "slot/DCIM/IMG_0.JPG",
        "slot/DCIM/IMG_1.JPG",
        "slot/DCIM/IMG_2.JPG",
        "slot/~offline-1/DCIM/IMG_0.JPG",
        "slot/~offline-1/DCIM/IMG_1.JPG",
    ]
    swap(slot, other)
    (slot / "DCIM" / "IMG_1.JPG").unlink()
    assert index() == {"unchanged": 2, "removed": 1, "offline": [str(slot)]}
    assert ([library.entry(first[n].id) for n in (0, 2)], len(decoded)) == (first[::2], 5)


@on_any_file_system
def test_a_picture_that_two_drives_share_does_not_make_them_one(index, library, photos, tmp_path):
    index(photos)
    write_photos(other := tmp_path / "other", 3, first=10)
    shutil.copy2(photos / "000.jpg", other)
    swap(photos, other)
    assert (index()["offline"], len(library)) == ([str(photos)], 7)


@on_any_file_system
def test_a_stray_file_in_a_bare_mount_point_removes_nothing(index, photos, tmp_path):
    index(photos)
    (bare := tmp_path / "bare").mkdir()
    (bare / "backup.log").write_text("the drive is not there")
    swap(photos, bare)
    assert index() == index() == {"offline": [str(photos)]}
    swap(photos, bare)
    assert index() == {"unchanged": 4}


@on_any_file_system
def test_a_run_that_is_stopped_on_a_second_card_loses_nothing(index, library, tmp_path):
    slot, other = card(tmp_path / "slot", 3, first=0), card(tmp_path / "other", 3, first=10)
    index(slot)
    first = list(library.entries())
    swap(slot, other)
    with pytest.raises(ZeroDivisionError):
        index(on_progress=lambda done, total: 1 / 0)
    swap(slot, other)
    assert (index(), list(library.entries())) == ({"unchanged": 3}, first)


@on_any_file_system
@pytest.mark.parametrize("paths", [("", "DCIM"), ("DCIM", "")])
def test_a_second_card_may_be_indexed_by_another_of_its_folders(index, library, tmp_path, paths):
    slot, other = card(tmp_path / "slot", 3, first=0), card(tmp_path / "other", 3, first=10)
    index(slot / paths[0])
    swap(slot, other)
    assert (index(slot / paths[1])["added"], len(library)) == (3, 6)


def test_a_later_picture_on_the_second_card_may_be_indexed_alone(index, library, tmp_path):
    slot, other = card(tmp_path / "slot", 3, first=0), card(tmp_path / "other", 1, first=10)
    index(slot)
    swap(slot, other)
    index()
    photo(50).save(slot / "DCIM" / "IMG_1.JPG")
    assert (index(slot / "DCIM" / "IMG_1.JPG")["added"], len(library)) == (1, 5)


@on_any_file_system
def test_a_copy_from_a_card_that_was_swapped_is_no_move(index, library, photos, tmp_path):
    index(photos)
    write_photos(tmp_path / "laptop", 1)
    write_photos(tmp_path / "other", 2, first=10)
    swap(photos, tmp_path / "other")
    assert index(tmp_path / "laptop") == {"added": 1}


@on_any_file_system
def test_most_pictures_and_whole_folders_may_be_deleted(index, photos):
    write_photos(photos / "trip", 5, first=10)
    index(photos)
    shutil.rmtree(photos / "trip")
    for name in ("000.jpg", "001.jpg", "002.jpg"):
        (photos / name).unlink()
    assert index() == {"removed": 8, "unchanged": 1}


@on_any_file_system
def test_all_files_may_get_new_dates_or_names_at_once(index, library, photos, decoded):
    index(photos)
    ids = [entry.id for entry in library.entries()]
    for path in photos.iterdir():
        os.utime(path, (1, 1))
    assert index() == {"unchanged": 4}
    (photos / "003.jpg").unlink()
    for path in list(photos.iterdir()):
        path.rename(path.with_name(f"new-{path.name}"))
    assert index() == {"moved": 3, "removed": 1}
    assert ([entry.id for entry in library.entries()], len(decoded)) == (ids[:3], 4)


@on_any_file_system
def test_a_picture_that_is_a_source_by_itself_may_be_replaced(index, photos):
    index(photos / "000.jpg")
    photo(50).save(photos / "000.jpg")
    assert index() == {"updated": 1}


@pytest.mark.usefixtures("_identities")
def test_all_pictures_in_the_very_same_folder_may_be_edited_or_deleted(index, photos):
    (photos / "notes.txt").write_text("none is any good")
    index(photos)
    (photos / "notes.txt").write_text("they are better now")
    for seed, path in enumerate(photos.glob("*.jpg"), 50):
        photo(seed).save(path)
    assert index() == {"updated": 4}
    for path in list(photos.glob("*.jpg")):
        path.unlink()
    assert index() == {"removed": 4}


@pytest.mark.usefixtures("_identities")
def test_most_pictures_may_be_deleted_and_the_rest_renamed(index, photos):
    index(photos)
    (photos / "000.jpg").rename(photos / "best.jpg")
    for path in list(photos.glob("0*")):
        path.unlink()
    assert index() == {"moved": 1, "removed": 3}
    (photos / "best.jpg").unlink()
    write_photos(photos, 1, first=10)
    assert index() == {"added": 1, "removed": 1}


def swap_contents(here, other):
    between = here.with_name("between")
    between.mkdir()
    for start, end in ((here, between), (other, here), (between, other)):
        for path in list(start.iterdir()):
            path.rename(end / path.name)
    between.rmdir()


@pytest.mark.parametrize(
    ("_any_file_system", "pictures"),
    [("folders have identities", 0), ("as on a FAT card", 0), ("as on a FAT card", 2)],
    indirect=["_any_file_system"],
)
@on_any_file_system
def test_a_folder_that_stays_while_all_in_it_is_swapped_loses_nothing(
    index, library, tmp_path, pictures
):
    slot, other = card(tmp_path / "slot", 5, first=0), card(tmp_path / "other", pictures, first=10)
    other.mkdir(exist_ok=True)
    (other / "backup.log").write_text("the drive is not there")
    index(slot)
    first = list(library.entries())
    swap_contents(slot, other)
    for _ in range(2):
        assert (index()["offline"], len(library)) == ([str(slot)], 5 + pictures)
    swap_contents(slot, other)
    assert (index()["unchanged"], len(library)) == (5, 5 + pictures)
    assert [library.entry(each.id) for each in first] == first


@pytest.mark.usefixtures("_identities")
@pytest.mark.parametrize("is_indexed_while_empty", [False, True])
def test_an_import_folder_that_is_emptied_and_refilled_is_the_same_folder(
    index, library, tmp_path, is_indexed_while_empty
):
    index(inbox := card(tmp_path / "inbox", 20, first=0))
    for first, count in ((20, 3), (30, 15), (50, 8)):
        shutil.rmtree(inbox / "DCIM")
        if is_indexed_while_empty:
            assert index() == {"offline": [str(inbox)]}
        assert "offline" not in index(card(inbox, count, first))
        assert len(library) == count


@pytest.mark.usefixtures("_identities")
def test_what_was_set_aside_from_an_import_folder_goes_once_it_is_refilled(index, library, photos):
    index(photos)
    for path in list(photos.iterdir()):
        path.unlink()
    (photos / "notes.txt").write_text("empty for now")
    assert index() == {"offline": [str(photos)]}
    write_photos(photos, 2, first=10)
    assert index() == {"added": 2, "removed": 4}
    assert library.status().sources[0].offline == {}


SAME, ALIKE, OTHER = Verdict


@pytest.mark.parametrize(
    ("case", "evidence", "expected"),
    [
        ("untouched", Evidence("a", "a", unchanged=9, missing=0, shown=9), SAME),
        ("most deleted", Evidence("a", "a", unchanged=1, missing=8, shown=1), SAME),
        ("emptied and refilled", Evidence("a", "a", missing=9, shown=2), SAME),
        ("emptied", Evidence("a", "a", missing=9), OTHER),
        ("renamed, and most edited", Evidence("a", "a", missing=9, moved=1, shown=1), SAME),
        ("another drive", Evidence("a", "b", missing=9, shown=9), OTHER),
        ("a bare mount point", Evidence(None, "b", missing=9), OTHER),
        ("restored from a backup", Evidence("a", "b", unchanged=5, missing=4, shown=5), ALIKE),
        ("a few copied", Evidence("a", "b", unchanged=4, missing=5, shown=4), OTHER),
        ("a second card", Evidence(None, None, missing=9, shown=9), OTHER),
        ("a card, most deleted", Evidence(None, None, unchanged=2, missing=7, shown=4), ALIKE),
        ("cards share a file", Evidence(None, None, unchanged=2, missing=7, shown=5), OTHER),
        ("a card, most renamed", Evidence(None, None, missing=8, moved=5, shown=5), ALIKE),
        ("half copied", Evidence(None, None, missing=8, moved=4, shown=4), OTHER),
        ("a server", Evidence(None, None, unchanged=1, missing=8, shown=9, is_server=True), ALIKE),
        ("a maintenance page", Evidence(None, None, missing=9, shown=1, is_server=True), OTHER),
        ("unlisted", Evidence("a", "a", unchanged=1), SAME),
        ("unlisted, nothing seen", Evidence("a", "a"), OTHER),
        ("unlisted, another drive", Evidence("a", "b", unchanged=1), OTHER),
        ("unlisted, a card", Evidence(None, None, unchanged=1), ALIKE),
    ],
)
def test_the_verdict_on_a_drive(case, evidence, expected):
    assert verdict(evidence) is expected


@pytest.mark.parametrize("has_stray_file", [False, True])
def test_forgetting_a_backup_spares_a_drive_whose_folder_stayed(
    index, library, photos, tmp_path, has_stray_file
):
    index(photos)
    first = [entry.location for entry in library.entries()]
    (backup := tmp_path / "backup").mkdir()
    swap_contents(photos, backup)
    if has_stray_file:
        (photos / "backup.log").write_text("the drive is not there")
    index(backup)
    library.forget(backup)
    assert [entry.location for entry in library.entries()] == first


@on_any_file_system
def test_forgetting_a_backup_spares_a_picture_of_which_it_had_another_version(
    index, library, photos, tmp_path
):
    index(photos)
    first = [(entry.location, entry.hash) for entry in library.entries()]
    backup = shutil.copytree(photos, tmp_path / "backup")
    photo(50).save(backup / "000.jpg")
    photos.rename(tmp_path / "unplugged")
    index(backup)
    library.forget(backup)
    assert [(entry.location, entry.hash) for entry in library.entries()] == first


@pytest.mark.usefixtures("_identities")
def test_a_small_part_of_a_drive_on_another_is_not_that_drive(index, library, photos, tmp_path):
    index(photos)
    (other := tmp_path / "other").mkdir()
    shutil.copy2(photos / "000.jpg", other)
    swap(photos, other)
    assert (index(), len(library)) == ({"unchanged": 1, "offline": [str(photos)]}, 4)


@on_any_file_system
def test_a_folder_may_be_renamed_while_a_new_one_takes_its_name(index, photos, tmp_path):
    index(photos)
    photos.rename(tmp_path / "last year")
    write_photos(photos, 1, first=10)
    assert index(photos, tmp_path / "last year") == {"added": 1, "moved": 4}


@on_any_file_system
@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_linked_drive_may_be_swapped_and_its_link_removed(index, library, photos, tmp_path):
    slot, other = card(tmp_path / "slot", 2, first=10), card(tmp_path / "other", 2, first=20)
    (photos / "card").symlink_to(slot)
    index(photos)
    swap(slot, other)
    assert index() == {"added": 2, "unchanged": 4, "offline": [str(slot)]}
    library.forget(slot / "~offline-1")
    (photos / "card").unlink()
    assert index() == {"removed": 2, "unchanged": 4}


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_linked_picture_is_kept_while_its_drive_is_away(index, photos, tmp_path):
    for path in write_photos(tmp_path / "drive", 2, first=10):
        (photos / path.name).symlink_to(path)
    index(photos)
    (tmp_path / "drive" / "010.jpg").unlink()
    assert index() == {"removed": 1, "unchanged": 5}
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert index() == {"unchanged": 4, "offline": [str(tmp_path / "drive" / "011.jpg")]}


@pytest.mark.skipif(sys.platform != "linux", reason="mounts a file system")
def test_cards_are_told_apart_at_a_mount_point_inside_a_source(index, library, photos):
    (slot := photos / "slot").mkdir()
    for first in (10, 20):
        if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", slot], capture_output=True).returncode:
            pytest.skip("needs the right to mount")
        try:
            assert index(card(slot, 2, first).parent)["added"] >= 2
        finally:
            subprocess.run(["umount", slot], check=True)
    (slot / "backup.log").write_text("the drive is not there")
    assert (index(), len(library)) == ({"unchanged": 4, "offline": [str(slot)]}, 8)


def test_a_mount_point_that_format_1_recorded_still_shelters_its_pictures(index, library, photos):
    write_photos(photos / "nas", 2, first=10)
    index(photos)
    with library.store.writing() as writer:
        update = "UPDATE sources SET identities = '{}', mounts = json_array(?)"
        writer.db.execute(update, (str(photos / "nas"),))
        assert source_records.known_sources(writer.db)[str(photos)].drives
        writer.commit()
    shutil.rmtree(photos / "nas")
    assert index() == index() == {"unchanged": 4, "offline": [str(photos / "nas")]}


def test_a_picture_that_is_only_in_the_cloud_is_counted_and_keeps_its_entry(
    index, run, library, photos
):
    index(photos)
    for path in list(photos.iterdir()):
        path.rename(photos / f".{path.name}.icloud")
    (photos / ".film.mov.icloud").write_text("stands in for a film")
    assert (index(), len(library)) == ({"placeholders": 5}, 4)
    outcome = run("index", "--library", library.folder, "--json")
    assert (outcome.code, outcome.json["placeholders"]) == (0, 5)
    assert "5 cloud placeholders" in outcome.err
