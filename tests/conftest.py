import gc
import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import cisbop
from cisbop.cli import main
from tests.photos import write_photos
from tests.tiny_models import _tiny_cache, tiny_models  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The longest first, so that the workers finish together. `make quick` leaves them out.
# fmt: off
SLOW = [
    "test_docs", "web/observers/test_page", "web/page", "indexing/test_cluster",
    "indexing/test_interruption", "duplicates/test_advice", "test_backends", "test_default_cues",
    "web", "models",
    "postgres", "store/test_damage", "duplicates/test_duplicates", "cli/test_commands",
    "indexing/test_model", "indexing/test_retries", "indexing/test_watching", "test_examples",
    "evaluation/test_reference", "duplicates/test_moving", "duplicates/test_encoders",
    "indexing/test_pipeline", "indexing/test_servers", "indexing/test_backfill", "store/test_items",
    "cues/test_subject", "decoding/test_limits", "search/test_kernels", "stimuli/test_matrix",
    "test_client", "study/test_simulation", "sources/test_sources", "charts/test_layout",
    "evaluation/test_learning", "library/test_trace",
]
# fmt: on


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def place(item):
        path = item.nodeid.removeprefix("tests/")
        return next((n for n, start in enumerate(SLOW) if path.startswith(start)), len(SLOW))

    items.sort(key=place)
    for item in items:
        if place(item) < len(SLOW):
            item.add_marker("slow")
    gc.freeze()  # Each collection would go through all that the test modules have imported.


@pytest.fixture(scope="session")
def data():
    """The folder of photographs and human judgments, which is not free to ship."""
    if not DATA.is_dir():
        pytest.skip("needs the photographs and judgments in ../shared/data")
    return DATA


@pytest.fixture(autouse=True)
def _never_the_users_library(tmp_path, monkeypatch):
    monkeypatch.setenv("CISBOP_LIBRARY", str(tmp_path / "default.cisbop"))
    monkeypatch.setattr("cisbop.export.links._list_of_albums", lambda: tmp_path / "albums.json")


@pytest.fixture(autouse=True)
def _kernels_off_until_needed(monkeypatch):
    """Each test starts as a new process does, whatever the tests before it have searched."""
    monkeypatch.setattr("cisbop.search.ranking._rows_searched", 0)


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    """A library of 60 photographs and their paths, for tests that only read it."""
    folder = tmp_path_factory.mktemp("indexed")
    paths = write_photos(folder / "photos", 60)
    with cisbop.Library(folder / "photos.cisbop") as library:
        library.index(folder / "photos")
        yield library, paths


@pytest.fixture
def library(tmp_path):
    """An empty library."""
    with cisbop.Library(tmp_path / "test.cisbop") as opened:
        yield opened


@pytest.fixture
def other_drive(tmp_path):
    """An empty folder on another file system than `tmp_path`."""
    memory = Path("/dev/shm")
    if not os.access(memory, os.W_OK) or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir=memory) as name:
        yield Path(name).resolve()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def own_cues(monkeypatch):
    """Whatever cues the test registers are forgotten after it."""
    monkeypatch.setattr("cisbop.cues.registry._registered", {})
