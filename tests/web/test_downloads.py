"""Who may take what away."""

import io
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from cisbop.web.app import create_app
from tests.photos import write_photos

READER, WRITER = ({"authorization": f"Bearer {token}"} for token in ("reads", "writes"))


@pytest.fixture
def served(library, tmp_path):
    library.index(write_photos(tmp_path / "photos", 3), workers=0)
    app = create_app(library, "reads", write_token="writes")
    with TestClient(app, "http://localhost") as client:
        yield client


def prepare(served, who, pictures, **more):
    return served.post("/api/downloads", json={"pictures": pictures, **more}, headers=who)


def archive(answer):
    found = zipfile.ZipFile(io.BytesIO(answer.content))
    return {name: found.read(name) for name in found.namelist()}


def test_originals_need_the_write_token_at_every_step(served, library):
    entry = library.list()[0]
    one = f"/api/pictures/{entry.id}/original"
    url = prepare(served, WRITER, [entry.id]).json()["url"]
    refused = [prepare(served, READER, [entry.id], size=size) for size in (None, 2049)]
    refused += [served.get(each, headers=READER) for each in (one, url)]
    assert [answer.status_code for answer in refused] == [403] * 4
    original = Path(entry.location).read_bytes()
    assert served.get(one, headers=WRITER).content == original
    assert archive(served.get(url, headers=WRITER)) == {"000.jpg": original}
    assert served.post("/api/models", headers=READER).status_code == 403


def test_a_reader_gets_jpegs_and_hears_what_is_missing(served, library):
    gone, *others = library.list()
    Path(gone.location).unlink()
    plan = prepare(served, READER, [gone.id, 999, *(each.id for each in others)], size=96).json()
    assert plan["pictures"] == 2
    assert [each["location"] for each in plan["left_out"]] == [gone.location, "picture 999"]
    files = archive(served.get(plan["url"], headers=READER))
    assert len(files.pop("NOT INCLUDED.txt").splitlines()) == 2
    assert [Image.open(io.BytesIO(data)).size for data in files.values()] == [(96, 64)] * 2
    assert served.get("/api/downloads/unknown", headers=READER).status_code == 410


def test_the_revision_shows_a_change_that_keeps_the_count(served, library):
    entry = library.list()[0]
    before = served.get("/api/status", headers=READER).json()
    renamed = Path(entry.location).with_name("renamed.jpg")
    Path(entry.location).rename(renamed)
    library.index(renamed.parent, workers=0)
    after = served.get("/api/status", headers=WRITER).json()
    assert before["revision"] != after["revision"]
    assert (before["identity"], before["may_write"]) == (after["identity"], not after["may_write"])
    found = served.post("/api/entries", json={"pictures": [999]}, headers=READER).json()
    assert found == {"pictures": [None]}
