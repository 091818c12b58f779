"""Which files are pictures, told by their first bytes, and the containers that formats share."""

import io
import re
from collections.abc import Iterator
from typing import Literal

from PIL import Image
from PIL.ExifTags import Base

HEAD_BYTES = 64
NO_PICTURE = "not a picture in a format that cisbop reads"
TAKEOUT_LENGTH = 46
"""Google Takeout cuts a sidecar's name to this length, and then adds any number and ".json"."""

# fmt: off
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef",
    ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
})
_SUFFIXES = RAW_SUFFIXES | {
    ".apng", ".avif", ".avifs", ".bmp", ".gif", ".heic", ".heif", ".hif", ".ico", ".jfif", ".jpe",
    ".jpeg", ".jpg", ".jxl", ".mpo", ".png", ".psd", ".tif", ".tiff", ".webp",
}
# fmt: on

# Videos share the `ftyp` box with AVIF, HEIF and Canon's CR3; only the brand tells them apart.
# Most other RAW files start as a TIFF does, and are told from one when they are opened.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(?:avi[fs]|m[is]f1(?:.{4}){1,8}avi[fs])",
    "HEIF": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
    "RAW": rb".{4}ftypcrx |II\*\0.{4}(?:CR\x02|IIII)|IIR[OS]|MMOR|IIU\0|II.{4}HEAPCCDR"
    rb"|FUJIFILM|\0MRM",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "PSD": rb"8BPS\0\x01",
    "ICO": rb"\0\0\x01\0[^\0]\0.{3}[\0\xff][\0\x01]\0",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)


def format_of(head: bytes) -> str | None:
    """The allowed format that a file starting with `head` is in, if any."""
    found = _SIGNATURE.match(head)
    return found.lastgroup if found else None


def is_named_as_picture(name: str) -> bool:
    """Whether the extension of `name` is that of an allowed format."""
    return name[name.rfind(".") :].lower() in _SUFFIXES


def is_picture(head: bytes, name: str) -> bool:
    """Whether a file is worth reading through: it starts like a picture, or is named like one.

    The name counts so that a broken picture is reported, not passed over in silence.
    """
    return format_of(head) is not None or is_named_as_picture(name)


def boxes(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The type of each top-level box, and where its content starts and claims to end.

    AVIF, HEIF, JPEG XL and Canon's CR3 files are made of these (ISO/IEC 14496-12).
    """
    at = 0
    while at + 8 <= len(data):
        length, start = int.from_bytes(data[at : at + 4]), at + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8]), start + 8
        end = max(at + length, start) if length else len(data)
        yield data[at + 4 : at + 8], start, end
        at = end


def box_content(data: bytes, kind: bytes, prefix: bytes = b"") -> bytes:
    """What follows `prefix` in the first box of this type that starts with it, or nothing."""
    for found, start, end in boxes(data):
        if found == kind and data.startswith(prefix, start, end):
            return data[start + len(prefix) : end]
    return b""


_SENSOR_DATA = {None, 32803, 34892}  # Photometric interpretations: none, mosaic and linear raw.
_BIGTIFF = 43


def first_page_tags(data: bytes) -> Image.Exif:
    """The first page's tags, or none if `data` is laid out in another way.

    The header is read here because Pillow refuses those of Olympus and Panasonic.
    """
    tags = Image.Exif()
    if data.startswith((b"II", b"MM")) and b"HEAPCCDR" not in data[:16]:
        order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
        tags.endian = "<" if order == "little" else ">"
        tags.bigtiff = int.from_bytes(data[2:4], order) == _BIGTIFF
        offset = int.from_bytes(data[8:16] if tags.bigtiff else data[4:8], order)
        tags.load_from_fp(io.BytesIO(data), offset)
    return tags


def is_raw_tiff(data: bytes) -> bool:
    """A TIFF exported from a RAW file names the camera too, but its first page is the picture."""
    tags = first_page_tags(data)
    is_thumbnail = bool(tags.get(Base.NewSubfileType, 0) & 1)
    is_sensor_data = tags.get(Base.PhotometricInterpretation) in _SENSOR_DATA
    return Base.DNGVersion in tags or (Base.Make in tags and (is_thumbnail or is_sensor_data))
