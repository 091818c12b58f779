"""What a file system keeps with a file: extended attributes, or on Windows alternate streams.

File managers store tags, ratings and comments there.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# What systems and sync programs note for themselves.
_BOOKKEEPING = re.compile(
    r"(?:security|system|trusted|btrfs)\.|(?:user\.)?com\.dropbox\.|Zone\.Identifier"
    r"|com\.apple\.(?:quarantine|provenance|macl|lastuseddate|cscachefs)"
)


def read_attributes(path: Path) -> dict[str, bytes]:
    """By name. A file system that has none gives none."""
    with suppress(OSError):
        return {name: _read(path, name) for name in _names(path) if not _BOOKKEEPING.match(name)}
    return {}


def write_attributes(path: Path, attributes: Mapping[str, bytes]) -> bool:
    """Whether the file has them all afterwards."""
    with suppress(OSError):
        for name, value in attributes.items():
            _write(path, name, value)
    return attributes.items() <= read_attributes(path).items()


if sys.platform != "win32":
    from xattr import getxattr as _read
    from xattr import listxattr as _names
    from xattr import setxattr as _write
else:
    import ctypes

    class _Stream(ctypes.Structure):  # WIN32_FIND_STREAM_DATA
        _fields_ = (("size", ctypes.c_int64), ("name", ctypes.c_wchar * 296))

    def _names(path: Path) -> Iterator[str]:
        """The first stream is the file's own content."""
        kernel, stream = ctypes.WinDLL("kernel32"), _Stream()
        kernel.FindFirstStreamW.restype = ctypes.c_ssize_t
        search = ctypes.c_ssize_t(kernel.FindFirstStreamW(str(path), 0, ctypes.byref(stream), 0))
        if search.value != -1:
            while kernel.FindNextStreamW(search, ctypes.byref(stream)):
                yield stream.name.split(":")[1]
            kernel.FindClose(search)

    def _read(path: Path, name: str) -> bytes:
        return Path(f"{path}:{name}").read_bytes()

    def _write(path: Path, name: str, value: bytes) -> None:
        Path(f"{path}:{name}").write_bytes(value)
