"""Lists of locations, one a line, as people save them."""

import os
import re
from pathlib import Path

from cisbop.sources.locations import as_path, is_local

_SUFFIXES = {".txt", ".lst", ".list"}
_QUOTED = re.compile(r"""(["'])(.*)\1""")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def is_list(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a local text file, whose lines are the sources that are meant."""
    text = as_path(os.fspath(path))
    named = is_local(text) and Path(text).suffix.lower() in _SUFFIXES
    return named and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (never raise)


def read_list(data: bytes) -> list[str]:
    """The paths and URLs in a list, ready for `open_source`: a URL keeps any secret.

    Bytes that are not UTF-8 may be file names exactly as `find` printed them, or text that Windows
    saved in a code page. The reading that names the most existing files is the right one.
    """
    exact = data.decode("utf-8-sig", "surrogateescape")
    if "\0" not in exact and not _NOT_UTF8.search(exact):
        return _lines(exact)

    from charset_normalizer import from_bytes

    guesses = from_bytes(data)
    # Wide text is full of null bytes, where `find -print0` writes one a name.
    if guesses and (guesses[0].bom or data.count(0) > len(data) / 4):
        return _lines(str(guesses[0]))
    readings = map(_lines, (exact, data.decode("cp1252", "replace"), *map(str, guesses)))
    return max(readings, key=lambda lines: sum(map(os.path.lexists, lines)))


def _lines(text: str) -> list[str]:
    # Not splitlines(), which also splits at characters that a name may hold.
    return [location for line in re.split("[\r\n\0]", text) if (location := _location(line))]


def _location(line: str) -> str:
    bare = line.strip().lstrip("\ufeff\u202a")  # Windows copies paths behind an invisible mark.
    if quoted := _QUOTED.fullmatch(bare):
        bare = quoted[2]
    return line if bare != line and os.path.lexists(line) else as_path(bare)
