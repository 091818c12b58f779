"""What is on the disk right now, since the catalogue may be out of date."""

import io
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base

from cisbop import sources
from cisbop.decoding.decode import decode
from cisbop.decoding.formats import HEAD_BYTES, RAW_SUFFIXES, format_of
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.descriptors import read_unchanged
from cisbop.duplicates.overlay import FINEST
from cisbop.errors import CisbopError
from cisbop.store.view import Entry

# These hold more than the one picture that they show, so nothing but their own bytes replaces them.
_MORE_THAN_A_PICTURE = {"RAW", "PSD", "ICO"}
_MAY_HAVE_FRAMES = {"AVIF", "GIF", "PNG", "TIFF", "WEBP"}
_LOSSLESS = {"BMP", "PNG", "TIFF"}
_DEEP_SAMPLES = re.compile(";(?:16|32)")  # In Pillow's name for the layout, such as RGB;16B.


class Status(NamedTuple):
    """What `stat` says about which file this is, and whether it has been touched."""

    device: int
    inode: int
    modified: int
    changed: int


class File(NamedTuple):
    """A local file that has just been read, and still holds what the catalogue says."""

    entry: Entry
    status: Status
    format: str | None
    lossless: bool = False
    deep: bool = False
    """Whether it has more than 8 bits a channel."""
    stands_alone: bool = False
    """True for a RAW file, an animation or the like: only an identical file is a copy of it."""
    shot: tuple[str | None, ...] = ()
    """Its time, fraction of a second and exposure, which tell the frames of a burst apart."""
    has_notes: bool = False
    """Whether it has the camera maker's own notes, which most editors drop."""
    from_camera: bool = False
    """Whether it has them, and still the size that the camera recorded."""


def distinct_files(entries: Iterable[Entry]) -> list[File]:
    """Those of `entries`, which share one hash, that are present and unchanged, each file once."""
    files: list[File] = []
    for entry in entries:
        status = _status(entry.location)
        if status is None or any(_is_one_file(status, other.status) for other in files):
            continue
        if (data := _unchanged_bytes(entry)) is not None:
            files.append(_inspected(File(entry, status, format_of(data[:HEAD_BYTES])), data))
    return files


def is_untouched(file: File) -> bool:
    """Whether a file is still as `distinct_files` found it."""
    return _status(file.entry.location) == file.status


def picture_of(file: File, at_least: int = FINEST) -> Image.Image | None:
    """The picture, by default large enough for an overlay; None if it can no longer be had."""
    with suppress(CisbopError):
        if (data := _unchanged_bytes(file.entry)) is not None:
            return decode(data, at_least).image
    return None


def _status(location: str) -> Status | None:
    """None for all but a regular local file that is reached through no link.

    A URL may be another name for any other file, and nothing can show that it is not.
    """
    with suppress(OSError):
        if sources.is_local(location) and os.path.realpath(location) == location:
            found = os.lstat(location)
            if stat.S_ISREG(found.st_mode):
                return Status(found.st_dev, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)
    return None


def _is_one_file(one: Status, other: Status) -> bool:
    """Hard links share an inode. A share that is mounted twice shows the same times on each."""
    if one.device == other.device:
        return one.inode == other.inode
    return (one.modified, one.changed) == (other.modified, other.changed)


def _unchanged_bytes(entry: Entry) -> bytes | None:
    with suppress(CisbopError):
        return read_unchanged(entry.location, entry.hash)
    return None


def _inspected(file: File, data: bytes) -> File:
    if (
        file.format in _MORE_THAN_A_PICTURE
        or Path(file.entry.location).suffix.lower() in RAW_SUFFIXES
    ):
        return file._replace(stands_alone=True)
    # Until the header has shown a single frame. Pillow raises all sorts on odd headers.
    file = file._replace(stands_alone=file.format in _MAY_HAVE_FRAMES, shot=(file.entry.captured,))
    with suppress(Exception), pillow_settings:
        image = Image.open(io.BytesIO(data), formats=[str(file.format)])
        is_reduced = image.mode in ("1", "P") or "jpeg" in str(image.info.get("compression"))
        file = file._replace(
            stands_alone=file.stands_alone and getattr(image, "is_animated", False),
            lossless=file.format in _LOSSLESS and not is_reduced,
            deep=file.format != "BMP" and bool(_DEEP_SAMPLES.search(str(image.tile[:1]))),
        )
        if file.entry.captured:
            tags = image.getexif().get_ifd(IFD.Exif)
            fraction, exposure = tags.get(Base.SubsecTimeOriginal), tags.get(Base.ExposureTime)
            shot = (
                fraction and fraction.strip("\0 ").ljust(9, "0"),
                exposure and f"{float(exposure):.1e}",
            )
            recorded = {tags.get(Base.ExifImageWidth), tags.get(Base.ExifImageHeight)}
            file = file._replace(
                shot=file.shot + shot,
                has_notes=Base.MakerNote in tags,
                from_camera=Base.MakerNote in tags and recorded == set(image.size),
            )
    return file
