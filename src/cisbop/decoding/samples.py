"""A file's samples and other parts as they are stored, by which two files are proven equal."""

import hashlib
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.decoding.common_formats import png_colour_codes
from cisbop.decoding.decode import decoding
from cisbop.decoding.formats import boxes, format_of
from cisbop.decoding.loader import from_exif, read_metadata
from cisbop.decoding.srgb import is_srgb

_FULLY_READ = {"BMP", "JPEG", "PNG", "TIFF", "WEBP"}  # Every part of these can be accounted for.
_DEEP_SAMPLES = re.compile(";(?:16|32)")  # In Pillow's name for the layout, such as RGB;16B.
_SRGB = (0.45455, 0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)  # Gamma, white and primaries.
_STRIP = 256


class ColourSpace(NamedTuple):
    """What a file says about its colours. For sRGB, each field is empty."""

    profile: bytes
    is_adobe_rgb: bool
    stated: tuple[float, ...]
    """The gamma and chromaticities that a PNG or TIFF gives in place of a profile."""


def open_header(data: bytes) -> Image.Image:
    """The file, opened but not loaded. Pillow cannot open every file that `decode` reads."""
    from pillow_heif import HeifImageFile

    kind, file = str(format_of(data)), io.BytesIO(data)
    opener = {"JPEG": JpegImageFile, "HEIF": HeifImageFile}.get(kind)
    return opener(file) if opener else Image.open(file, formats=[kind])


def is_deep(header: Image.Image) -> bool:
    """Whether it has more than 8 bits a channel."""
    layout = str(getattr(header, "tile", [])[:1]) if header.format != "BMP" else ""
    return bool(_DEEP_SAMPLES.search(layout)) or header.info.get("bit_depth", 8) > 8


def colour_space(header: Image.Image, exif: Image.Exif) -> ColourSpace:
    if isinstance(profile := header.info.get("icc_profile"), bytes) and profile:
        return ColourSpace(b"" if is_srgb(profile) else profile, False, ())
    tagged = (*exif.get(Base.WhitePoint, ()), *exif.get(Base.PrimaryChromaticities, ()))
    chromaticities = map(float, header.info.get("chromaticity", tagged))
    stated = (header.info.get("gamma", _SRGB[0]), *chromaticities)
    is_usual = np.allclose(stated[: len(_SRGB)], _SRGB[: len(stated)], atol=1e-3)
    return ColourSpace(b"", from_exif(lambda: exif).adobe_rgb, () if is_usual else stated)


def samples_digest(data: bytes) -> bytes | None:
    """A digest of every sample, upright and at full size and depth, and of their colour space.

    None if some part of the file cannot be accounted for.
    """
    kind = format_of(data)
    # Pillow does not read the profile that a BMP may hold or name.
    if kind not in _FULLY_READ or (kind == "BMP" and data[70:74] in (b"DEBM", b"KNIL")):
        return None
    with decoding(f"{kind} file"):
        image = open_header(data)
        if kind == "TIFF" and image.getexif().get(Base.SamplesPerPixel, 1) > len(image.getbands()):
            return None
        digest = hashlib.sha256(_deep_samples(data, kind) if is_deep(image) else b"")
        image.load()
        codes = png_colour_codes(data) if kind == "PNG" else b""
        space = (*colour_space(image, image.getexif()), codes)
        if (turn := read_metadata(image).turn) is not None:
            image = image.transpose(turn)
        mode = image.mode if image.mode in ("CMYK", "LAB") else "RGBA"
        digest.update(repr((image.size, mode, space)).encode())
        for top in range(0, image.height, _STRIP):
            strip = image.crop((0, top, image.width, min(top + _STRIP, image.height)))
            digest.update(strip.convert(mode).tobytes())
    return digest.digest()


def _deep_samples(data: bytes, kind: str) -> bytes:
    """Pillow keeps only eight bits of each colour."""
    from imagecodecs import png_decode, tiff_decode

    return (png_decode(data) if kind == "PNG" else tiff_decode(data)).tobytes()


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
