"""Reading the simple properties of an XMP packet (ISO 16684-1)."""

from cisbop.text import decode_text

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
# Properties go by namespace, since names recur: MicrosoftPhoto:Rating is a percentage.
_PREFIXES = {
    "http://cipa.jp/exif/1.0/": "exifEX",
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://ns.adobe.com/exif/1.0/aux/": "aux",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://ns.adobe.com/tiff/1.0/": "tiff",
    "http://ns.adobe.com/xap/1.0/": "xmp",
    "http://purl.org/dc/elements/1.1/": "dc",
}


def read_xmp(packet: bytes) -> dict[str, list[str]]:
    """Each property's values, under names such as ``dc:subject``. Raises on damaged XML.

    Nested descriptions are left out: they describe the files that this one was made from.
    """
    from defusedxml.ElementTree import fromstring  # type: ignore[import-untyped]

    text = decode_text(packet)
    root = fromstring(text[text.find("<") : text.rfind(">") + 1])
    properties: dict[str, list[str]] = {}
    for description in next(root.iter(f"{_RDF}RDF")).iterfind(f"{_RDF}Description"):
        properties |= {_prefixed(name): [value] for name, value in description.items()}
        for element in description:
            items = element.findall(f"*/{_RDF}li") if len(element) else [element]
            properties[_prefixed(element.tag)] = [item.text or "" for item in items]
    return properties


def _prefixed(name: str) -> str:
    namespace, _, local = name.removeprefix("{").rpartition("}")
    return f"{_PREFIXES.get(namespace, namespace)}:{local}"
