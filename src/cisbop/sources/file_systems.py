"""What the file systems of Linux, macOS and Windows each do in their own way."""

# These run once for each listed file, where a Path would double the cost.
# ruff: noqa: PTH116, PTH118, PTH208

import os
import stat
import struct
import sys
import unicodedata
from contextlib import suppress
from functools import lru_cache

# Windows: FILE_ATTRIBUTE_OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS. macOS: SF_DATALESS.
_RECALLED = 0x1000 | 0x40000 | 0x400000
_DATALESS = 0x40000000
_JUNCTION = 0xA0000003
_STATX_BTIME, _STATX_BYTES, _AT_FDCWD = 0x800, 256, -100


def is_placeholder(status: os.stat_result) -> bool:
    """Whether a file's content is only in the cloud, so that reading it would download it."""
    if sys.platform == "win32":
        return bool(status.st_file_attributes & _RECALLED)
    return sys.platform == "darwin" and bool(status.st_flags & _DATALESS)


def is_junction(folder: os.DirEntry[str]) -> bool:
    """Whether a folder is the kind of link that Windows does not count as a symbolic link."""
    if sys.platform != "win32":
        return False
    status = folder.stat(follow_symlinks=False)
    # A drive that is mounted at a folder has the same tag, but may have no other path.
    return status.st_reparse_tag == _JUNCTION and os.path.realpath(folder) != folder.path


def folder_identity(folder: str) -> str | None:
    """What tells a folder from another that takes its place: its inode and time of creation.

    The inode alone would not do, since numbers are reused, and so is a device number. None if the
    file system does not say. A time in whole seconds is a default, as at the root of a FAT card.
    """
    try:
        status = os.stat(folder)
    except (OSError, ValueError):
        return None
    created = _created(folder, status) if stat.S_ISDIR(status.st_mode) else 0
    return f"{status.st_ino}@{created:.6f}" if created % 1 else None


def _created(path: str, status: os.stat_result) -> float:
    if sys.platform != "linux":
        windows_before_3_12 = status.st_ctime if sys.platform == "win32" else 0
        return getattr(status, "st_birthtime", windows_before_3_12)
    import ctypes  # On Linux only statx(2) has the time of creation, and `os` does not wrap it.

    answer = ctypes.create_string_buffer(_STATX_BYTES)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer)
    filled, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return float(seconds + nanoseconds / 1e9) if filled & _STATX_BTIME else 0


def as_spelled_on_disk(path: str) -> str:
    """An absolute path with each name as its folder lists it.

    Accents may be composed in another way there, and where letter case is ignored, so may that.
    """
    parent, name = os.path.split(path)
    if not name:
        return path
    parent = as_spelled_on_disk(parent)
    any_case = name.swapcase() != name and os.path.lexists(os.path.join(parent, name.swapcase()))
    if any_case or not name.isascii():
        with suppress(OSError):
            names, by_key = _names(parent, os.stat(parent).st_mtime_ns, any_case)
            name = name if name in names else by_key.get(_key(name, any_case), name)
    return os.path.join(parent, name)


@lru_cache(32)
def _names(folder: str, _modified: int, any_case: bool) -> tuple[set[str], dict[str, str]]:
    names = os.listdir(folder)
    return set(names), {_key(name, any_case): name for name in names}


def _key(name: str, any_case: bool) -> str:
    decomposed = unicodedata.normalize("NFD", name)
    return decomposed.casefold() if any_case else decomposed
