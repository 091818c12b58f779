"""A picture that has gone to the cloud is downloaded only if nothing in the library will do."""

import io
import shutil

import pytest
from PIL import Image

import cisbop
from cisbop.sources import local
from tests.photos import write_photos


@pytest.fixture
def pictures(library, tmp_path):
    paths = write_photos(tmp_path / "photos", 4)
    library.index(tmp_path / "photos", workers=0)
    return paths


def send_to_cloud(monkeypatch):
    """Make every file a placeholder, and return a list that fills with those downloaded."""
    downloaded, read = [], local.read
    monkeypatch.setattr(local, "is_placeholder", lambda status: True)
    monkeypatch.setattr(
        local, "read", lambda path, *rest: downloaded.append(path) or read(path, *rest)
    )
    return downloaded


def test_a_search_by_a_placeholder_uses_its_stored_vectors(library, pictures, monkeypatch):
    hits = library.search(pictures[0])
    downloaded = send_to_cloud(monkeypatch)
    assert (library.search(pictures[0]), downloaded) == (hits, [])


def test_a_cached_preview_stands_in_for_a_placeholder(library, pictures, monkeypatch):
    downloaded = send_to_cloud(monkeypatch)
    assert max(Image.open(io.BytesIO(library.preview(pictures[0], 32))).size) == 32
    assert len(library.search(cisbop.Region(pictures[0], 0, 0, 0.8, 0.8))) == 3
    assert downloaded == []
    shutil.rmtree(library.folder / "cache")
    library.preview(pictures[1])
    assert downloaded == [str(pictures[1])]
