"""Which files are pictures: told by their first bytes, among the formats that are allowed."""

import re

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
