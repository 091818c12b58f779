import threading

from cisbop.web import jobs
from tests.browser import PATIENCE
from tests.photos import write_photos


def test_indexing_starts_again_after_any_exception(library, tmp_path, monkeypatch):
    write_photos(tmp_path / "photos", 1)
    causes, reported = [], threading.Event()

    def fail_once(*sources, **options):
        del library.watch
        raise RuntimeError("unforeseen")

    library.watch = fail_once
    monkeypatch.setattr(jobs, "_RETRY_SECONDS", 0)
    indexer = jobs.indexing_job(
        library, [str(tmp_path / "photos")], lambda report: reported.set(), causes.append
    )
    indexer.start()
    try:
        assert reported.wait(PATIENCE)
    finally:
        indexer.stop()
        indexer.wait(PATIENCE)
    assert (len(library), causes) == (1, ["indexing broke off: see the server's log"])
