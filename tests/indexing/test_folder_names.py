"""Folders as other systems name and guard them."""

import errno
import os
from unicodedata import normalize

import pytest

from tests.photos import write_photos


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_accent_may_be_typed_in_either_form(library, tmp_path, on_disk, typed):
    root, name = tmp_path / "photos", normalize(typed, "Persönlich")
    write_photos(root, 1)
    write_photos(root / normalize(on_disk, name), 2, first=5)
    library.index(root, workers=0)
    assert library.count(under=root / name).pictures == 2
    root.rename(tmp_path / "unplugged")
    assert library.count(under=root / name).pictures == 2
    (tmp_path / "unplugged").rename(root)
    library.index(root, exclude=name, workers=0)
    assert len(library) == 1


def test_a_photos_library_that_macos_guards_says_what_to_do(library, tmp_path, monkeypatch):
    write_photos(tmp_path / "My.photoslibrary" / "originals", 1)
    scandir = os.scandir

    def guarded(path):
        if "photoslibrary" in str(path):
            raise PermissionError(errno.EPERM, "Operation not permitted", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    (cause,) = library.index(tmp_path, workers=0).causes.values()
    assert "Full Disk Access" in cause
