"""Reading a library's pictures again, and small upright sRGB JPEGs of them, cached by content."""

from pathlib import Path

from cisbop.decoding.resizing import preview
from cisbop.descriptors import naming, read_unchanged
from cisbop.errors import SourceError
from cisbop.query.fields import Entry
from cisbop.sources import is_only_in_cloud
from cisbop.sources.locations import is_item
from cisbop.store import jpeg_files


def cached_preview(folder: Path, entry: Entry, long_side: int) -> bytes | None:
    """The preview from the cache of the library in `folder`, which outlasts an offline drive."""
    return jpeg_files.read(jpeg_files.preview_path(folder, entry.hash, long_side))


def read_original(folder: Path, entry: Entry) -> bytes:
    """An entry's file as it was indexed, or for an item the library's reduced copy."""
    if is_item(entry.location):
        return jpeg_files.read_copy(folder, entry.hash)
    return read_unchanged(entry.location, entry.hash)


def original_address(folder: Path, entry: Entry) -> str:
    """Where `read_original` reads."""
    is_copy = is_item(entry.location)
    return str(jpeg_files.copy_path(folder, entry.hash)) if is_copy else entry.location


def read_entry(folder: Path, entry: Entry) -> bytes:
    """As `read_original`, but while the file is out of reach, its largest cached preview."""
    try:
        return _in_place_of_download(folder, entry) or read_original(folder, entry)
    except SourceError:
        if jpeg := jpeg_files.largest_preview(folder, entry.hash):
            return jpeg
        raise


def any_preview(folder: Path, entry: Entry, long_side: int) -> bytes:
    """From the cache, or else from the file, or else from a stored preview of another size."""
    try:
        return cached_preview(folder, entry, long_side) or make_preview(folder, entry, long_side)
    except SourceError:
        if jpeg := jpeg_files.largest_preview(folder, entry.hash):
            return preview(jpeg, long_side)
        raise


def make_preview(folder: Path, entry: Entry, long_side: int) -> bytes:
    """Read and decode the picture, and cache its preview. It may run in any process."""
    if cached := _in_place_of_download(folder, entry):
        return preview(cached, long_side)  # Not cached, since it may be smaller than was asked for.
    data = read_original(folder, entry)
    with naming(entry.location):
        jpeg = preview(data, long_side)
    jpeg_files.write_preview(jpeg_files.preview_path(folder, entry.hash, long_side), jpeg)
    return jpeg


def _in_place_of_download(folder: Path, entry: Entry) -> bytes | None:
    """The largest cached preview, if the file has become a cloud placeholder."""
    is_in_cloud = is_only_in_cloud(entry.location)
    return jpeg_files.largest_preview(folder, entry.hash) if is_in_cloud else None
