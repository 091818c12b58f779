"""Which files are pictures: told by their first bytes, among the formats that are allowed."""

import re

HEAD_BYTES = 64

RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
    ".raf .raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
_SUFFIXES = RAW_SUFFIXES | frozenset(
    ".avif .bmp .gif .heic .heif .jpeg .jpg .jxl .png .tif .tiff .webp".split()
)
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|II\*\0|MM\0\*", re.DOTALL)


def is_picture(head: bytes, name: str) -> bool:
    """Whether a file is worth reading through: it starts like a picture, or is named like one."""
    return bool(_SIGNATURE.match(head)) or name[name.rfind(".") :].lower() in _SUFFIXES
