import os
import queue
import shutil
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from cisbop.indexing import watching
from tests.photos import write_photos
from tests.servers import http_server

PATIENCE = 30


@pytest.fixture
def watch(library, monkeypatch):
    """Watch in a thread. What it yields waits for a report that meets a condition."""
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(watching, "_TICK_MILLISECONDS", 20)

    @contextmanager
    def watch(*sources, **options):
        stop, reports = threading.Event(), queue.Queue()

        def until(condition):
            while not condition(report := reports.get(timeout=PATIENCE)):
                assert not report.skipped
            return report

        options |= {"stop": stop, "on_report": reports.put, "workers": 0}
        thread = threading.Thread(target=library.watch, args=sources, kwargs=options)
        thread.start()
        try:
            yield until
        finally:
            stop.set()
            thread.join(PATIENCE)
        assert not thread.is_alive()

    return watch


def test_additions_moves_and_deletions_are_followed(watch, photos, held):
    with watch(photos, exclude="private") as until:
        assert until(lambda report: True).added == 4
        write_photos(photos / "private", 1, first=20)
        write_photos(photos / "new", 1, first=10)
        until(lambda report: report.added)
        (photos / "new").rename(photos / "trip")
        until(lambda report: report.moved)
        (photos / "000.jpg").unlink()
        until(lambda report: report.removed)
    assert held() == ["photos/001.jpg", "photos/002.jpg", "photos/003.jpg", "photos/trip/010.jpg"]


def test_a_file_that_is_being_written_waits_and_holds_up_no_other(
    watch, photos, tmp_path, monkeypatch
):
    whole = write_photos(tmp_path / "elsewhere", 1, first=10)[0].read_bytes()
    written, sleep = [], time.sleep

    def write_meanwhile(seconds):
        """However slow the machine is, the file grows during each wait."""
        if not file.closed:
            written.append(file.write(whole[len(written) : len(written) + 1]))
        sleep(min(seconds, 0.05))

    with watch(photos) as until:
        until(lambda report: report.added)
        monkeypatch.setattr(watching, "QUIET_SECONDS", 600)
        monkeypatch.setattr("cisbop.sources.local.time.sleep", write_meanwhile)
        file = (photos / "000.jpg").open("wb", buffering=0)
        write_photos(photos, 1, first=20)[0].rename(photos / "other.jpg")
        report = until(lambda report: report.added)
        assert (report.removed, report.skipped, report.offline) == (0, [], [])
        with file:
            monkeypatch.setattr("cisbop.sources.local.time.sleep", lambda _: sleep(0.05))
            file.write(whole[len(written) :])
        assert until(lambda report: report.updated).skipped == []


def test_a_drive_that_comes_back_is_followed_again(watch, library, photos, tmp_path):
    with watch(photos) as until:
        until(lambda report: report.added)
        photos.rename(tmp_path / "unplugged")
        until(lambda report: report.offline)
        (tmp_path / "unplugged").rename(photos)
        until(lambda report: not report.offline)
        write_photos(photos, 1, first=10)
        until(lambda report: report.added)
    assert len(library) == 5


def test_known_sources_are_followed_until_they_are_forgotten(watch, index, library, photos, held):
    other = shutil.copytree(photos, photos.with_name("other"))
    index(photos, other)
    with watch() as until:
        assert until(lambda report: True).unchanged == 8
        library.forget(other)
        write_photos(other, 1, first=10)
        write_photos(photos, 1, first=11)
        until(lambda report: report.added)
    assert [location for location in held() if not location.startswith("photos/")] == []


def test_another_process_may_write_meanwhile(watch, library, photos):
    with watch(photos) as until:
        until(lambda report: report.added)
        with library.store.writing():
            write_photos(photos, 1, first=10)
            time.sleep(0.5)
        assert until(lambda report: report.added).added == 1


def test_a_server_is_asked_again_now_and_then(watch, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "REFRESH_SECONDS", 0.1)
    with http_server(photos) as server, watch(server.url) as until:
        until(lambda report: report.added)
        write_photos(tmp_path, 1, first=10)[0].rename(photos / "new.jpg")
        assert until(lambda report: report.added).added == 1


def test_stopping_ends_a_run_that_is_under_way(library, photos):
    stop, reports = threading.Event(), []
    options = {"on_progress": lambda done, total: stop.set(), "on_report": reports.append}
    library.watch(photos, stop=stop, workers=0, **options)
    assert reports == []
    assert library.index(workers=0).offline == []
    assert len(library) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_is_not_utf8_does_not_end_watching(watch, photos):
    with watch(photos) as until:
        until(lambda report: True)
        (path,) = write_photos(photos.with_name("elsewhere"), 1, first=10)
        path.rename(photos / os.fsdecode(b"caf\xe9.jpg"))
        until(lambda report: report.added)
        write_photos(photos / "later", 1, first=11)
        until(lambda report: report.added)


def test_where_no_watch_can_be_set_the_folders_are_listed(watch, photos, monkeypatch, caplog):
    def out_of_watches(*folders, ignore_permission_denied, **options):
        assert not ignore_permission_denied
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watching.watchfiles, "watch", out_of_watches)
    with watch(photos) as until:
        until(lambda report: True)
        write_photos(photos / "new", 1, first=10)
        until(lambda report: report.added)
    assert "watch limit reached" in caplog.messages[0]


def test_a_new_folder_that_cannot_be_watched_is_noticed(watch, photos, monkeypatch, caplog):
    real = watching.watchfiles.watch

    def short_of_watches(*folders, **options):
        if (photos / "new").exists():
            raise OSError("OS file watch limit reached")
        return real(*folders, **options)

    monkeypatch.setattr(watching.watchfiles, "watch", short_of_watches)
    with watch(photos) as until:
        until(lambda report: True)
        write_photos(photos / "new", 1, first=10)
        until(lambda report: report.added)
    assert "watch limit reached" in caplog.text
