from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of photographs and human judgments, which is not free to ship."""
    if not DATA.is_dir():
        pytest.skip("needs the photographs and judgments in ../shared/data")
    return DATA


@pytest.fixture(autouse=True)
def _never_the_users_library(tmp_path, monkeypatch):
    monkeypatch.setenv("CISBOP_LIBRARY", str(tmp_path / "default.cisbop"))
