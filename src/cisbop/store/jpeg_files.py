"""The small JPEGs in a library, named by content: cached previews, and the items' reduced copies.

Each file ends in its own checksum, which JPEG readers pass over.
"""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cisbop.errors import LibraryError
from cisbop.files import write_file
from cisbop.store import array_files
from cisbop.store.array_files import COPIES, PREVIEWS

_CHECKSUM_BYTES = 8
_END_OF_JPEG = b"\xff\xd9"
_NAME_LENGTH = 64


def preview_path(folder: Path, content_hash: bytes, long_side: int) -> Path:
    name = content_hash.hex()
    return folder / PREVIEWS / name[:2] / f"{name}-{long_side}.jpg"


def copy_path(folder: Path, content_hash: bytes) -> Path:
    name = content_hash.hex()
    return folder / COPIES / name[:2] / f"{name}.jpg"


def read(path: Path) -> bytes | None:
    """The JPEG, or None if it is missing or damaged."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    jpeg = data[:-_CHECKSUM_BYTES]
    if data == _with_checksum(jpeg):
        return jpeg
    # Format 1 wrote no checksums, and its previews of an unplugged drive cannot be made again.
    return data if data.endswith(_END_OF_JPEG) else None


def read_copy(folder: Path, content_hash: bytes) -> bytes:
    """An item's reduced copy."""
    if jpeg := read(copy_path(folder, content_hash)):
        return jpeg
    raise LibraryError(f"{folder} has lost its copy of this item's picture: put the item again")


def largest_preview(folder: Path, content_hash: bytes) -> bytes | None:
    cached = preview_path(folder, content_hash, 0).parent.glob(f"{content_hash.hex()}-*.jpg")
    by_size = sorted(cached, key=lambda path: -int(path.stem.partition("-")[2]))
    return next(filter(None, map(read, by_size)), None)


def write_preview(path: Path, jpeg: bytes) -> None:
    """A full or read-only disk costs the cached file, and nothing else."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, _with_checksum(jpeg))


def write_copy(folder: Path, content_hash: bytes, jpeg: bytes) -> Path:
    """Store an item's reduced copy unless it is there. The caller has yet to sync it."""
    path = copy_path(folder, content_hash)
    if not read(path):
        path.unlink(missing_ok=True)
        array_files.start_writing(path, {0: _with_checksum(jpeg)})
    return path


def erase_previews(folder: Path, hashes: Iterable[bytes]) -> None:
    """In all their sizes."""
    by_folder = defaultdict(set)
    for content_hash in hashes:
        by_folder[preview_path(folder, content_hash, 0).parent].add(content_hash.hex())
    for holder, names in by_folder.items():
        found = os.listdir(holder) if holder.is_dir() else []  # noqa: PTH208
        array_files.delete([holder / each for each in found if each[:_NAME_LENGTH] in names])


def listed(folder: Path, kind: str) -> Iterator[tuple[bytes, Path]]:
    """Every file in `PREVIEWS` or `COPIES`, with the hash that it is named by."""
    for path in (folder / kind).glob(f"*/{'[0-9a-f]' * _NAME_LENGTH}*"):
        yield bytes.fromhex(path.name[:_NAME_LENGTH]), path


def _with_checksum(jpeg: bytes) -> bytes:
    return b"%b%08x" % (jpeg, zlib.crc32(jpeg))
