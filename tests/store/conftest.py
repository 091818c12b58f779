import ctypes
import os
import sys
from contextlib import contextmanager

import pytest

from tests.photos import write_photos


@pytest.fixture
def filled(library, tmp_path):
    write_photos(tmp_path / "photos", 6)
    library.index(tmp_path / "photos", workers=0)
    library.close()
    return library


@contextmanager
def _bound_by_permissions():
    """Root may write anywhere, unless this thread sets that capability aside."""
    if os.geteuid():
        yield
        return
    if sys.platform != "linux":
        pytest.skip("permissions do not stop root")
    libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0)
    held = (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    lowered = (ctypes.c_uint32 * 6)(held[0] & ~0b10, *held[1:])  # Without CAP_DAC_OVERRIDE.
    assert libc.capset(header, lowered) == 0
    try:
        yield
    finally:
        libc.capset(header, held)


@pytest.fixture
def read_only():
    """A context in which nothing in a folder can be written."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX permissions")

    @contextmanager
    def read_only(folder):
        modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        try:
            with _bound_by_permissions():
                yield
        finally:
            for path, mode in modes.items():
                path.chmod(mode)

    return read_only
