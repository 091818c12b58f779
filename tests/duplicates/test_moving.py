import errno
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cisbop import Library, link_to
from cisbop.duplicates.local_files import read_attributes, write_attributes
from cisbop.errors import SourceError
from tests.copying import scaled
from tests.decoding.samples import dng
from tests.photos import photo, write_photos

FILE_EVENTS = {"open", "os.link", "os.remove", "os.rename", "os.mkdir", "os.utime", "os.chmod"}


def contents(folder):
    """Each file's bytes, date and permissions."""
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), *facts(path.stat()))
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".cisbop-moved")
    }


def facts(status):
    return status.st_mtime_ns, status.st_mode


@pytest.fixture
def groups(folder, library):
    """Three photographs, one with a sidecar, and all of them again in copy/2020."""
    for age, path in enumerate(write_photos(folder / "main", 3)):
        os.utime(path, ns=(10**18 + age,) * 2)
    (folder / "main" / "000.xmp").write_text("<edits/>")
    shutil.copytree(folder / "main", folder / "copy" / "2020")
    library.index(folder, workers=0)
    return library.duplicates()


@pytest.fixture(params=["same drive", "other drive"])
def away(request, tmp_path):
    parent = tmp_path if request.param == "same drive" else request.getfixturevalue("other_drive")
    return parent.resolve() / "away"


def test_spare_files_go_with_their_sidecars_and_come_back(folder, library, groups, away, run):
    before = contents(folder)
    moved = run("duplicates", "--library", library.folder, "--move-to", away)
    assert moved.code == 0
    assert "moved 4 files" in moved.err
    assert "kB freed" in moved.err
    assert contents(away) == {name: file for name, file in before.items() if "copy" in name}
    assert contents(folder) == {name: file for name, file in before.items() if "main" in name}
    assert "restored 4 files" in run("restore", away).err
    assert (contents(folder), contents(away)) == (before, {})
    assert run("restore", away) == (0, "", "restored 0 files (0 bytes)\n")


def test_a_move_of_nothing_can_be_restored(library, groups, tmp_path):
    library.move_spares([], tmp_path / "away")
    assert Library.restore(tmp_path / "away").locations == []


def test_the_folder_is_never_indexed(folder, library, groups):
    library.move_spares(groups, folder / "spare")
    library.index(folder, workers=0)
    assert not any(
        "spare" in entry.location.removeprefix(str(folder)) for entry in library.entries()
    )


def test_a_folder_that_holds_pictures_or_the_library_is_refused(folder, library, groups, run):
    for target in (folder, folder / "main", folder.parent, library.folder / "x", "s3://bucket/x"):
        with pytest.raises(SourceError):
            library.move_spares(groups, target)
    assert not list(folder.parent.rglob(".cisbop-moved"))
    assert "no files were moved" in run("restore", folder).err


def edit_in_secret(path):
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


SINCE_THE_SEARCH = {
    "the keeper went": lambda keep, spare, library: keep.unlink(),
    "the keeper was edited": lambda keep, spare, library: edit_in_secret(keep),
    "the spare was edited": lambda keep, spare, library: edit_in_secret(spare),
    "the keeper became a link": lambda keep, spare, library: (
        keep.unlink() or keep.symlink_to(spare)
    ),
    "the spare got a sidecar": lambda keep, spare, library: spare.with_suffix(".xmp").touch(),
    "the spare was chosen": lambda keep, spare, library: library.choose_keeper(spare),
    "they are no copies": lambda keep, spare, library: library.mark_not_copies([keep, spare]),
}


@pytest.mark.parametrize("change", SINCE_THE_SEARCH)
def test_both_files_are_checked_again(folder, library, groups, tmp_path, change):
    keep, spare = folder / "main" / "002.jpg", folder / "copy" / "2020" / "002.jpg"
    SINCE_THE_SEARCH[change](keep, spare, library)
    report = library.move_spares(groups, tmp_path / "away")
    assert (list(report.left), len(report.locations)) == ([str(spare)], 3)
    assert spare.exists()


