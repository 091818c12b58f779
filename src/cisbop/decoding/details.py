"""The details that pictures are filtered by: from a file's metadata, its sidecars and its name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, filterfalse
from typing import NamedTuple, TypeAlias

from PIL.ExifTags import Base

from cisbop.decoding.dates import date_in_name, date_in_tag, date_in_takeout, in_some_time_zone
from cisbop.decoding.embedded import Embedded, exif_text, read_embedded, read_xmp, tag_text
from cisbop.decoding.formats import TAKEOUT_LENGTH, format_of, is_raw_tiff
from cisbop.decoding.loader import ignoring_damage, pillow_settings

# What a file and its sidecars say about a picture, under one kind of name. A name is a source and a
# property, such as ``EXIF Make`` or ``sidecar xmp:Rating``.
Properties: TypeAlias = dict[str, list[str]]

_IPTC = {"ObjectName": 5, "Keywords": 25, "DateCreated": 55, "TimeCreated": 60, "Caption": 120}
_TREES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_REJECTS = {"xmpDM:pick": "-1", "digiKam:PickLabel": "1"}


# Where each detail is looked for. Sidecars come first, since photo managers save a person's
# changes there. The file's own blocks follow in the order of the Metadata Working Group.
_SOURCES = {
    "captured": (
        "sidecar exif:DateTimeOriginal",
        "sidecar photoshop:DateCreated",
        "Takeout date",
        "EXIF DateTimeOriginal",
        "newer IPTC DateCreated",
        "XMP exif:DateTimeOriginal",
        "XMP photoshop:DateCreated",
        "IPTC DateCreated",
        # These tell when the file was made, which for a scan is not when the picture was.
        "sidecar xmp:CreateDate",
        "EXIF DateTimeDigitized",
        "XMP xmp:CreateDate",
        "PNG Creation Time",
        "original's Takeout date",
        "name date",
    ),
    "make": ("sidecar tiff:Make", "EXIF Make", "XMP tiff:Make"),
    "model": ("sidecar tiff:Model", "EXIF Model", "XMP tiff:Model"),
    "lens": (
        "sidecar exifEX:LensModel",
        "sidecar aux:Lens",
        "EXIF LensModel",
        "XMP exifEX:LensModel",
        "XMP aux:Lens",
    ),
    "rating": ("sidecar xmp:Rating", "XMP xmp:Rating", "EXIF Rating"),
    "rejected": ("sidecar rejected", "XMP rejected"),
    "keywords": (
        "sidecar dc:subject",
        "newer IPTC Keywords",
        "XMP dc:subject",
        "IPTC Keywords",
    ),
    "title": (
        "sidecar dc:title",
        "newer IPTC ObjectName",
        "XMP dc:title",
        "IPTC ObjectName",
        "EXIF XPTitle",
        "PNG Title",
    ),
    "description": (
        "sidecar dc:description",
        "newer IPTC Caption",
        "XMP dc:description",
        "IPTC Caption",
        "EXIF ImageDescription",
        "PNG Description",
    ),
    "iso": (
        "sidecar exifEX:PhotographicSensitivity",
        "sidecar exif:ISOSpeedRatings",
        "EXIF ISOSpeedRatings",
        "XMP exifEX:PhotographicSensitivity",
        "XMP exif:ISOSpeedRatings",
    ),
}
_WINDOWS_KEYWORDS = "EXIF XPKeywords"
_EXIF_TAGS = [
    Base[source.removeprefix("EXIF ")]
    for source in chain(*_SOURCES.values(), [_WINDOWS_KEYWORDS])
    if source.startswith("EXIF ")
]
_COMPANY = re.compile(r"[ ,]+(camera|co|company|corp|corporation|imaging|inc|optical)\b.*", re.I)
# What cameras write for a lens that tells them nothing, such as "----" or "0.0 mm f/0.0".
_NO_LENS = re.compile(r"[-0./ fm]*|unknown.*|n/a", re.I)
# What cameras and programs leave in a description: "OLYMPUS DIGITAL CAMERA", JSON or XML.
_NO_CAPTION = re.compile(r"[A-Z ]*((?i:digital (still )?camera)|DSC)|default|{.*}|<.*>|ImageJ=.*")


class Details(NamedTuple):
    """What is known of a picture beside its pixels. No position is ever read.

    Attributes:
        captured: ISO text, with or without a time: ``2019-07-21T10:15:00`` or ``2019-07-21``.
        camera: Its maker and model.
        lens: Its model.
        rating: From 0 to 5 stars, or -1 for a rejected picture.
        keywords: Without repeats, in the order in which they were written.
        format: ``JPEG``, ``PNG``, ``RAW`` or another of the names in `formats`.
        caption: The title and the description, a line each.
        iso: The camera's sensitivity.
    """

    captured: str | None = None
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    keywords: tuple[str, ...] = ()
    format: str | None = None
    caption: str | None = None
    iso: int | None = None


def read_details(data: bytes, name: str, sidecars: Mapping[str, bytes]) -> Details:
    """The details of the file `name`, given its bytes and its sidecars' bytes by their names.

    No pixels are decoded, and damaged metadata counts as absent.
    """
    kind, name = format_of(data), re.split(r"[/\\]", name)[-1]
    with pillow_settings:
        with ignoring_damage():
            kind = "RAW" if kind == "TIFF" and is_raw_tiff(data) else kind
        embedded = read_embedded(data, kind or "", _EXIF_TAGS)
    found = _properties_of_file(embedded, name) | _properties_of_sidecars(
        sidecars, name, kind or ""
    )

    def of_each_source(detail: str) -> list[str]:
        return _tidy(value for source in _SOURCES[detail] for value in found.get(source, ()))

    def of_first_source(detail: str) -> list[str]:
        return _tidy(next((found[source] for source in _SOURCES[detail] if source in found), ()))

    # The group says nothing of the keywords that Windows writes, so they come on top.
    windows = [] if "sidecar dc:subject" in found else found.get(_WINDOWS_KEYWORDS, [])
    windows = _tidy(keyword for text in windows for keyword in text.split(";"))
    # XMP gives a text in each language, the default first.
    texts = [*of_first_source("title")[:1], *of_first_source("description")[:1]]
    return Details(
        _captured(found),
        _camera(_first(of_each_source("make")), _first(of_each_source("model"))),
        _first(lens for lens in of_each_source("lens") if not _NO_LENS.fullmatch(lens)),
        -1 if of_first_source("rejected") else _rating(of_each_source("rating")),
        _without_repeats([*of_first_source("keywords"), *windows]),
        kind,
        "\n".join(_without_repeats(filterfalse(_NO_CAPTION.fullmatch, texts))) or None,
        _iso(of_each_source("iso")),
    )


def _properties_of_file(embedded: Embedded, name: str) -> Properties:
    """From EXIF, XMP, IPTC, a PNG's texts and the file's name."""
    iptc = {key: [*map(tag_text, embedded.iptc.get((2, at), ()))] for key, at in _IPTC.items()}
    iptc["DateCreated"] = ["T".join([*iptc["DateCreated"][:1], *iptc["TimeCreated"][:1]])]
    source = "newer IPTC" if embedded.is_iptc_newer else "IPTC"
    found = {
        **{f"EXIF {Base(tag).name}": [_text(tag, value)] for tag, value in embedded.tags.items()},
        **{f"XMP {key}": values for key, values in _of_xmp(embedded.xmp).items()},
        **{f"PNG {key}": [text] for key, text in embedded.texts},
        **{f"{source} {key}": values for key, values in iptc.items()},
        "name date": [date_in_name(name) or ""],
    }
    return {key: values for key, values in found.items() if any(values)}


def _properties_of_sidecars(sidecars: Mapping[str, bytes], name: str, kind: str) -> Properties:
    """From the sidecars of the file `name`, whose format is `kind`. An empty value counts."""
    found: Properties = {}
    own_kinds = {name.rpartition(".")[2].upper(), kind}
    # Longer names come last, so that IMG.CR2.xmp overrides an IMG.xmp that a JPEG shares.
    for sidecar in sorted(sidecars, key=lambda each: (len(each), each)):
        if sidecar.lower().endswith(".xmp"):
            xmp = _of_xmp(sidecars[sidecar])
            meant_for = {each.upper() for each in xmp.get("photoshop:SidecarForExtension", ())}
            if meant_for <= own_kinds or sidecar.lower() == f"{name.lower()}.xmp":
                found |= {f"sidecar {key}": values for key, values in xmp.items()}
        elif taken := date_in_takeout(sidecars[sidecar]):
            # Only its name suggests that IMG-edited.jpg shows what IMG.jpg.json describes.
            stem = re.sub(r"(\(\d+\))?\.\w+$", "", name.lower())[:TAKEOUT_LENGTH]
            is_own = sidecar.lower().startswith(stem)
            found["Takeout date" if is_own else "original's Takeout date"] = [taken]
    return found


def _text(tag: int, value: object) -> str:
    """Bytes are text here, unless they are in Windows' own tags."""
    is_text = isinstance(value, bytes) and not Base(tag).name.startswith("XP")
    return tag_text(value) if is_text else exif_text(tag, value)


