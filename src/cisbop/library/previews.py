"""Small upright sRGB JPEGs of a library's pictures, cached by content."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from cisbop.describing import naming, read_picture
from cisbop.errors import SourceError
from cisbop.pictures.working import preview
from cisbop.store.files import PREVIEWS
from cisbop.store.view import Entry


def cached_preview(folder: Path, entry: Entry, long_side: int) -> bytes | None:
    """The preview from the cache of the library in `folder`, which outlasts an offline drive."""
    try:
        return _path(folder, entry, long_side).read_bytes() or None
    except FileNotFoundError:
        return None


def make_preview(folder: Path, entry: Entry, long_side: int) -> bytes:
    """Read and decode the picture, and cache its preview. It may run in any process."""
    data = read_picture(entry.location)
    if hashlib.sha256(data).digest() != entry.hash:
        raise SourceError(f"{entry.location} has changed since it was indexed: run `cisbop index`")
    with naming(entry.location):
        jpeg = preview(data, long_side)
    path = _path(folder, entry, long_side)
    partial = path.with_suffix(f".{os.urandom(4).hex()}")
    # A full or read-only disk costs the cache, not the preview.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(jpeg)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return jpeg


def _path(folder: Path, entry: Entry, long_side: int) -> Path:
    name = entry.hash.hex()
    return folder / PREVIEWS / name[:2] / f"{name}-{long_side}.jpg"
