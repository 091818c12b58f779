import pytest

from cisbop.sources import network


@pytest.fixture(autouse=True)
def _quick_retries_and_never_the_users_netrc(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "PAUSES", (0, 0))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
