"""The parts of a file that are neither its pixels nor EXIF, XMP or a colour profile."""

import re
from collections.abc import Iterator

from cisbop.decoding.boxes import boxes

LabelledBytes = tuple[str, bytes]

COMMENT, PHOTOSHOP, SECOND_PICTURE = "a comment", "Photoshop's data", "a second picture"
UNKNOWN = "data of an unknown kind"
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_END, _COMMENT, _APPLICATION = 0xD9, 0xFE, range(0xE0, 0xF0)
# The index of a file with several pictures (MPF) is passed over, as the pictures follow the end.
# Photoshop's Ducky may hold a comment and a copyright besides the quality.
_KNOWN_SEGMENT = re.compile(
    rb"JFIF\0|JFXX\0|Adobe\0|Ducky\0\x01\0\x04.{4}\0*\Z|ICC_PROFILE\0|MPF\0", re.DOTALL
)
_READ_ONCE = (b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0")
_KNOWN_PNG = re.compile(
    rb"IHDR|PLTE|IDAT|IEND|tRNS|gAMA|cHRM|sRGB|iCCP|cICP|pHYs|sBIT|bKGD|tIME|eXIf|tEXt|[iz]TXt"
    rb"|iDOT|caNv|vpAg|orNT"  # How Apple and ImageMagick lay the pixels out.
)
_KNOWN_WEBP = re.compile(rb"VP8[ LX]|ALPH|ICCP|EXIF|XMP")  # ImageMagick ends the last with a zero.


def unknown_parts(data: bytes, format_name: str) -> Iterator[LabelledBytes]:
    """Each such part, with a label for people."""
    readers = {
        "JPEG": _jpeg_parts,
        "PNG": _png_parts,
        "WEBP": _webp_parts,
        "HEIF": _heif_parts,
        "BMP": _bmp_parts,
        "TIFF": _tiff_parts,
    }
    return readers[format_name](data) if format_name in readers else iter(())


def _jpeg_parts(data: bytes) -> Iterator[LabelledBytes]:
    at, unread = 2, set(_READ_ONCE)
    while marker := _MARKER.search(data, at):
        kind, start = marker[1][0], marker.end()
        if kind == _END:
            yield from _trailer(data[start:])
            return
        at = start + int.from_bytes(data[start : start + 2])
        content = data[start + 2 : at]
        if signature := next(filter(content.startswith, unread), None):
            unread.remove(signature)
        elif kind == _COMMENT:
            yield COMMENT, content
        elif kind in _APPLICATION and not _KNOWN_SEGMENT.match(content):
            yield (PHOTOSHOP if content.startswith(b"Photoshop") else UNKNOWN), content


def _png_parts(data: bytes) -> Iterator[LabelledBytes]:
    at, kind = 8, b""
    while at < len(data) and kind != b"IEND":
        kind, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if not _KNOWN_PNG.match(kind):
            yield UNKNOWN, data[at:end]
        at = end
    yield from _trailer(data[at:])


def _webp_parts(data: bytes) -> Iterator[LabelledBytes]:
    at, last = 12, 8 + int.from_bytes(data[4:8], "little")
    while at < min(last, len(data)):
        length = int.from_bytes(data[at + 4 : at + 8], "little")
        end = at + 8 + length + length % 2
        if not _KNOWN_WEBP.match(data[at : at + 4]):
            yield UNKNOWN, data[at:end]
        at = end
    yield from _trailer(data[at:])


def _heif_parts(data: bytes) -> Iterator[LabelledBytes]:
    for kind, start, end in boxes(data):
        if kind not in (b"ftyp", b"meta", b"mdat", b"free"):
            yield from _trailer(data[start:end])


def _bmp_parts(data: bytes) -> Iterator[LabelledBytes]:
    return _trailer(data[int.from_bytes(data[2:6], "little") or len(data) :])


def _tiff_parts(data: bytes) -> Iterator[LabelledBytes]:
    """Its tags may lie anywhere, so only a video shows that it is no part of them."""
    if video := re.search(rb"\0\0\0.ftyp[a-z]", data, re.DOTALL):
        yield from _trailer(data[video.start() :])


def _trailer(rest: bytes) -> Iterator[LabelledBytes]:
    """What follows the picture's end: a motion photo's video, or a depth or gain map."""
    if rest.strip(b"\0\xff\r\n"):
        other = SECOND_PICTURE if b"\xff\xd8\xff" in rest else UNKNOWN
        yield "a video" if b"ftyp" in rest else other, rest
