import errno
import os
import shutil
import subprocess
import sys
from itertools import product
from unittest import mock

import pytest

from cisbop.indexing.drives import Availability
from tests.photos import photo, write_photos

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX names and links")


def test_moved_pictures_keep_their_ids_and_are_not_decoded(index, library, photos, decoded):
    index(photos)
    ids = [entry.id for entry in library.entries()]
    (photos / "2019").mkdir()
    for path in photos.glob("*.jpg"):
        shutil.copyfile(path, photos / "2019" / f"IMG_{path.name}")
        path.unlink()
    assert (index(), len(decoded)) == ({"moved": 4}, 4)
    assert [entry.id for entry in library.entries()] == ids


def test_a_picture_that_comes_back_keeps_its_row_and_regains_its_preview(
    index, library, photos, tmp_path, decoded
):
    index(photos)
    row = library.entry(photos / "000.jpg").row
    (photos / "000.jpg").rename(tmp_path / "bin.jpg")
    assert index() == {"removed": 1, "unchanged": 3}
    (tmp_path / "bin.jpg").rename(photos / "back.jpg")
    assert (index(), len(decoded)) == ({"added": 1, "unchanged": 3}, 5)
    (photos / "back.jpg").unlink()
    assert library.entry(photos / "back.jpg").row == row
    assert library.preview(photos / "back.jpg")


def test_a_renamed_source_moves_and_may_move_back(index, library, photos, tmp_path, held, decoded):
    index(photos)
    photos.rename(tmp_path / "F")
    assert index(tmp_path / "F") == {"moved": 4}
    assert index() == {"unchanged": 4}
    assert [source.location for source in library.status().sources] == [str(tmp_path / "F")]
    (tmp_path / "F").rename(photos)
    assert index() == {"moved": 4}
    assert (held(), len(decoded)) == ([f"photos/00{n}.jpg" for n in range(4)], 4)


def test_a_source_moved_into_another_does_not_double(index, photos, tmp_path):
    write_photos(tmp_path / "archive", 2, first=10)
    index(photos, tmp_path / "archive")
    photos.rename(tmp_path / "archive" / "photos")
    assert index() == {"moved": 4, "unchanged": 2}


def test_a_picture_moves_between_sources_when_only_one_is_refreshed(index, photos, tmp_path):
    write_photos(tmp_path / "archive", 2, first=10)
    index(photos, tmp_path / "archive")
    (photos / "000.jpg").rename(tmp_path / "archive" / "best.jpg")
    assert index(tmp_path / "archive") == {"moved": 1, "unchanged": 2}
    assert index() == {"unchanged": 6}


def test_copies_from_an_unplugged_drive_take_nothing_from_it(index, photos, tmp_path, held):
    index(photos)
    write_photos(tmp_path / "laptop", 1)
    photos.rename(tmp_path / "unplugged")
    assert index(tmp_path / "laptop") == {"added": 1}
    assert len(held()) == 5


def test_a_backup_beside_its_original_is_no_move(index, photos, tmp_path):
    index(photos)
    assert index(shutil.copytree(photos, tmp_path / "backup")) == {"added": 4}


def test_overlapping_sources_give_one_entry_a_file(index, library, photos, held):
    write_photos(photos / "best", 2, first=10)
    assert index(photos, photos / "best", photos / "000.jpg") == {"added": 6}
    (photos / "best" / "010.jpg").unlink()
    assert index(photos / "best") == {"removed": 1, "unchanged": 1}
    assert library.forget(photos) == 3
    assert held() == ["photos/000.jpg", "photos/best/011.jpg"]


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_an_unmounted_drive_keeps_its_entries(index, library, photos, tmp_path, leaves_mount_point):
    index(photos)
    photos.rename(tmp_path / "unplugged")
    if leaves_mount_point:
        photos.mkdir()
        (photos / ".DS_Store").write_bytes(b"left by a file manager")
    assert (index(), len(library)) == ({"offline": [str(photos)]}, 4)
    assert list(library.status().sources[0].offline) == [str(photos)]
    shutil.copytree(tmp_path / "unplugged", photos, dirs_exist_ok=True)
    assert (index(), library.status().sources[0].offline) == ({"unchanged": 4}, {})


