"""Finding a file's EXIF, XMP and IPTC blocks in each format, without decoding any pixels.

XMP's properties are read as ISO 16684-1 lays them out.
"""

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Rational
from typing import Any
from xml.etree.ElementTree import Element

from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPSTAGS, IFD, TAGS, Base
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.decoding.formats import box_content, first_page_tags
from cisbop.decoding.loader import ignoring_damage
from cisbop.text import decode_text

_PSD_IPTC, _PSD_EXIF, _PSD_XMP, _PSD_IPTC_DIGEST = 1028, 1058, 1060, 1061
_CR3_TAGS = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_CR3_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_CAMERA_AND_DATE = {Base.Model, Base.DateTimeOriginal}
_LARGEST_BLOCK = 1 << 24  # What a compressed block may unpack to.


class Embedded:
    """The blocks of one file. Where a tag occurs twice, the first one counts."""

    def __init__(self, wanted: Sequence[int]) -> None:
        self._wanted = {*wanted, *_CAMERA_AND_DATE}
        self.tags: dict[int, Any] = {}
        self.exif = Image.Exif()
        self.xmp = b""
        self.iptc: dict[tuple[int, int], list[bytes]] = {}
        self.is_iptc_newer = False
        """Whether a program that knows no XMP has changed the IPTC since the two were in step."""
        self.texts: list[tuple[str, str]] = []

    def exif_fields(self) -> Iterator[tuple[str, str]]:
        """The name and text of every tag."""
        others = ((TAGS, IFD.Exif), (TAGS, IFD.IFD1), (GPSTAGS, IFD.GPSInfo))
        for names, tags in [
            (TAGS, dict(self.exif)),
            *((n, self.exif.get_ifd(i)) for n, i in others),
        ]:
            yield from ((names.get(t, str(t)), exif_text(t, value)) for t, value in tags.items())

    def add_exif(self, exif: Image.Exif) -> None:
        self.exif = self.exif or exif
        for tag in self._wanted:
            with ignoring_damage():
                if value := exif.get(tag) or exif.get_ifd(IFD.Exif).get(tag):
                    self.tags.setdefault(tag, value)

    def add_info(self, info: Mapping[Any, Any]) -> None:
        """The EXIF and XMP of a Pillow image's `info`."""
        self.xmp = self.xmp or info.get("xmp") or b""
        holder = Image.Image()  # It knows the several spellings of EXIF in PNG.
        holder.info = dict(info)
        self.add_exif(holder.getexif())

    def add_iptc_block(self, block: bytes) -> None:
        """IPTC's records, bare or among Photoshop's resources."""
        at = block.find(b"\x1c", max(0, block.find(b"8BIM\x04\x04")))
        while block[at : at + 1] == b"\x1c":
            end = at + 5 + int.from_bytes(block[at + 3 : at + 5])
            self.iptc.setdefault((block[at + 1], block[at + 2]), []).append(block[at + 5 : end])
            at = end

    def add_iptc(self, image: Any) -> None:
        from PIL.IptcImagePlugin import getiptcinfo

        for field, found in (getiptcinfo(image) or {}).items():
            self.iptc[field] = [*filter(None, found if isinstance(found, list) else [found])]


def exif_text(tag: int, value: Any) -> str:
    """Any tag's value in one spelling, whichever program wrote it."""
    if Base.XPTitle <= tag <= Base.XPSubject:
        with suppress(TypeError, ValueError):
            return bytes(value).decode("utf-16-le", "replace")
    if tag == Base.UserComment and isinstance(value, bytes):  # Eight bytes name its encoding.
        return decode_text(value[8:].replace(b"\0", b""))
    if isinstance(value, tuple):
        return ",".join(exif_text(tag, each) for each in value)
    if isinstance(value, bytes):
        return value.hex() if value.strip(b"\0 ") else ""
    return f"{float(value):.10g}" if isinstance(value, Rational) else tag_text(value)


def tag_text(tag: object) -> str:
    """Pillow reads EXIF's text as Latin-1, but most programs write UTF-8."""
    text = tag.encode("latin-1", "replace") if isinstance(tag, str) else tag
    if not isinstance(text, bytes):
        return str(text)
    text = text.partition(b"\0")[0]
    return text.decode("ascii") if text.isascii() else decode_text(text)


def read_embedded(data: bytes, kind: str, tags: Sequence[int] = ()) -> Embedded:
    """As much as can be read from a file in the format `kind`. EXIF's `tags` are looked up."""
    found = Embedded(tags)
    for read in _READERS.get(kind, ()):
        with ignoring_damage():
            read(data, found)
    return found


