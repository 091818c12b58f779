"""Reading the properties of an XMP packet (ISO 16684-1)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from cisbop.text import decode_text

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
# Properties go by namespace, since names recur: MicrosoftPhoto:Rating is a percentage.
_PREFIXES = {
    "http://cipa.jp/exif/1.0/": "exifEX",
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://ns.adobe.com/exif/1.0/aux/": "aux",
    "http://ns.adobe.com/lightroom/1.0/": "lr",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://ns.adobe.com/tiff/1.0/": "tiff",
    "http://ns.adobe.com/xap/1.0/": "xmp",
    "http://ns.adobe.com/xmp/1.0/DynamicMedia/": "xmpDM",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://www.digikam.org/ns/1.0/": "digiKam",
}


def read_xmp(packet: bytes) -> dict[str, list[str]]:
    """Each property's values, under names such as ``dc:subject``. Raises on damaged XML.

    Nested descriptions are left out: they describe the files that this one was made from.
    """
    properties: dict[str, list[str]] = {}
    for description in _root(packet).iterfind(f"{_RDF}Description"):
        properties |= {_prefixed(name): [value] for name, value in description.items()}
        for element in description:
            items = element.findall(f"*/{_RDF}li") if len(element) else [element]
            properties[_prefixed(element.tag)] = [item.text or "" for item in items]
    return properties


def all_values(packet: bytes) -> Iterator[tuple[str, str]]:
    """Each item of each property, which is named ``{namespace}name``. A structure is one text."""
    for description in _root(packet):
        yield from description.items()
        for field in description:
            for item in field.findall(f"*/{_RDF}li") or [field]:
                yield field.tag, " ".join(text for part in item.iter() for text in _texts(part))


def _texts(element: Element) -> list[str]:
    """Without the language, and the syntax of RDF."""
    return [element.text or "", *(v for name, v in element.items() if "www.w3.org" not in name)]


def _root(packet: bytes) -> Element:
    from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

    text = decode_text(packet)
    root: Element = fromstring(text[text.find("<") : text.rfind(">") + 1])
    return next(root.iter(f"{_RDF}RDF"), root)


def _prefixed(name: str) -> str:
    namespace, _, local = name.removeprefix("{").rpartition("}")
    return f"{_PREFIXES.get(namespace, namespace)}:{local}"
