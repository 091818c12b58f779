"""Small upright sRGB JPEGs of a library's pictures, cached by content."""

from contextlib import suppress
from pathlib import Path

from cisbop.decoding.resizing import preview
from cisbop.descriptors import naming, read_unchanged
from cisbop.errors import SourceError
from cisbop.store.array_files import PREVIEWS, replacing
from cisbop.store.view import Entry


def cached_preview(folder: Path, entry: Entry, long_side: int) -> bytes | None:
    """The preview from the cache of the library in `folder`, which outlasts an offline drive."""
    try:
        return _path(folder, entry, long_side).read_bytes() or None
    except FileNotFoundError:
        return None


def read_entry(folder: Path, entry: Entry) -> bytes:
    """An entry's own bytes, or while those are out of reach its largest cached preview."""
    try:
        return read_unchanged(entry.location, entry.hash)
    except SourceError:
        cached = _path(folder, entry, 0).parent.glob(f"{entry.hash.hex()}-*.jpg")
        for path in sorted(cached, key=lambda path: -int(path.stem.partition("-")[2])):
            return path.read_bytes()
        raise


def make_preview(folder: Path, entry: Entry, long_side: int) -> bytes:
    """Read and decode the picture, and cache its preview. It may run in any process."""
    data = read_unchanged(entry.location, entry.hash)
    with naming(entry.location):
        jpeg = preview(data, long_side)
    path = _path(folder, entry, long_side)
    # A full or read-only disk costs the cache, not the preview.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(jpeg)
    return jpeg


def _path(folder: Path, entry: Entry, long_side: int) -> Path:
    name = entry.hash.hex()
    return folder / PREVIEWS / name[:2] / f"{name}-{long_side}.jpg"