def test_nothing_is_overwritten_either_way(folder, library, groups, away, run):
    squatter, spare = away / "copy" / "2020" / "001.jpg", folder / "copy" / "2020" / "001.jpg"
    picture = spare.read_bytes()
    squatter.parent.mkdir(parents=True)
    squatter.write_text("mine")
    library.move_spares(groups, away)
    spare.write_text("new")
    outcome = run("restore", away)
    assert (outcome.code, "restored 3 files" in outcome.err) == (1, True)
    assert (squatter.read_text(), spare.read_text()) == ("mine", "new")
    spare.unlink()
    assert run("restore", away).code == 0
    assert (squatter.read_text(), spare.read_bytes()) == ("mine", picture)


def test_a_sidecar_is_not_restored_beside_another_picture(folder, library, groups, tmp_path):
    library.move_spares(groups, tmp_path / "away")
    spare = folder / "copy" / "2020" / "000.jpg"
    spare.write_text("another picture")
    assert len(library.restore(tmp_path / "away").left) == 2
    assert not spare.with_suffix(".xmp").exists()
    spare.unlink()
    assert len(library.restore(tmp_path / "away").locations) == 2


def test_a_link_to_a_moved_file_is_not_taken_for_its_return(folder, library, groups, tmp_path):
    library.move_spares(groups, tmp_path / "away")
    spare = folder / "copy" / "2020" / "001.jpg"
    spare.symlink_to(tmp_path / "away" / "copy" / "2020" / "001.jpg")
    assert list(library.restore(tmp_path / "away").left) == [str(spare)]
    assert spare.read_bytes()


def test_a_sidecar_stays_while_a_picture_of_its_name_does(folder, library, groups, tmp_path):
    write_photos(folder / "copy" / "2020", 1, 77)[0].rename(folder / "copy" / "2020" / "000.png")
    library.move_spares(groups, tmp_path / "away")
    assert sorted(contents(folder / "copy" / "2020")) == ["000.png", "000.xmp"]


def test_one_move_can_be_undone_alone(folder, library, groups, tmp_path):
    first, second = (library.move_spares([group], tmp_path / "away") for group in groups[1:])
    assert library.restore(tmp_path / "away", first.batch).locations == first.locations
    assert Library.moved_files(tmp_path / "away").locations == second.locations


def test_an_undo_never_takes_back_a_later_move(folder, library, groups, tmp_path):
    first = library.move_spares(groups[1:2], tmp_path / "away")
    library.restore(tmp_path / "away", first.batch)
    second = library.move_spares(groups[2:], tmp_path / "away")
    assert library.restore(tmp_path / "away", first.batch).locations == []
    assert Library.moved_files(tmp_path / "away").locations == second.locations != []


def test_suggested_files_go_only_when_asked_for(folder, library, away, run):
    (original,) = write_photos(folder, 1, size=(288, 192))
    scaled(Image.open(original), 0.5).save(folder / "small.jpg")
    shutil.copy(folder / "small.jpg", folder / "small copy.jpg")
    library.index(folder, workers=0)
    before, command = contents(folder), ["duplicates", "--library", library.folder]
    assert "add --suggested" in run(*command, "--move-to", away).err
    assert list(contents(away)) == ["small copy.jpg"]
    run("restore", away)
    assert run(*command, "--move-to", away, "--suggested").code == 0
    assert list(contents(folder)) == [original.name]
    run("restore", away)
    assert contents(folder) == before


def test_every_kind_of_sidecar_goes_along_and_an_unsure_one_stays(folder, library, tmp_path):
    write_photos(folder / "main", 1)[0].rename(folder / "main" / "IMG_1.JPG")
    along = ["IMG_1_HEVC.MOV", "IMG_1_01.JPG.xmp", "IMG_O1.AAE", "._IMG_1.JPG"]
    for name in (*along, "IMG_1st.txt", "IMG_12.MOV"):
        (folder / "main" / name).write_text(name)
    shutil.copytree(folder / "main", folder / "copy")
    library.index(folder, workers=0)
    library.move_spares(library.duplicates(), tmp_path / "away")
    assert sorted(contents(folder / "copy")) == ["IMG_12.MOV", "IMG_1st.txt"]


def test_a_raw_file_and_its_jpeg_are_never_parted(folder, library, tmp_path):
    for side, older in (("a", "x.jpg"), ("b", "x.dng")):
        (folder / side).mkdir()
        photo(0).save(folder / side / "x.jpg")
        (folder / side / "x.dng").write_bytes(dng(photo(0), photo(0)))
        os.utime(folder / side / older, (1e9, 1e9))
    library.index(folder, workers=0)
    assert library.move_spares(library.duplicates(), tmp_path / "away").locations
    assert ["x.dng", "x.jpg"] in [sorted(contents(folder / side)) for side in "ab"]


