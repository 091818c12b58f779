"""What a run reads again, and what it gives up on."""

import os
import re
import threading

import pytest
from PIL import Image

import cisbop
from cisbop import sources
from cisbop.workers import extraction
from tests.photos import photo, write_photos
from tests.servers import http_server

RATING = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{}"/>
</rdf:RDF></x:xmpmeta>"""


def rewrite_unnoticed(path, data):
    before = path.stat()
    path.write_bytes(data.ljust(before.st_size, b"\0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_reread_notices_an_edit_that_kept_size_and_date(index, photos, tmp_path, decoded):
    index(photos)
    (other,) = write_photos(tmp_path / "other", 1, first=9, size=(48, 32))
    rewrite_unnoticed(photos / "001.jpg", other.read_bytes())
    decoded.clear()
    assert index() == {"unchanged": 4}
    assert (index(reread=True), len(decoded)) == ({"updated": 1, "unchanged": 3}, 1)


def test_a_changed_sidecar_is_a_change_that_needs_no_decoding(index, library, photos, decoded):
    (photos / "001.xmp").write_text(RATING.format(2))
    index(photos)
    assert library.entry(photos / "001.jpg").rating == 2
    (photos / "001.xmp").write_text(RATING.format(5) + "\n")
    decoded.clear()
    assert (index(), decoded) == ({"updated": 1, "unchanged": 3}, [])
    assert [entry.location for entry in library.list("rating>=4")] == [str(photos / "001.jpg")]
    (photos / "001.xmp").unlink()
    assert (index(), library.list("rating>=4")) == ({"updated": 1, "unchanged": 3}, [])


@pytest.mark.parametrize("name", ["001.jpg", "picture"])
def test_a_servers_bad_answer_is_asked_for_again(index, photos, name):
    whole = (photos / "001.jpg").read_bytes()
    (photos / name).write_bytes(whole)
    rewrite_unnoticed(photos / name, b"Busy, try again later")
    with http_server(photos) as server:
        assert "added" not in index(f"{server.url}/{name}")
        rewrite_unnoticed(photos / name, whole)
        assert index() == {"added": 1}


def test_a_download_is_asked_for_again_only_if_it_came_short(index, photos, monkeypatch):
    (photos / "cut.jpg").write_bytes((photos / "001.jpg").read_bytes()[:900])
    with http_server(photos) as server:
        with monkeypatch.context() as patch:
            read = sources.read
            patch.setattr(sources, "read", lambda at, **how: read(at, **how)[:900])
            assert len(index(server.url)["skipped"]) == 5
        server.downloads.clear()
        assert (index()["added"], server.downloads.total()) == (4, 4)


def test_too_little_memory_is_tried_again(index, photos, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(Image.Image, "load", fail)
        assert ["memory" in each["reason"] for each in index(photos)["skipped"]] == [True] * 4
    assert index() == {"added": 4}


def make_png_hang():
    """In a regular expression, which like a decoder holds the interpreter."""
    decode = extraction.decode
    extraction.decode = lambda data: (
        re.match("(a*)*b", "a" * 99) if b"PNG" in data[:4] else decode(data)
    )
    return lambda batch: [[1]] * len(batch)


class Hook:
    """A cue's function that calls `make_png_hang` in the process to which it is sent."""

    def __call__(self, batch):
        return [[1]] * len(batch)

    def __reduce__(self):
        return make_png_hang, ()


def test_a_decoder_that_hangs_its_worker_costs_one_file(library, photos, own_cues, monkeypatch):
    monkeypatch.setattr("cisbop.workers.pool.DEADLINE_SECONDS", 3)
    cisbop.register(cisbop.Cue("hook", 1, Hook()))
    photo(9).save(photos / "001.png")
    report = library.index(photos, workers=1)
    assert (report.added, [vars(each) for each in report.skipped]) == (
        4,
        [{"location": str(photos / "001.png"), "reason": extraction.HUNG}],
    )
    assert library.index(workers=0).skipped == report.skipped


def test_so_does_one_that_hangs_in_the_indexing_process(index, photos, monkeypatch):
    monkeypatch.setattr("cisbop.workers.pool.DEADLINE_SECONDS", 2)
    released, decode = threading.Event(), extraction.decode
    monkeypatch.setattr(
        extraction, "decode", lambda data: (b"PNG" in data[:4] and released.wait()) or decode(data)
    )
    photo(9).save(photos / "001.png")
    report = index(photos)
    released.set()
    assert (report["added"], report["skipped"][0]["reason"]) == (4, extraction.HUNG)
