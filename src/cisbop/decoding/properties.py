"""What a file and its sidecars say about a picture, under one kind of name.

A name is a source and a property, such as ``EXIF Make`` or ``sidecar xmp:Rating``.
"""

import re
from collections.abc import Mapping
from typing import TypeAlias

from PIL.ExifTags import Base

from cisbop.decoding.dates import date_in_name, date_in_takeout
from cisbop.decoding.embedded import Embedded, exif_text, tag_text
from cisbop.decoding.formats import TAKEOUT_LENGTH
from cisbop.decoding.metadata import ignoring_damage
from cisbop.decoding.xmp import read_xmp

Properties: TypeAlias = dict[str, list[str]]

_IPTC = {"ObjectName": 5, "Keywords": 25, "DateCreated": 55, "TimeCreated": 60, "Caption": 120}
_TREES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_REJECTS = {"xmpDM:pick": "-1", "digiKam:PickLabel": "1"}


def of_file(embedded: Embedded, name: str) -> Properties:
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


def of_sidecars(sidecars: Mapping[str, bytes], name: str, kind: str) -> Properties:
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