def _jpeg(data: bytes, found: Embedded) -> None:
    image = JpegImageFile(io.BytesIO(data))
    with ignoring_damage():
        found.add_info(image.info)
    found.add_iptc(image)
    resources = image.info.get("photoshop", {})
    digest = hashlib.md5(resources.get(_PSD_IPTC, b""), usedforsecurity=False).digest()
    found.is_iptc_newer = resources.get(_PSD_IPTC_DIGEST, digest) != digest


def _png(data: bytes, found: Embedded) -> None:
    """Pillow reaches the chunks behind the pixels only by decoding those, so they are skipped."""
    file = io.BytesIO(data)
    file.seek(8)
    stream = PngImagePlugin.PngStream(file)
    with ignoring_damage():
        while (chunk := stream.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
                stream.call(kind, start, length)
                found.texts += stream.im_text.items()
                stream.im_text.clear()  # A key may come again.
            file.seek(start + length + 4)

    def raw_profile(name: str) -> bytes:
        """ImageMagick writes a block as three lines of heading and then hexadecimal digits."""
        lines = stream.im_info.get(f"Raw profile type {name}", "").split("\n")
        return bytes.fromhex("".join(lines[3:]))

    found.xmp = raw_profile("xmp")
    found.add_info(stream.im_info)
    found.add_iptc_block(raw_profile("iptc") or raw_profile("8bim"))


def _gif(data: bytes, found: Embedded) -> None:
    found.xmp = data.partition(b"\x0bXMP DataXMP")[2].partition(b"\x01\xff\xfe")[0]
    comment = Image.open(io.BytesIO(data), formats=["GIF"]).info.get("comment", b"")
    found.texts.append(("Comment", decode_text(comment)))


def _webp(data: bytes, found: Embedded) -> None:
    found.add_info(Image.open(io.BytesIO(data), formats=["WEBP"]).info)


def _heif(data: bytes, found: Embedded) -> None:
    from pillow_heif import open_heif

    found.add_info(open_heif(data).info)


def _psd(data: bytes, found: Embedded) -> None:
    from psd_tools.psd.color_mode_data import ColorModeData
    from psd_tools.psd.header import FileHeader
    from psd_tools.psd.image_resources import ImageResources

    file = io.BytesIO(data)
    FileHeader.read(file)
    ColorModeData.read(file)
    resources = ImageResources.read(file)
    found.add_info({"exif": resources.get_data(_PSD_EXIF), "xmp": resources.get_data(_PSD_XMP)})
    found.add_iptc_block(resources.get_data(_PSD_IPTC) or b"")


def _jxl(data: bytes, found: Embedded) -> None:
    # The standard puts an offset before the EXIF, which pillow-jxl-plugin's encoder leaves out.
    exif = _jxl_block(data, b"Exif").removeprefix(bytes(4))
    found.add_info({"exif": exif, "xmp": _jxl_block(data, b"xml ")})


def _jxl_block(data: bytes, kind: bytes) -> bytes:
    if packed := box_content(data, b"brob", kind):
        from imagecodecs import brotli_decode

        return bytes(brotli_decode(packed, out=_LARGEST_BLOCK))
    return box_content(data, kind)


def _tiff(data: bytes, found: Embedded) -> None:
    tags = first_page_tags(data)
    found.add_exif(tags)
    xmp = tags.get(Base.XMLPacket, b"")
    found.xmp = xmp.encode("latin-1") if isinstance(xmp, str) else bytes(xmp)


def _tiff_iptc(data: bytes, found: Embedded) -> None:
    from PIL.TiffImagePlugin import TiffImageFile

    found.add_iptc(TiffImageFile(io.BytesIO(data)))


def _cr3(data: bytes, found: Embedded) -> None:
    if data[4:8] == b"ftyp":
        found.xmp = box_content(data, b"uuid", _CR3_XMP)
        canon = box_content(box_content(data, b"moov"), b"uuid", _CR3_TAGS)
        for kind in (b"CMT1", b"CMT2"):
            found.add_exif(first_page_tags(box_content(canon, kind)))


def _raw_preview(data: bytes, found: Embedded) -> None:
    """Fujifilm keeps its tags in the preview, and LibRaw writes those of older cameras there."""
    if found.tags.keys() >= _CAMERA_AND_DATE:
        return
    import rawpy

    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        preview = JpegImageFile(io.BytesIO(bytes(raw.extract_thumb().data)))
    found.add_info(preview.info)
    found.tags.setdefault(Base.DateTimeDigitized, preview.getexif().get(Base.DateTime))


_READERS: dict[str, list[Callable[[bytes, Embedded], None]]] = {
    "AVIF": [_heif],
    "GIF": [_gif],
    "HEIF": [_heif],
    "JPEG": [_jpeg],
    "JXL": [_jxl],
    "PNG": [_png],
    "PSD": [_psd],
    "RAW": [_tiff, _cr3, _raw_preview],
    "TIFF": [_tiff, _tiff_iptc],
    "WEBP": [_webp],
}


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
