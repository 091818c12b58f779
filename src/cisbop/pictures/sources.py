"""Where pictures are: listing a source's files, and reading one."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cisbop import limits
from cisbop.errors import SourceError
from cisbop.pictures.formats import HEAD_BYTES, is_picture


class File(NamedTuple):
    location: str
    size: int
    stamp: str


class Unreadable(NamedTuple):
    location: str
    reason: str
    dangling: bool = False


@dataclass(frozen=True)
class Source:
    location: str

    def address(self, location: str) -> str:
        return location

    def list(
        self, exclude: Sequence[str] = (), skip: Collection[str] = ()
    ) -> Iterator[File | Unreadable]:
        root = Path(self.location)
        if not root.exists():
            raise SourceError(f"{root}: no such file or folder")
        for path in [root] if root.is_file() else root.rglob("*"):
            left_out = any(map(path.match, exclude)) or any(map(path.is_relative_to, skip))
            if path.is_file() and not left_out:
                status = path.stat()
                yield File(locate(path), status.st_size, str(status.st_mtime_ns))


def is_local(location: str) -> bool:
    return "://" not in location


def locate(given: str | os.PathLike[str]) -> str:
    return os.path.realpath(Path(given).expanduser())


def open_source(given: str | os.PathLike[str]) -> Source:
    return Source(locate(given))


def read(address: str, only_pictures: bool = False) -> bytes | None:
    try:
        with Path(address).open("rb") as file:
            head = file.read(HEAD_BYTES)
            if only_pictures and not is_picture(head, address):
                return None
            limits.check(os.fstat(file.fileno()).st_size, limits.FILE_BYTES, "bytes a file")
            return head + file.read()
    except OSError as error:
        raise SourceError(str(error.strerror)) from error


def read_list(data: bytes) -> list[str]:
    return [line for line in os.fsdecode(data).splitlines() if line]


def is_list(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in {".txt", ".lst", ".list"} and Path(path).is_file()
