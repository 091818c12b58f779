import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.errors import SourceError
from cisbop.sources import is_local, locate, open_source


@pytest.mark.parametrize(
    ("typed", "location"),
    [
        ("HTTP://Example.ORG:80/Photos/#top", "http://example.org/Photos"),
        ("https://example.org:8443/", "https://example.org:8443"),
        ("http://[::1]:81/a", "http://[::1]:81/a"),
        ("http://h/été (1)[2].jpg", "http://h/%C3%A9t%C3%A9%20(1)%5B2%5D.jpg"),
        ("http://h/%c3%a9t%c3%a9%20%281%29%5b2%5d.jpg", "http://h/%C3%A9t%C3%A9%20(1)%5B2%5D.jpg"),
        ("http://h/a%2fb+c%2Bd%FF100%.jpg", "http://h/a%2Fb+c%2Bd%FF100%25.jpg"),
        ("http://h/photos/?C=M;O=A", "http://h/photos"),
        ("http://h/get?id=7&design=2&author=me&s=80", "http://h/get?id=7&design=2&author=me&s=80"),
        ("http://h/get?key=a.jpg", "http://h/get?key=a.jpg"),
        ("http://h/get?key=7&session=2019", "http://h/get?key=7&session=2019"),
        ("http://me:pw@h:81/a@2x.png", "http://h:81/a@2x.png"),
        ("http://127.0.0.1:81/me@work/a.jpg", "http://127.0.0.1:81/me@work/a.jpg"),
        ("item:../a b?/\0", "item:../a b?/\0"),
        ("item://h/", "item://h/"),
        ("s3://bucket/a b?c#d/", "s3://bucket/a b?c#d"),
    ],
)
def test_a_url_has_one_spelling(typed, location):
    assert locate(typed) == locate(location) == location
    assert not is_local(location)


@pytest.mark.parametrize(
    "typed",
    [
        "https://me:hunter2@h/a.jpg?v=2",
        "https://me:hun@ter2@h/a.jpg?v=2",
        "https://h/a.jpg?X-Amz-Date=1&X-Amz-Credential=hunter2&v=2&X-Amz-Signature=hunter2",
        "https://h/a.jpg?AWSAccessKeyId=hunter2&Expires=1&Signature=hunter2&v=2",
        "https://h/a.jpg?sv=2022&se=1&sp=r&sr=b&spr=https&sig=hunter2&v=2",
        "https://h/a.jpg?v=2&Policy=x&Signature=hunter2&Key-Pair-Id=y",
        "https://h/a.jpg?v=2&access_token=hunter2&apiKey=hunter2&key=hunter2&auth=hunter2",
        "https://h/a.jpg?v=2#token=hunter2",
    ],
)
def test_a_secret_is_in_the_address_and_nowhere_else(typed):
    source = pickle.loads(pickle.dumps(open_source(typed)))
    assert source.location == "https://h/a.jpg?v=2"
    assert source.address(source.location) == typed
    assert "ter2" not in repr(source)


def test_a_secret_goes_only_to_the_sources_own_files():
    source = open_source("https://me:pw@h/photos/?token=t")
    assert source.address("https://h/photos/a.jpg") == "https://me:pw@h/photos/a.jpg?token=t"
    for other in ("https://h/photos2/a.jpg", "https://elsewhere/photos/a.jpg"):
        assert source.address(other) == other


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "a\0b",
        "ftp://me:hunter2/x@h/",
        "http://",
        "sftp://me:hunter2@h/",
        "s3://id:hunter2@b/x",
        "http://me:/hunter2@h/a.jpg",
        "http://me:a@b/hunter2@h/a.jpg",
        "ftp://me:2024/hunter2@h",
        "ftp://me:2024/hunter2@photos.example.org:21",
        "https://me:2024?hunter2@h/a.jpg",
        "https://me:2024#hunter2@h",
    ],
)
def test_a_bad_location_is_refused_without_being_quoted(typed):
    with pytest.raises(SourceError) as raised:
        locate(typed)
    assert "hunter2" not in str(raised.value)


@given(st.text("a/%2Ff5 é?&=#;+[", max_size=20))
def test_a_location_is_its_own_location(rest):
    location = locate(f"http://h/{rest}")
    assert locate(location) == location


def test_a_path_becomes_absolute_and_real(tmp_path, monkeypatch):
    real = tmp_path.resolve() / "my photos"
    real.mkdir()
    (tmp_path / "link").symlink_to(real)
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert {locate(typed) for typed in ("link/", "~/link", real, real.as_uri())} == {str(real)}
    assert is_local(str(real))
