"""The boxes that AVIF, HEIF, JPEG XL and Canon's CR3 files are made of (ISO/IEC 14496-12)."""

from collections.abc import Iterator


def boxes(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The type of each top-level box, and where its content starts and claims to end."""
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
