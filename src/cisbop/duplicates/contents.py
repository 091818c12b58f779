"""What one file holds: its picture, how that is stored, and everything else.

Its *extras* are all that is not its picture: metadata, other pictures, video, unknown data. Only
what is known to be a program's bookkeeping is passed over. Anything else counts, so that an
unknown camera's additions make a file worth keeping.
"""

import hashlib
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import get_sampling

from cisbop.decoding.dates import date_in_tag
from cisbop.decoding.decode import decode
from cisbop.decoding.embedded import Embedded, all_values, read_embedded, tag_text
from cisbop.decoding.formats import RAW_SUFFIXES, format_of
from cisbop.decoding.loader import ignoring_damage, pillow_settings
from cisbop.decoding.samples import (
    COMMENT,
    PHOTOSHOP,
    SECOND_PICTURE,
    UNKNOWN,
    ColourSpace,
    colour_space,
    is_deep,
    open_header,
    samples_digest,
    unknown_parts,
)
from cisbop.query.fields import Entry

FINEST = 1024
"""The short side, in pixels, to which larger pictures are reduced to be aligned."""

Author = Literal["person", "camera", "program"]
_DATE, CAMERA_RECORD, _DAMAGED = "a date", "the camera's record", "damaged metadata"

# How the pixels are laid out, and which program wrote the file when.
_BOOKKEEPING = re.compile(
    r"""NewSubfileType | (?:Exif)?Image(?:Width|Length|Height) | Pixel[XY]Dimension | BitsPerSample
    | Compression | PhotometricInterpretation | FillOrder | (?:Strip|Tile)\w+ | RowsPerStrip
    | Orientation | SamplesPerPixel | SampleFormat | PlanarConfiguration | Predictor | ColorMap
    | JPEGTables | YCbCr\w+ | ReferenceBlackWhite | [XY]Resolution | ResolutionUnit | PageNumber
    | ColorSpace | ColorMode | ICCProfile | InterColorProfile | WhitePoint | PrimaryChromaticities
    | ExifOffset | GPSInfo | ExifInteroperabilityOffset | XMLPacket | (?:Exif|FlashPix)Version
    | ComponentsConfiguration | CompressedBitsPerPixel | (?:Processing)?Software | CreatorTool
    | JpegIF\w+ | GPSVersionID | MetadataDate | xmptk | about | format""",
    re.VERBOSE | re.IGNORECASE,
)
_ENCODER_STAMP = re.compile(
    r"CREATOR: gd-jpeg.*|Lavc\d\S*|Created with (?:The )?GIMP|File written by Adobe Photoshop.*"
    r"|Intel\(R\) JPEG Library.*|Optimized by JPEGmini.*"
)
_TEXT_BOOKKEEPING = re.compile("(?:XML|date|icc|jpeg|png|tiff):|Raw profile type (?:exif|xmp)")
# When it was taken, which people correct; when it became a file; and when that was last saved.
_DATES: dict[str, Author] = {
    **dict.fromkeys(("DateTimeOriginal", "DateCreated", "55"), "person"),
    **dict.fromkeys(("DateTimeDigitized", "CreateDate", "DateAcquired", "Creation Time"), "camera"),
    **dict.fromkeys(("DateTime", "ModifyDate"), "program"),
}
# The names that EXIF, XMP and PNG have for what people enter, and IPTC's numbers for it.
_ENTERED = {
    "a rating": "Rating RatingPercent",
    "keywords": "subject XPKeywords 25",
    "a caption": "description ImageDescription Description title XPTitle XPSubject Title 5 120",
    "a title": "DocumentName PageName",
    "an author": "creator Artist XPAuthor Author rights Copyright CameraOwnerName 80 116",
    COMMENT: "UserComment XPComment Comment comment",
    "a place": "GPSLatitudeRef GPSLongitudeRef",
    "layers": "37724",
}
_LABEL_OF = {name: label for label, names in _ENTERED.items() for name in names.split()}
_IPTC_BOOKKEEPING = {0, 60, 62, 63, 65, 70}  # Versions, and times that repeat those of EXIF.
_XMP_OF_PROGRAMS = re.compile(
    r"/(?:tiff/|exif/|camera-raw-|hdr-gain-map|HDRGainMap|mm/}(?!Versions))|darktable|gimp\.org"
    r"|ns\.google|}(?:LegacyIPTCDigest|DocumentAncestors|PMVersion)$"
)


class Extra(NamedTuple):
    """One thing that a file holds. `label` names it for people, as in "has a rating"."""

    label: str
    author: Author
    value: object

    @property
    def description(self) -> str:
        is_quoted = (self.author == "person" or self.label == _DATE) and isinstance(self.value, str)
        return f"has {self.label}: “{self.value:.200}”" if is_quoted else f"has {self.label}"


