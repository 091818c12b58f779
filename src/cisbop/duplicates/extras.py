"""Everything in a file that is not its picture: metadata, other pictures, video, unknown data.

Only what is known to be a program's bookkeeping is passed over. Anything else counts, so that an
unknown camera's additions make a file worth keeping.
"""

import hashlib
import re
from collections.abc import Iterator
from numbers import Rational
from typing import NamedTuple

from defusedxml import ElementTree  # type: ignore[import-untyped]
from PIL import Image
from PIL.ExifTags import IFD, Base

from cisbop.duplicates.segments import unknown_parts

# How the pixels are laid out, and which program wrote the file when.
_BOOKKEEPING = """
    NewSubfileType ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation
    FillOrder StripOffsets Orientation SamplesPerPixel RowsPerStrip StripByteCounts XResolution
    YResolution PlanarConfiguration ResolutionUnit PageNumber Software DateTime Predictor ColorMap
    TileWidth TileLength TileOffsets TileByteCounts SampleFormat JPEGTables
    YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite XMLPacket ExifOffset InterColorProfile
    GPSInfo ExifVersion ComponentsConfiguration CompressedBitsPerPixel FlashPixVersion
    ExifImageWidth ExifImageHeight ExifInteroperabilityOffset ProcessingSoftware
"""
_IGNORED_TAGS = frozenset(Base[name] for name in _BOOKKEEPING.split())
_IGNORED_XMP = re.compile(
    r"/xap/1\.0/mm/}|/tiff/1\.0/}(?:Image[WL]|Orient|.Resol|Resol)|}(?:xmptk|about|ModifyDate"
    r"|MetadataDate|CreatorTool|format|ColorMode|ICCProfile|Pixel[XY]Dimension)$"
)
_IGNORED_TEXT = re.compile(r"XML:com\.adobe\.xmp|[Ss]oftware|date:(?:create|modify|timestamp)")
_BLANK = re.compile(rb"(?:ASCII|UNICODE)?[\0 ]*")
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LABELS = {
    "Rating": "a rating",
    "RatingPercent": "a rating",
    "subject": "keywords",
    "XPKeywords": "keywords",
    "description": "a caption",
    "ImageDescription": "a caption",
    "DateTimeOriginal": "a capture date",
    "MakerNote": "the maker's notes",
}
_SRGB = 1


class Extra(NamedTuple):
    """One thing that a file holds. `label` names it for people, as in "has a rating"."""

    label: str
    digest: bytes

    @classmethod
    def of(cls, label: str, *content: object) -> "Extra":
        digest = hashlib.sha256()
        for part in content:
            digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        return cls(label, digest.digest())


def embedded_extras(image: Image.Image, data: bytes, format_name: str) -> frozenset[Extra]:
    """The extras of the opened file `image`, whose bytes are `data`."""
    found = {Extra.of(*part) for part in unknown_parts(data, format_name)}
    found.update(_exif(image))
    for key, text in getattr(image, "text", {}).items():
        if not _IGNORED_TEXT.fullmatch(key):
            found.add(Extra.of("a comment", key, text))
    if xmp := image.info.get("xmp"):
        found.update(_xmp(xmp))
    profile = image.info.get("icc_profile")
    if profile and b"sRGB" not in profile.replace(b"\0", b""):
        found.add(Extra.of("a colour profile", profile))
    if image.has_transparency_data:
        opacity = image.convert("RGBA").getchannel("A").tobytes()
        if opacity.strip(b"\xff"):
            found.add(Extra.of("transparency", opacity))
    return frozenset(found)


def _exif(image: Image.Image) -> Iterator[Extra]:
    exif = image.getexif()
    if not exif and len(raw := image.info.get("exif", b"")) > 20:
        yield Extra.of("damaged metadata", raw)
    for tag, value in [*exif.items(), *exif.get_ifd(IFD.Exif).items()]:
        is_default = tag == Base.ColorSpace and value == _SRGB
        if tag not in _IGNORED_TAGS and not is_default and (plain := _plain(value)):
            name = Base(tag).name if tag in list(Base) else ""
            yield Extra.of(_LABELS.get(name, "other metadata"), tag, plain)
    for tag, value in exif.get_ifd(IFD.GPSInfo).items():
        if tag and (plain := _plain(value)):  # The first tag is only a version.
            yield Extra.of("a place", tag, plain)


def _plain(value: object) -> bytes:
    """A tag's value in one spelling, whichever program wrote it. Empty if it is blank."""
    if isinstance(value, tuple):
        return b",".join(map(_plain, value))
    if isinstance(value, Rational):
        return f"{float(value):.10g}".encode()
    raw = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    return b"" if _BLANK.fullmatch(raw) else raw.rstrip(b"\0 ")


def _xmp(packet: bytes) -> Iterator[Extra]:
    """Each value under the name of its property, so that order and spelling do not matter."""
    try:
        root = ElementTree.fromstring(packet.strip(b"\0 \t\r\n"))
        descriptions = [each for rdf in root.iter(f"{_RDF}RDF") for each in rdf]
    except (SyntaxError, ValueError):
        descriptions = []
    if not descriptions:
        yield Extra.of("damaged metadata", packet)
    for description in descriptions:
        values = [(name, "", text) for name, text in description.attrib.items()]
        for field in description:
            for part in field.iter():
                values.append((field.tag, "" if part is field else part.tag, part.text or ""))
                values += [(field.tag, name, text) for name, text in part.attrib.items()]
        for name, part_name, text in values:
            if text.strip() and not _IGNORED_XMP.search(name):
                yield Extra.of(_xmp_label(name), name, part_name, text.strip())


def _xmp_label(name: str) -> str:
    short = name.rpartition("}")[2]
    return "a place" if short.startswith("GPS") else _LABELS.get(short, "other metadata")