def test_an_albums_links_lead_to_the_kept_file_and_then_back(folder, library, tmp_path):
    (original,) = write_photos(folder, 1, size=(288, 192))
    scaled(Image.open(original), 0.5).save(folder / "small.png")
    shutil.copy(folder / "small.png", folder / "small copy.png")
    library.index(folder, workers=0)
    link_to(tmp_path / "album", [str(folder / "small copy.png"), str(original)])

    def links():
        return {link.name: link.resolve(strict=True) for link in (tmp_path / "album").glob("0*")}

    before = links()
    library.move_spares(library.duplicates(), tmp_path / "away", suggested=True)
    assert links() == {"001-000.jpg": original, "002-000.jpg": original}
    library.restore(tmp_path / "away")
    assert links() == before
    link_to(tmp_path / "album", [])
    assert links() == {}


def test_tags_go_to_another_drive_or_else_the_file_stays(
    folder, library, groups, other_drive, monkeypatch
):
    tags, spare = {"user.xdg.tags": b"holiday"}, Path(groups[2].spare[0])
    if not all(write_attributes(Path(each), tags) for each in groups[2].locations):
        pytest.skip("this file system has no tags")

    def as_on_fat(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    with monkeypatch.context() as patch:
        patch.setattr("cisbop.duplicates.local_files._write", as_on_fat)
        assert (
            "cannot hold its tags" in library.move_spares(groups[2:], other_drive).left[str(spare)]
        )
    assert (spare.exists(), contents(other_drive)) == (True, {})
    if library.move_spares(groups[2:], other_drive).locations:  # Older kernels have none there.
        assert read_attributes(other_drive / spare.relative_to(folder)) == tags


def test_read_only_files_move_by_the_rules_of_windows(folder, library, groups, away, monkeypatch):
    for path in folder.rglob("*.*"):
        path.chmod(0o444)
    before, unlink = contents(folder), os.unlink

    def unless_read_only(path):
        if not Path(path).stat().st_mode & 0o200:
            raise PermissionError(errno.EACCES, "Access is denied")
        unlink(path)

    with monkeypatch.context() as patch:
        patch.setattr("cisbop.duplicates.transfer._IS_WINDOWS", True)
        patch.setattr(os, "unlink", unless_read_only)
        assert not library.move_spares(groups, away).left
        assert (len(contents(away)), contents(away) | contents(folder)) == (4, before)
        assert not library.restore(away).left
    assert (contents(folder), contents(away)) == (before, {})


def test_a_full_disk_stops_the_move_and_loses_nothing(
    folder, library, groups, other_drive, monkeypatch
):
    before, room = contents(folder), [2]

    def copy_while_there_is_room(reading, writing):
        writing.write(reading.read(None if room[0] else 100))
        if not room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        room[0] -= 1

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", copy_while_there_is_room)
        with pytest.raises(SourceError, match="ran out of space after 2 files"):
            library.move_spares(groups, other_drive)
    assert contents(folder) | contents(other_drive) == before
    with (other_drive / ".cisbop-moved").open("a") as journal:
        journal.write('\n{"origin": "/cut sh')
    library.move_spares(groups[1:], other_drive)
    assert not library.restore(other_drive).left
    assert contents(folder) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_kill_at_any_moment_restore_gives_back_every_byte(folder, library, groups, away):
    before, kills = contents(folder), 0
    for moments in np.random.default_rng(0).integers(0, (75, 45), (25, 2)).tolist():
        kills += was_killed(moments[0], away, lambda: library.move_spares(groups, away))
        assert before.items() <= (contents(folder) | contents(away)).items()
        if away.exists():
            kills += was_killed(moments[1], away, lambda: library.restore(away))
            assert not library.restore(away).left
            assert not contents(away)
        assert contents(folder) == before
    assert kills > 25


def was_killed(moment, away, action):
    """Run `action` in a child that is killed just before its n-th use of these folders."""

    def count(event, arguments):
        nonlocal moment
        moment -= event in FILE_EVENTS and any(
            each in str(arguments) for each in (str(away), "photos")
        )
        if moment < 0 and event in FILE_EVENTS:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(count)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)
