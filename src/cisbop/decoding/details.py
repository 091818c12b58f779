"""The details that pictures are filtered by: from a file's metadata, its sidecars and its name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from PIL.ExifTags import Base

from cisbop.decoding.dates import date_in_name, date_in_tag, date_in_takeout
from cisbop.decoding.embedded import Embedded, exif_text, read_embedded, tag_text
from cisbop.decoding.formats import format_of
from cisbop.decoding.metadata import ignoring_damage
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.decoding.tiff_tags import is_raw_tiff
from cisbop.decoding.xmp import read_xmp

_Properties = Mapping[str, Sequence[str]]

_IPTC_KEYWORDS = (2, 25)
_XMP_DATES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
_COMPANY = re.compile(r"[ ,]+(camera|co|company|corp|corporation|imaging|inc|optical)\b.*", re.I)
# What cameras write for a lens that tells them nothing, such as "----" or "0.0 mm f/0.0".
_NO_LENS = re.compile(r"[-0./ fm]*|unknown.*|n/a", re.I)


class Details(NamedTuple):
    """What is known of a picture beside its pixels. No position is ever read.

    Attributes:
        captured: ISO text, with or without a time: ``2019-07-21T10:15:00`` or ``2019-07-21``.
        camera: Its maker and model.
        lens: Its model.
        rating: From 0 to 5 stars, or -1 for a rejected picture.
        keywords: Without repeats, in the order in which they were written.
        format: ``JPEG``, ``PNG``, ``RAW`` or another of the names in `formats`.
    """

    captured: str | None = None
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    keywords: tuple[str, ...] = ()
    format: str | None = None


def read_details(data: bytes, name: str, sidecars: Mapping[str, bytes]) -> Details:
    """The details of the file `name`, given its bytes and its sidecars' bytes by their names.

    No pixels are decoded, and damaged metadata counts as absent. Ratings and keywords in an
    .xmp sidecar replace those in the file, since that is where photo managers save changes.
    """
    kind = format_of(data)
    with pillow_settings:
        with ignoring_damage():
            kind = "RAW" if kind == "TIFF" and is_raw_tiff(data) else kind
        embedded = read_embedded(data, kind or "")
    tags, xmp = embedded.tags, _properties(embedded.xmp)
    xmp["dc:subject"] = [*xmp.get("dc:subject", ()), *_older_keywords(embedded)]
    for sidecar in _ending_in(".xmp", sidecars):
        xmp |= _properties(sidecar)

    def values(tag: Base, *properties: str) -> list[str]:
        return _tidy([tag_text(tags.get(tag, "")), *_values(xmp, properties)])

    dates = [*values(Base.DateTimeOriginal), *values(Base.DateTimeDigitized, *_XMP_DATES)]
    captured = _first(map(date_in_tag, dates))
    captured = captured or _first(map(date_in_takeout, _ending_in(".json", sidecars)))
    lenses = values(Base.LensModel, "exifEX:LensModel", "aux:Lens")
    return Details(
        captured or date_in_name(re.split(r"[/\\]", name)[-1]),
        _camera(_first(values(Base.Make, "tiff:Make")), _first(values(Base.Model, "tiff:Model"))),
        _first(lens for lens in lenses if not _NO_LENS.fullmatch(lens)),
        _rating([*xmp.get("xmp:Rating", ()), *values(Base.Rating)]),
        _without_repeats(_tidy(xmp["dc:subject"])),
        kind,
    )


def _ending_in(suffix: str, sidecars: Mapping[str, bytes]) -> list[bytes]:
    """Longer names come last, so that IMG.CR2.xmp overrides an IMG.xmp that a JPEG shares."""
    names = sorted(sidecars, key=lambda name: (len(name), name))
    return [sidecars[name] for name in names if name.lower().endswith(suffix)]


def _properties(packet: bytes) -> dict[str, list[str]]:
    with ignoring_damage():
        return read_xmp(packet) if packet else {}
    return {}


def _values(xmp: _Properties, properties: Iterable[str]) -> list[str]:
    return [value for name in properties for value in xmp.get(name, ())]


def _older_keywords(embedded: Embedded) -> list[str]:
    """Those in IPTC, and those that Windows writes to EXIF, in UTF-16 with semicolons."""
    windows = exif_text(Base.XPKeywords, embedded.tags.get(Base.XPKeywords, b""))
    return [*map(tag_text, embedded.iptc.get(_IPTC_KEYWORDS, ())), *windows.split(";")]


def _tidy(texts: Iterable[str]) -> list[str]:
    """Without padding or blanks, and with accents composed, as they are when typed."""
    tidied = (" ".join(text.replace("\0", " ").split()) for text in texts)
    return [unicodedata.normalize("NFC", text) for text in tidied if text]


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)


def _without_repeats(keywords: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for keyword in keywords:
        first.setdefault(keyword.casefold(), keyword)
    return tuple(first.values())


def _camera(make: str | None, model: str | None) -> str | None:
    """The maker is named once: ``NIKON CORPORATION`` and ``NIKON D3100`` give the latter."""
    if not make or not model:
        return model or make
    make = _COMPANY.sub("", make)
    is_named = set(make.casefold().split()) & set(model.casefold().split())
    return model if is_named else f"{make} {model}"


def _rating(written: Iterable[str]) -> int | None:
    for text in written:
        with suppress(ValueError):
            if -1 <= float(text) <= 5:
                return round(float(text))
    return None
