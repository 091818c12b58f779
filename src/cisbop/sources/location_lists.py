"""Lists of locations, one a line, as people save them."""

import os
import re
from pathlib import Path

from cisbop.errors import SourceError
from cisbop.sources.locations import as_path, is_local
from cisbop.text import decode_text

_SUFFIXES = {".txt", ".lst", ".list"}
_QUOTED = re.compile(r"""(["'])(.*)\1""")


def is_list(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a local text file, whose lines are the sources that are meant."""
    text = as_path(os.fspath(path))
    named = is_local(text) and Path(text).suffix.lower() in _SUFFIXES
    return named and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (never raise)


def read_list(data: bytes) -> list[str]:
    """The paths and URLs in a list, ready for `open_source`: a URL keeps any secret."""
    text = decode_text(data)
    # `find -print0` ends each name with a null. UTF-16 without its mark has one after each
    # letter, and its first slash would name the whole disk.
    if re.search(r"(?:^|\0)(?:/|.\0.)\0", text):
        raise SourceError("the list has null characters within its lines: save it as UTF-8")
    # Not splitlines(), which also splits at characters that a name may hold.
    return [location for line in re.split("[\r\n\0]", text) if (location := _location(line))]


def _location(line: str) -> str:
    bare = line.strip().lstrip("\ufeff\u202a")  # Windows copies paths behind an invisible mark.
    if quoted := _QUOTED.fullmatch(bare):
        bare = quoted[2]
    return line if bare != line and os.path.lexists(line) else as_path(bare)