def _of_xmp(packet: bytes) -> Properties:
    """Keywords take in their parents, and any program's flag becomes the property ``rejected``."""
    xmp: Properties = {}
    with ignoring_damage():
        xmp = read_xmp(packet) if packet else {}
    for tree, separator in _TREES.items():
        for path in xmp.get(tree, ()):
            xmp.setdefault("dc:subject", []).extend(path.split(separator))
    if flags := [xmp[flag] == [value] for flag, value in _REJECTS.items() if flag in xmp]:
        xmp["rejected"] = ["yes"] if any(flags) else []
    return xmp


def _captured(found: Properties) -> str | None:
    """The first date, unless a later one agrees with it and tells the time on the clock."""
    dates = {
        source: date
        for source in _SOURCES["captured"]
        if (date := _first(map(date_in_tag, found.get(source, ()))))
    }
    if not dates:
        return None
    (source, first), *others = dates.items()
    timed = [date for _, date in others if "T" in date]
    if source == "Takeout date":
        return _first(date for date in timed if in_some_time_zone(first, date)) or first
    return _first(date for date in timed if date.startswith(first)) or first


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


def _iso(written: Iterable[str]) -> int | None:
    """EXIF may hold several numbers, of which the first counts. 0 stands for unknown."""
    numbers = (re.match(r"[1-9]\d{0,8}", text, re.ASCII) for text in written)
    return next((int(number[0]) for number in numbers if number), None)
