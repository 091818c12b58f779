import errno
import os
import shutil
import signal
import sys

import numpy as np
import pytest

from cisbop import Library
from cisbop.errors import SourceError
from tests.photos import write_photos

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