def extras_not_in(held: frozenset[Extra], by: frozenset[Extra]) -> list[str]:
    """Those of `held` that `by` does not have exactly, in words."""
    return sorted({extra.description for extra in held - by})


def missed_extras(held: frozenset[Extra], by: frozenset[Extra]) -> list[str]:
    """What a person would miss: their own entries, and any kind of thing that `by` has none of.

    Each program writes a camera's record again in its own way, so those values may differ.
    """
    kinds = {extra.label for extra in by}
    of_new_kinds = {each for each in held if each.author == "camera" and each.label not in kinds}
    return extras_not_in(
        frozenset(of_new_kinds | {each for each in held if each.author == "person"}), by
    )


def _read_extras(data: bytes, kind: str, embedded: Embedded) -> frozenset[Extra]:
    """The extras of a file of the format `kind`."""
    found = {*_xmp(embedded.xmp), *_texts(embedded)}
    found.update(*(_field(name, text, "program") for name, text in embedded.exif_fields()))
    for (record, number), values in embedded.iptc.items():
        if record == 2 and number not in _IPTC_BOOKKEEPING:
            found.update(*(_field(str(number), tag_text(value), "person") for value in values))
    for label, content in unknown_parts(data, kind):
        if label == COMMENT:
            found.update(_field("Comment", tag_text(content), "person"))
        else:
            found.add(Extra(label, "program" if label == PHOTOSHOP else "camera", content))
    # When a file was last saved matters only if nothing else says how old the picture is.
    saves = {each for each in found if (each.label, each.author) == (_DATE, "program")}
    if any(each.label == _DATE for each in found - saves):
        return frozenset(found - saves)
    return frozenset(found - saves | {each._replace(author="camera") for each in saves})


def _field(name: str, text: str, author: Author) -> Iterator[Extra]:
    """A named value, spelled alike wherever it is stored. `author` is for unknown names."""
    text = " ".join(text.replace("\0", " ").split())
    is_unset = not text or (name in ("Rating", "RatingPercent", "pick") and text == "0")
    if is_unset or _BOOKKEEPING.fullmatch(name) or _ENCODER_STAMP.fullmatch(text):
        return
    if name in _LABEL_OF:
        yield Extra(_LABEL_OF[name], "person", text)
    elif name in _DATES:
        date = date_in_tag(text) or text
        yield Extra(_DATE, _DATES[name], date[:10])  # IPTC repeats only the day.
        if _DATES[name] != "program":
            yield Extra("other metadata", "program", (name, text))
    elif name in ("GPSLatitude", "GPSLongitude"):
        # Programs share the degrees out among minutes and seconds in different ways.
        parts = enumerate(re.findall(r"\d[\d.]*(?:/[1-9]\d*)?", text))
        degrees = sum(float(Fraction(part)) / 60**power for power, part in parts)
        yield Extra("a place", "person", (name, round(degrees, 4)))
        yield Extra("a place", "program", (name, text))
    elif author == "person":
        yield Extra("other metadata", author, f"{name}: {text}")
    else:
        author = "camera" if name in ("Make", "Model", "MakerNote") else author
        yield Extra(CAMERA_RECORD if author == "camera" else "other metadata", author, (name, text))


def _xmp(packet: bytes) -> Iterator[Extra]:
    """Each value under the name of its property, so that order and spelling do not matter."""
    try:
        for name, text in all_values(packet) if packet else ():
            author: Author = "program" if _XMP_OF_PROGRAMS.search(name) else "person"
            yield from _field(name.rpartition("}")[2], text, author)
    except (SyntaxError, ValueError):
        yield Extra(_DAMAGED, "person", packet)


def _texts(embedded: Embedded) -> Iterator[Extra]:
    """ImageMagick spells its source's metadata out again, under keys such as exif:Make."""
    for key, text in embedded.texts:
        prefix, _, name = key.rpartition(":")
        is_repeated = bool(embedded.exif) and (prefix == "exif" or key == "unknown")
        if is_repeated or _TEXT_BOOKKEEPING.match(key):
            continue
        if block := re.match("Raw profile type (8bim|iptc)?", key):
            yield Extra(PHOTOSHOP, "program", text) if block[1] else Extra(UNKNOWN, "camera", text)
        else:
            yield from _field(name, text, "program" if prefix else "person")


