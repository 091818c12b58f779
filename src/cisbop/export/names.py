"""Names for pictures that are gathered in one folder, so that each keeps its own sidecars."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import PurePosixPath

from cisbop.query.filters import folded

_LONGEST_STEM = 200  # Bytes. With a number and an ending, a name stays within the usual 255.
_NOT_ON_EVERY_DISK = re.compile(r'[\\/:*?"<>|\x00-\x1f\ud800-\udfff]|^\.')


def stem_and_suffix(name: str) -> tuple[str, str]:
    """The two parts of a file's name, in a form that any disk and any archive can hold."""
    path = PurePosixPath(_NOT_ON_EVERY_DISK.sub("_", name) or "picture")
    return path.stem.encode()[:_LONGEST_STEM].decode(errors="ignore"), path.suffix


def numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem} ({number})" for number in count(2))


class Stems:
    """The stems in use. A picture needs one of its own, or another's IMG_1.xmp would be its too.

    Some disks tell apart neither capitals nor the two spellings of an accent.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._taken: set[str] = set()
        for name in names:
            self.add(name)

    def __contains__(self, stem: str) -> bool:
        return folded(stem) in self._taken

    def add(self, name: str) -> None:
        parts = folded(name).split(".")
        self._taken.update(".".join(parts[:end]) for end in range(1, len(parts) + 1))

    def free(self, stem: str) -> str:
        return next(each for each in numbered(stem) if each not in self)
