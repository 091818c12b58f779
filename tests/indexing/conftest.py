from dataclasses import asdict

import pytest

from cisbop.workers import extraction
from tests.photos import write_photos


@pytest.fixture
def decoded(monkeypatch):
    """The files' bytes that indexing in this process has decoded."""
    seen, decode = [], extraction.decode
    monkeypatch.setattr(extraction, "decode", lambda data: seen.append(data) or decode(data))
    return seen


@pytest.fixture
def index(library):
    """Index in this process, and return just what the report has to say."""

    def index(*sources, **options):
        report = asdict(library.index(*sources, workers=0, **options))
        return {name: value for name, value in report.items() if value and name != "causes"}

    return index


@pytest.fixture
def held(library, tmp_path):
    """The library's pictures, relative to the test's folder."""
    return lambda: [
        entry.location.removeprefix(str(tmp_path))[1:].replace("\\", "/")
        for entry in library.entries()
    ]


@pytest.fixture
def photos(tmp_path):
    write_photos(tmp_path / "photos", 4)
    return tmp_path / "photos"