class Contents:
    """Read from a file's bytes when it is first asked for. It serves one thread."""

    def __init__(self, entry: Entry, data: bytes) -> None:
        self.data, self.format, self.size = data, str(format_of(data)), (entry.width, entry.height)
        self.pixels = entry.width * entry.height
        self._is_raw = entry.format == "RAW" or Path(entry.location).suffix.lower() in RAW_SUFFIXES

    @cached_property
    def preview(self) -> Image.Image:
        """As large as aligning needs it."""
        image = decode(self.data, FINEST).image
        return image.reduce(factor) if (factor := min(image.size) // FINEST) > 2 else image

    def picture(self, short_side: int) -> Image.Image:
        """The picture with at least this short side, or else at its full size."""
        is_enough = min(self.preview.size) >= min(short_side, *self.size)
        return self.preview if is_enough else decode(self.data, short_side).image

    @cached_property
    def is_more_than_a_picture(self) -> bool:
        """True if it holds more than the picture that it shows, as a RAW file or an animation."""
        is_unknown = self._header.format is None and self.format != "JXL"
        if self._is_raw or is_unknown or self.format in ("RAW", "PSD", "ICO"):
            return True
        # A JPEG's further pictures are previews and maps, which count among its extras.
        return self.format != "JPEG" and getattr(self._header, "is_animated", False)

    @cached_property
    def extras(self) -> frozenset[Extra]:
        with pillow_settings, ignoring_damage():
            extras = _read_extras(self.data, self.format, self._embedded)
            return extras | frozenset(self._hidden_extras())
        return frozenset([Extra(_DAMAGED, "person", self.data)])

    @property
    def is_lossless(self) -> bool:
        if self.format == "WEBP":
            return b"VP8 " not in self.data
        is_jpeg_inside = "jpeg" in str(self._header.info.get("compression"))
        return self.format in ("BMP", "PNG", "TIFF") and not is_jpeg_inside

    @property
    def has_full_colour(self) -> bool:
        """Whether it is a JPEG whose colour is not stored at half the resolution."""
        return get_sampling(self._header) == 0

    @property
    def encoding(self) -> str:
        """The same for all the files that one camera or program saved with the same settings."""
        tables = getattr(self._header, "quantization", None)
        return hashlib.sha256(repr((self.format, self.pixels, tables)).encode()).hexdigest()[:16]

    @cached_property
    def shot(self) -> tuple[str, str, str]:
        """Its time, fraction of a second and exposure, which tell the frames of a burst apart."""
        with ignoring_damage():
            tags = self._photo_tags
            time = re.sub(r"\D", "", str(tags.get(Base.DateTimeOriginal, ""))).strip("0")
            fraction = str(tags.get(Base.SubsecTimeOriginal, "")).strip("\0 ")
            exposure = tags.get(Base.ExposureTime, "")
            return time, fraction and fraction.ljust(9, "0"), exposure and f"{float(exposure):.1e}"
        return "", "", ""

    @property
    def is_from_camera(self) -> bool:
        """Whether it has a capture time, and is laid out as cameras and phones do it.

        That is as HEIC, or as a JPEG of the recorded size that starts with its EXIF. Most programs
        put a JFIF segment first.
        """
        sides = {self._photo_tags.get(tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight)}
        is_untouched = self.data[6:10] == b"Exif" and sides in ({None}, set(self.size))
        return bool(self.shot[0]) and (is_untouched or self.format == "HEIF")

    @cached_property
    def colour_space(self) -> ColourSpace:
        return colour_space(self._header, self._embedded.exif)

    @cached_property
    def samples(self) -> bytes | None:
        return samples_digest(self.data)

    def _hidden_extras(self) -> Iterator[Extra]:
        """What neither its readable metadata nor its eight-bit colours show."""
        header = self._header
        if not self._embedded.exif and len(exif := header.info.get("exif") or b"") > 20:
            yield Extra(_DAMAGED, "person", exif)
        if is_deep(header):
            yield Extra("more than 8 bits a channel", "camera", None)
        if header.info.get("depth_images") or header.info.get("aux"):
            yield Extra(SECOND_PICTURE, "camera", None)
        is_maybe_clear = header.has_transparency_data or self.format == "JXL"
        if is_maybe_clear and decode(self.data, keep_alpha=True).image.mode == "RGBA":
            yield Extra("transparency", "camera", None)

    @cached_property
    def _embedded(self) -> Embedded:
        with pillow_settings:
            return read_embedded(self.data, self.format)

    @cached_property
    def _photo_tags(self) -> dict[int, Any]:
        with pillow_settings, ignoring_damage():
            return dict(self._embedded.exif.get_ifd(IFD.Exif))
        return {}

    @cached_property
    def _header(self) -> Image.Image:
        """Opened, and never loaded. Pillow cannot open every file that `decode` reads."""
        with pillow_settings, ignoring_damage():
            return open_header(self.data)
        return Image.Image()
