"""Whatever stops a run, the library opens, and the next run ends as an undisturbed one would."""

import os
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from PIL import Image

import cisbop
from cisbop.errors import LibraryError
from tests.photos import photo, write_photos

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Counts the calls made from the store, into SQLite and the file system too, and dies at one.
KILLED = """
import os, signal, sys
import cisbop
from cisbop.indexing import dispatch
from cisbop.workers import batches

dispatch._COMMIT_SECONDS, batches._BATCH_FILES = 0, 4
calls, fatal = 0, int(sys.argv[3])

def count(frame, event, _):
    global calls
    if event == "c_call" and frame.f_globals["__name__"].startswith("cisbop.store"):
        calls += 1
        if calls == fatal:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

sys.setprofile(count)
cisbop.Library(sys.argv[1]).index(sys.argv[2], workers=0)
print(calls)
"""

# Says when it has committed something, and then waits to be stopped.
PAUSED = """
import signal, sys, time
import cisbop
from cisbop.indexing import dispatch

def pause(done, total):
    if done:
        print(done, flush=True)
        time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
dispatch._COMMIT_SECONDS = 0
try:
    cisbop.Library(sys.argv[1]).index(sys.argv[2], workers=2, on_progress=pause)
except KeyboardInterrupt:
    pass
"""


def results(folder):
    with cisbop.Library(folder) as library:
        return [hit._replace(id=0) for hit in library.search(photo(99), 999)]


def resumed(folder, source):
    with cisbop.Library(folder) as library:
        library.index(source, workers=0)
        assert library.check() == []
    return results(folder)


def test_a_run_killed_at_20_seeded_moments_resumes_to_the_same_results(tmp_path):
    old = write_photos(tmp_path / "old name", 12, size=(48, 32))
    resumed(tmp_path / "before", tmp_path / "old name")
    source = (tmp_path / "old name").rename(tmp_path / "photos")
    write_photos(source, 16, first=20, size=(48, 32))

    def run_until(call):
        folder = shutil.copytree(tmp_path / "before", tmp_path / f"killed at {call}")
        command = [sys.executable, "-c", KILLED, folder, source, str(call)]
        return folder, subprocess.run(command, capture_output=True)

    folder, undisturbed = run_until(0)
    expected, found = results(folder), set()
    assert len(expected) == 28
    for call in np.random.default_rng(0).choice(int(undisturbed.stdout), 20, replace=False):
        folder, killed = run_until(call + 1)
        assert killed.returncode != 0
        found.add(len(results(folder)))
        assert resumed(folder, source) == expected
    assert min(found) >= len(old)
    assert len(found) > 4


@posix_only
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_keeps_its_commits_and_leaves_no_workers(tmp_path, how):
    write_photos(tmp_path / "photos", 40, size=(48, 32))
    command = [sys.executable, "-c", PAUSED, tmp_path / "library", tmp_path / "photos"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        done = int(process.stdout.readline())
        workers = psutil.Process(process.pid).children()
        with cisbop.Library(tmp_path / "library") as library:
            assert library.status().indexing
            assert len(library.search(photo(99), 99)) == done
            process.send_signal(getattr(signal, how))
            process.wait()
            assert not library.status().indexing
            report = library.index(workers=0)
    assert (report.unchanged, report.added) == (done, 40 - done)
    _, alive = psutil.wait_procs(workers, timeout=2)
    for _ in range(30):
        _, alive = psutil.wait_procs([w for w in alive if w.status() != "zombie"], timeout=1)
    assert (len(workers) >= 2, alive) == (True, [])


@posix_only
@pytest.mark.parametrize("room", [0, 40_000, 120_000, 200_000])
def test_a_full_disk_gives_one_line_and_loses_nothing(tmp_path, room):
    import resource

    write_photos(tmp_path / "photos", 5, size=(48, 32))
    resumed(tmp_path / "library", tmp_path / "photos")
    write_photos(tmp_path / "photos", 400, first=5, size=(48, 32))
    full = subprocess.run(
        [sys.executable, "-B", "-m", "cisbop", "index", "--workers", "0"],
        env=os.environ | {"CISBOP_LIBRARY": str(tmp_path / "library")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)
    assert "space" in full.stderr
    assert 5 <= len(results(tmp_path / "library")) < 405
    assert len(resumed(tmp_path / "library", tmp_path / "photos")) == 405


@pytest.mark.parametrize("fatal", [True, False])
def test_a_file_that_kills_its_worker_or_a_cue_is_skipped_alone(library, tmp_path, own_cues, fatal):
    def touchy(batch):
        if any(picture.min() == 255 for picture in batch):
            os._exit(1) if fatal else 1 / 0
        return [[1]] * len(batch)

    cisbop.register(cisbop.Cue("touchy", 1, touchy))
    write_photos(tmp_path / "photos", 30, size=(48, 32))
    Image.new("RGB", (64, 64), "white").save(tmp_path / "photos" / "007.png")
    report = library.index(tmp_path / "photos", workers=2)
    (skipped,) = report.skipped
    assert (report.added, skipped.location) == (30, str(tmp_path / "photos" / "007.png"))
    assert ("crashed" if fatal else "division by zero") in skipped.reason


def test_a_second_writer_gets_a_clear_message(library, tmp_path, monkeypatch):
    monkeypatch.setattr("cisbop.store.catalogue._LOCK_SECONDS", 0.1)
    write_photos(tmp_path / "photos", 2)
    with library.store.writing(), pytest.raises(LibraryError, match="another process is writing"):
        cisbop.Library(library.folder).index(tmp_path / "photos")


def test_searches_stay_right_while_rows_are_added_and_renumbered(library, tmp_path):
    write_photos(tmp_path / "first", 20, first=50, size=(48, 32))
    paths = write_photos(tmp_path / "kept", 10, size=(48, 32))
    library.index(tmp_path / "first", tmp_path / "kept", workers=0)
    answers, stop = [], threading.Event()

    def search():
        while not stop.is_set():
            answers.append(library.search(paths[3].read_bytes(), 1)[0].location)

    reader = threading.Thread(target=search)
    reader.start()
    with cisbop.Library(library.folder) as other:
        for _ in range(3):
            other.forget(tmp_path / "first")
            other.index(tmp_path / "first", workers=0)
    assert reader.is_alive()
    stop.set()
    reader.join()
    assert set(answers) == {str(paths[3])}


def test_a_cue_that_cannot_reach_the_workers_gets_the_remedy(library, tmp_path, own_cues):
    lock = threading.Lock()
    cisbop.register(cisbop.Cue("held", 1, lambda batch: [[lock.locked()]] * len(batch)))
    write_photos(tmp_path / "photos", 2)
    with pytest.raises(cisbop.CisbopError, match="workers=0"):
        library.index(tmp_path / "photos", workers=1)
    assert library.index(workers=0).added == 2