def test_an_unreadable_subfolder_keeps_its_entries(index, library, photos, monkeypatch):
    write_photos(photos / "private", 2, first=10)
    index(photos)
    scandir = os.scandir

    def refusing(path):  # Permissions would not stop root.
        if path == str(photos / "private"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert (index(), len(library)) == ({"unchanged": 4, "offline": [str(photos / "private")]}, 6)


@posix_only
def test_links_give_no_second_picture_and_a_linked_drive_may_go_offline(index, photos, tmp_path):
    write_photos(tmp_path / "drive", 2, first=10)
    links = {"loop": photos, "again.jpg": photos / "000.jpg", "drive": tmp_path / "drive"}
    for name, target in (links | {"dead": tmp_path / "never"}).items():
        (photos / name).symlink_to(target)
    assert index(photos) == {"added": 6}
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert index() == {"unchanged": 4, "offline": [str(tmp_path / "drive")]}
    (tmp_path / "drive").mkdir()
    assert index() == {"unchanged": 4, "offline": [str(tmp_path / "drive")]}


def test_a_mistyped_source_is_reported_and_not_kept(index, library, tmp_path):
    assert index(tmp_path / "typo") == {"offline": [str(tmp_path / "typo")]}
    assert library.status().sources == []


def test_a_renamed_source_keeps_its_exclusions_and_drops_what_was_edited(
    index, photos, tmp_path, held
):
    write_photos(photos / "private", 2, first=10)
    index(photos, exclude="private")
    photo(50).save(photos.rename(tmp_path / "F") / "000.jpg")
    assert index(tmp_path / "F") == {"moved": 3, "added": 1, "removed": 1}
    assert (index(), held()) == ({"unchanged": 4}, [f"F/00{n}.jpg" for n in range(4)])


def test_what_a_partial_backup_lacks_stays_with_the_unplugged_drive(index, photos, tmp_path, held):
    index(photos)
    write_photos(tmp_path / "backup", 3)
    photos.rename(tmp_path / "unplugged")
    index(tmp_path / "backup")
    assert (index()["offline"], held()[3:]) == ([str(photos)], ["photos/003.jpg"])


def test_former_names_are_shown_and_forgotten_with_their_source(index, library, photos, tmp_path):
    index(photos)
    index(photos.rename(tmp_path / "F"))
    index((tmp_path / "F").rename(tmp_path / "G"))
    assert library.status().sources[0].formerly == [str(tmp_path / "F"), str(photos)]
    library.forget(tmp_path / "G")
    write_photos(photos, 2, first=20)
    assert index() == {}


def test_an_inbox_that_is_filed_away_neither_doubles_nor_goes_offline(index, photos, tmp_path):
    write_photos(tmp_path / "archive", 2, first=10)
    index(photos, tmp_path / "archive")
    for path in list(photos.iterdir()):
        path.rename(tmp_path / "archive" / f"2020-{path.name}")
    assert index() == {"moved": 4, "unchanged": 2}
    write_photos(photos, 1, first=20)
    assert index() == {"added": 1, "unchanged": 6}


def test_a_drive_that_is_unplugged_in_the_middle_of_a_run_is_offline(index, photos, tmp_path, held):
    index(photos)
    for path in list(photos.iterdir()):
        path.rename(path.with_name(f"new-{path.name}"))

    def unplug(done, total):
        if not done:
            photos.rename(tmp_path / "unplugged")

    assert (index(on_progress=unplug), len(held())) == ({"offline": [str(photos)]}, 4)
    (tmp_path / "unplugged").rename(photos)
    assert index() == {"moved": 4}


@pytest.mark.skipif(sys.platform != "linux", reason="mounts a file system")
def test_a_drive_inside_a_source_keeps_its_entries_until_it_is_forgotten(index, library, photos):
    (nas := photos / "nas").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", nas], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    try:
        write_photos(nas, 2, first=10)
        assert index(photos) == {"added": 6}
    finally:
        subprocess.run(["umount", nas], check=True)
    write_photos(photos, 1, first=10)
    assert index() == {"added": 1, "unchanged": 4, "offline": [str(nas)]}
    assert (index()["offline"], len(library)) == ([str(nas)], 7)
    assert (library.forget(nas), index()) == (2, {"unchanged": 5})


@posix_only
def test_a_source_that_became_a_link_stays_one_source(index, library, photos, tmp_path):
    index(photos)
    photos.symlink_to(photos.rename(tmp_path / "disk"))
    assert (index(photos), len(library.status().sources)) == ({"moved": 4}, 1)
    assert library.forget(photos) == 4


def test_identical_files_are_each_looked_for_once_and_keep_their_own_ids(
    index, library, tmp_path, monkeypatch
):
    first, second = tmp_path / "first", tmp_path / "second"
    for number in range(30):
        (first / str(number)).mkdir(parents=True)
        photo(0, (24, 16)).save(first / str(number) / "logo.png")
    index(first)
    ids = [entry.id for entry in library.entries()]
    shutil.copytree(first, second)
    is_gone = mock.create_autospec(Availability.is_gone, side_effect=Availability.is_gone)
    monkeypatch.setattr(Availability, "is_gone", is_gone)
    assert (index(second), is_gone.call_count) == ({"added": 30}, 30)
    library.forget(second)
    first.rename(tmp_path / "third")
    assert index(tmp_path / "third") == {"moved": 30}
    assert [entry.id for entry in library.entries()] == ids


def test_copies_in_two_sources_do_not_add_up_to_a_move(index, tmp_path):
    paths = write_photos(tmp_path / "drive", 6)
    index(tmp_path / "drive")
    for number, name in enumerate("ab"):
        write_photos(tmp_path / name, 1, 10 + number)
        index(tmp_path / name)
    for name, path in product("ab", paths[:3]):
        shutil.copy(path, tmp_path / name / f"copy of {path.name}")
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    counts = index()
    assert (counts["added"], counts.get("moved")) == (6, None)
