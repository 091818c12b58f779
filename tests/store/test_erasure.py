import hashlib
import os
import shutil
import subprocess
import sys

import pytest

import cisbop
from cisbop.errors import LibraryError
from tests.photos import photo, write_photos
from tests.store.released import RECORDED, copy_with_pictures, moved
from tests.store.traces import all_bytes

# Forgets a source, and dies just before the first call of the function with the given name.
KILLED = """
import os, sys, cisbop
from cisbop.indexing import maintenance

def die(frame, event, _):
    if event == "call" and frame.f_code.co_name == sys.argv[3] and writing:
        os._exit(9)
    if event == "call" and frame.f_code.co_name == "_rewrite":
        writing.append(True)

writing, library = [], cisbop.Library(sys.argv[1])
sys.setprofile(die)
library.forget(sys.argv[2])
"""


@pytest.fixture
def traces(library, tmp_path):
    """What the library holds of the source `confidential`, beside which it has `photos`."""
    secret = write_photos(tmp_path / "confidential", 12, first=50, size=(48, 32))
    write_photos(tmp_path / "photos", 12, size=(48, 32))
    library.index(tmp_path / "confidential", tmp_path / "photos", workers=0)
    traces = [b"confidential", library.preview(secret[0])]
    for path in secret[:2]:
        traces.append(hashlib.sha256(path.read_bytes()).digest())
        traces.append(library.vectors(path)["fourier"].astype("<f2").tobytes())
    secret[1].unlink()
    library.index(workers=0)
    library.close()
    assert all(trace in all_bytes(library.folder) for trace in traces)
    return traces


def left_of(traces, library):
    stored = all_bytes(library.folder)
    return [trace for trace in traces if trace in stored]


def test_forget_erases_every_trace_and_frees_the_space(library, traces, tmp_path):
    before = len(all_bytes(library.folder))
    assert library.forget(tmp_path / "confidential") == 11
    assert left_of(traces, library) == []
    assert before - len(all_bytes(library.folder)) > 12 * 2000
    assert (len(list((tmp_path / "confidential").iterdir())), library.check()) == (11, [])
    with cisbop.Library(tmp_path / "fresh") as fresh:
        fresh.index(tmp_path / "photos", workers=0)
        expected = [hit._replace(id=0) for hit in fresh.search(photo(9))]
    assert [hit._replace(id=0) for hit in library.search(photo(9))] == expected
    with pytest.raises(LibraryError, match="is not a source"):
        library.forget(tmp_path / "confidential")


@pytest.mark.parametrize("moment", ["sweep", "delete", "_finish_erasure"])
def test_the_next_write_cleans_up_after_a_killed_forget(library, traces, tmp_path, moment):
    command = [sys.executable, "-c", KILLED, library.folder, tmp_path / "confidential", moment]
    assert subprocess.run(command).returncode == 9
    library.put("next", photo(1))
    was_committed = moment != "sweep"
    assert (len(library), left_of(traces, library)) == ((13, []) if was_committed else (24, traces))
    assert len(list((library.folder / "vectors").iterdir())) == len(library.status().cues)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_forget_on_a_full_disk_changes_nothing_and_leaves_nothing(library, traces, tmp_path):
    import resource

    write_photos(tmp_path / "photos", 30, size=(48, 32))
    library.index(workers=0)
    before = sorted((library.folder / "vectors").iterdir())
    full = subprocess.run(
        [sys.executable, "-B", "-m", "cisbop", "forget", tmp_path / "confidential"],
        env=os.environ | {"CISBOP_LIBRARY": str(library.folder)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (34_000, 34_000)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, full.stderr.count("\n"), "space" in full.stderr) == (1, 1, True)
    assert (sorted((library.folder / "vectors").iterdir()), len(library)) == (before, 41)
    assert library.forget(tmp_path / "confidential") == 11


def test_an_unplugged_drives_previews_outlast_check_and_forget(filled, tmp_path):
    drive = write_photos(tmp_path / "drive", 2, first=20)
    filled.index(tmp_path / "drive", workers=0)
    entry, preview = filled.entry(drive[0]), filled.preview(drive[0])
    shutil.rmtree(tmp_path / "drive")
    assert (filled.check(), filled.forget(tmp_path / "photos")) == ([], 6)
    assert filled.preview(entry.id) == preview


def test_so_do_those_that_a_released_version_made(tmp_path):
    with cisbop.Library(copy_with_pictures(tmp_path)) as library:
        assert (library.check(), library.forget(tmp_path / "photos")) == ([], 17)
        kept = {at: digest for at, digest in RECORDED["previews"].items() if "/drive/" in at}
        for location, digest in kept.items():
            assert hashlib.sha256(library.preview(moved(location, tmp_path))).hexdigest() == digest
        assert len(list(library.folder.glob("cache/previews/*/*"))) == len(kept) == 3


def test_the_previews_of_an_excluded_picture_go_with_it(filled, tmp_path):
    previews = [filled.preview(tmp_path / "photos" / name) for name in ("000.jpg", "001.jpg")]
    filled.index(exclude="000.*", workers=0)
    assert left_of(previews, filled) == previews[1:]
