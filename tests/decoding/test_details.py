import json
import struct
import zlib
from functools import cache

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile

from cisbop.decoding.details import Details, read_details
from tests.decoding.samples import dng, exif, saved, tiff
from tests.photos import photo

SMALL = photo(0).reduce(4)
TAGS = exif(
    {0x10F: "Canon", 0x110: "Canon EOS 5D"}, {0x9003: "2009:06:21 14:03:59", 0xA434: "EF50"}
)
SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "ms": "http://ns.microsoft.com/photo/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}


def xmp(attributes="", elements="", keywords=None):
    if keywords is not None:
        items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
        elements += f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>"
    spaces = " ".join(f'xmlns:{prefix}="{space}"' for prefix, space in SPACES.items())
    return (
        f'<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {spaces}>'
        f"<rdf:Description {attributes}>{elements}</rdf:Description>"
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


RATED = xmp('xmp:Rating="4"', keywords=["beach", "café"])
ALL = ("2009-06-21T14:03:59", "Canon EOS 5D", "EF50", 4, ("beach", "café"))


def box(kind, content):
    return struct.pack(">I", len(content) + 8) + kind + content


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def psd():
    blocks = {1058: TAGS[6:], 1060: RATED}.items()
    resources = b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(block)) + block + bytes(len(block) % 2)
        for number, block in blocks
    )
    header = b"8BPS" + struct.pack(">H6xHIIHHII", 1, 1, 1, 1, 8, 1, 0, len(resources))
    return header + resources + bytes(7)


def jxl(pack):
    head = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    return head + pack(b"Exif", bytes(4) + TAGS[6:]) + pack(b"xml ", RATED)


def tagged_tiff(**options):
    tags = Image.Exif()
    tags.load(TAGS)
    tags[700] = RATED
    return saved(SMALL, "TIFF", exif=tags, **options)


def cr3():
    camera = exif({0x10F: "Canon", 0x110: "Canon EOS 5D"})[6:]
    shot = exif({0x9003: "2009:06:21 14:03:59", 0xA434: "EF50"})[6:]
    canon = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
    moov = box(b"moov", box(b"uuid", canon + box(b"CMT1", camera) + box(b"CMT2", shot)))
    packet = box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + RATED)
    return box(b"ftyp", b"crx \0\0\0\1") + moov + packet


def png_with_tags_last():
    data, text = saved(SMALL, "PNG"), b"XML:com.adobe.xmp" + bytes(5) + RATED
    return data[:-12] + chunk(b"eXIf", TAGS[6:]) + chunk(b"iTXt", text) + data[-12:]


def png_from_imagemagick():
    blocks = b""
    for name, block in (("exif", TAGS), ("xmp", RATED)):
        text = f"Raw profile type {name}\0\n{name}\n{len(block)}\n{block.hex()}\n"
        blocks += chunk(b"tEXt", text.encode())
    return saved(SMALL, "PNG")[:-12] + blocks + chunk(b"IEND", b"")


FILES = {
    **{
        kind: lambda kind=kind: saved(SMALL, kind, exif=TAGS, xmp=RATED)
        for kind in ("AVIF", "HEIF", "JPEG", "WEBP")
    },
    "PNG": png_with_tags_last,
    "PNG from ImageMagick": png_from_imagemagick,
    "TIFF": tagged_tiff,
    "TIFF big": lambda: tagged_tiff(big_tiff=True),
    "PSD": psd,
    "JXL": lambda: jxl(box),
    "JXL packed": lambda: jxl(lambda kind, it: box(b"brob", kind + imagecodecs.brotli_encode(it))),
    "RAW from Olympus": lambda: b"IIRO" + tagged_tiff()[4:],
    "RAW from Canon": cr3,
}


@cache
def file(name):
    return FILES[name]()


def of_jpeg(name="a.jpg", sidecars=(), **options):
    return read_details(saved(SMALL, "JPEG", **options), name, dict(sidecars))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_its_details_without_being_decoded(name, monkeypatch):
    data, loaded = file(name), []
    monkeypatch.setattr(ImageFile.ImageFile, "load", loaded.append)
    assert read_details(data, "a", {}) == Details(*ALL, name.split()[0])
    assert not loaded


def test_a_gif_gives_its_xmp():
    data, trailer = saved(SMALL, "GIF"), b"\x01" + bytes(range(255, -1, -1)) + b"\0"
    data = data[:-1] + b"\x21\xff\x0bXMP DataXMP" + RATED + trailer + b";"
    assert read_details(data, "a.gif", {})[3:] == (*ALL[3:], "GIF", None, None)


def test_a_dng_is_raw_and_a_tiff_made_from_it_is_not():
    found = read_details(dng(photo(0), SMALL), "a.dng", {})
    assert found == Details("2011-02-03T04:05:06", "Test", format="RAW")
    exported = tiff(np.asarray(SMALL), extratags=[(271, "s", 0, "Test")])
    assert read_details(exported, "a.tif", {}).format == "TIFF"


def test_a_file_without_metadata_has_only_a_format():
    assert of_jpeg() == Details(format="JPEG")
    assert read_details(b"", "", {}) == Details()


def takeout(seconds):
    return json.dumps({"photoTakenTime": {"timestamp": str(seconds)}}).encode()


def iptc(fields, digest=None):
    """A JPEG segment with these pairs of a dataset's number and its bytes."""
    record = b"".join(b"\x1c\x02%c%b%b" % (n, len(text).to_bytes(2), text) for n, text in fields)
    block = b"Photoshop 3.0\0"
    for number, content in [(1028, record), *([(1061, digest)] if digest else [])]:
        padding = bytes(len(content) % 2)
        block += b"8BIM" + struct.pack(">HHI", number, 0, len(content)) + content + padding
    return b"\xff\xed" + (len(block) + 2).to_bytes(2) + block


def test_the_date_comes_from_a_sidecar_then_exif_xmp_and_iptc_then_the_name():
    given = {
        "sidecars": {"a.xmp": xmp('exif:DateTimeOriginal="2011-08-14T09:00:00"')},
        "exif": TAGS,
        "xmp": xmp('photoshop:DateCreated="2019-07-21T10:00:00+02:00"'),
        "extra": iptc([(55, b"19680720"), (60, b"201700+0000")]),
        "name": "IMG-20170203-WA0026.jpg",
    }
    dates = []
    for source in list(given):
        dates.append(of_jpeg(**given).captured[:13])
        del given[source]
    assert dates == ["2011-08-14T09", ALL[0][:13], "2019-07-21T10", "1968-07-20T20", "2017-02-03"]


@pytest.mark.parametrize(
    ("written", "date"),
    [("1968-07-20", "1968-07-20"), ("1970", "1970-01-01"), ("1970-01", "1970-01-01")],
)
def test_the_day_of_a_scan_gives_way_to_that_of_the_picture(written, date):
    scanned = exif({}, {0x9004: "2021:03:04 05:06:07"})
    assert of_jpeg(exif=scanned, xmp=xmp(f'photoshop:DateCreated="{written}"')).captured == date


def test_a_sidecar_that_agrees_with_the_camera_keeps_the_time_on_its_clock():
    day = xmp('photoshop:DateCreated="2009-06-21"')
    assert of_jpeg(sidecars={"a.xmp": day}, exif=TAGS).captured == ALL[0]
    assert of_jpeg(sidecars={"a.JSON": takeout(1245585839)}, exif=TAGS).captured == ALL[0]
    corrected = of_jpeg(sidecars={"a.JSON": takeout(1434542400)}, exif=TAGS)
    assert corrected.captured == "2015-06-17T12:00:00"


def test_the_sidecar_of_a_picture_with_a_shorter_name_only_fills_a_gap():
    sidecars = {"a.jpg.json": takeout(1434542400)}
    assert of_jpeg("a-sunset.jpg", sidecars, exif=TAGS).captured == ALL[0]
    assert of_jpeg("a-bearbeitet.jpg", sidecars).captured == "2015-06-17T12:00:00"


@pytest.mark.parametrize(
    "text", [b"2016:05:04 10:11:12", b"Wed, 04 May 2016 10:11:12 +0200", b"4 May 2016 10:11:12"]
)
def test_a_png_is_dated_by_its_text(text):
    data = saved(SMALL, "PNG")
    data = data[:-12] + chunk(b"tEXt", b"Creation Time\0" + text) + data[-12:]
    assert read_details(data, "a.png", {}).captured == "2016-05-04T10:11:12"


@pytest.mark.parametrize(
    ("name", "owner", "rating"),
    [("a.xmp", "DNG", 4), ("a.xmp", "JPEG", 1), ("a.jpg.xmp", "DNG", 1)],
)
def test_a_sidecar_counts_only_for_the_file_that_it_names(name, owner, rating):
    sidecar = xmp(f'xmp:Rating="1" photoshop:SidecarForExtension="{owner}"')
    assert of_jpeg(sidecars={name: sidecar}, xmp=RATED).rating == rating


@pytest.mark.parametrize(
    ("flag", "rating"),
    [('xmpDM:pick="-1"', -1), ('xmpDM:pick="1"', 4), ('digiKam:PickLabel="1"', -1)],
)
def test_a_reject_has_no_stars_whichever_program_flagged_it(flag, rating):
    assert of_jpeg(xmp=xmp(f'xmp:Rating="4" {flag}')).rating == rating
    rejected = xmp('xmp:Rating="4" xmpDM:pick="-1"')
    assert of_jpeg(sidecars={"a.xmp": xmp(flag)}, xmp=rejected).rating == rating


def test_a_keyword_brings_its_parents():
    tree = "<lr:hierarchicalSubject><rdf:Bag><rdf:li>Animals|Birds|Macaw</rdf:li></rdf:Bag>"
    packet = xmp(elements=f"{tree}</lr:hierarchicalSubject>", keywords=["Macaw"])
    assert of_jpeg(xmp=packet).keywords == ("Macaw", "Animals", "Birds")


def test_keywords_in_xmp_replace_those_in_iptc_unless_that_was_changed_later():
    packet = xmp(keywords=["Řezno"])
    assert of_jpeg(xmp=packet, extra=iptc([(25, b"?ezno")])).keywords == ("Řezno",)
    assert of_jpeg(xmp=packet, extra=iptc([(25, b"Rome")], bytes(16))).keywords == ("Rome",)


def test_neither_a_folders_name_nor_the_date_of_an_edit_is_a_capture_date():
    edited = {"exif": exif({0x132: "2020:01:02 03:04:05"}), "xmp": xmp('xmp:ModifyDate="2020"')}
    assert of_jpeg("/backup 2021-03-04/a.jpg", **edited).captured is None


def test_a_sidecar_replaces_what_it_names_and_the_files_own_sidecar_wins():
    sidecars = {"a.jpg.XMP": xmp(elements="<xmp:Rating>-1</xmp:Rating>"), "a.xmp": RATED}
    assert of_jpeg(sidecars=sidecars, xmp=xmp(keywords=["old"]))[3:5] == (-1, ALL[4])
    assert of_jpeg(sidecars={"a.xmp": xmp('xmp:Rating="0"')}, xmp=RATED)[3:5] == (0, ALL[4])
    assert of_jpeg(sidecars={"a.xmp": xmp(keywords=[])}, xmp=RATED)[3:5] == (4, ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_sidecar_is_read_however_it_was_saved(encoding):
    text = '\r\n<?xml version="1.0"?>\r\n' + RATED.decode().replace("\ufeff", "") + "\r\n"
    assert of_jpeg(sidecars={"a.xmp": text.encode(encoding)})[3:5] == ALL[3:]


def test_keywords_and_ratings_are_read_as_windows_and_iptc_write_them():
    tags = exif({0x4746: 3, 0x9C9E: "sea;写真\0".encode("utf-16-le")})
    found = of_jpeg(exif=tags, extra=iptc([(25, b"M\xfcnchen"), (25, b"Sea")]))
    assert (found.rating, found.keywords) == (3, ("München", "Sea", "写真"))


def test_other_ratings_and_the_details_of_ingredients_are_not_the_pictures_own():
    nested = '<dc:source><rdf:Description xmp:CreateDate="2001-02-03" xmp:Rating="1"/></dc:source>'
    assert of_jpeg(xmp=xmp('ms:Rating="1"', nested)) == Details(format="JPEG")


@pytest.mark.parametrize(
    ("make", "model", "camera"),
    [
        ("NIKON CORPORATION", "NIKON D3100", "NIKON D3100"),
        ("OLYMPUS IMAGING CORP.  ", "E-M5\0\0junk", "OLYMPUS E-M5"),
        ("EASTMAN KODAK COMPANY", "KODAK DC240", "KODAK DC240"),
        ("Apple", "iPhone 12", "Apple iPhone 12"),
        (" ", "小米 8".encode(), "小米 8"),
    ],
)
def test_a_camera_is_named_as_people_name_it(make, model, camera):
    assert of_jpeg(exif=exif({0x10F: make, 0x110: model})).camera == camera


@pytest.mark.parametrize("blank", ["----", "0.0 mm f/0.0", " "])
def test_a_placeholder_for_the_lens_gives_way_to_xmp(blank):
    assert of_jpeg(exif=exif({}, {0xA434: blank})).lens is None
    assert of_jpeg(exif=exif({}, {0xA434: blank}), xmp=xmp('aux:Lens="50 mm"')).lens == "50 mm"


@pytest.mark.parametrize(
    "damaged", [b"", b"<", b"[]", b'{"photoTakenTime": {"timestamp": "1e99"}}', b"[" * 9999]
)
def test_a_damaged_sidecar_costs_nothing_else(damaged):
    sidecars = {"a.xmp": damaged, "a.json": damaged}
    assert of_jpeg(sidecars=sidecars, xmp=RATED) == Details(None, None, None, *ALL[3:], "JPEG")


def test_xml_entities_are_not_expanded():
    declared = b'<!DOCTYPE x [<!ENTITY a "beach">]>' + xmp(keywords=["&a;"])
    assert of_jpeg(sidecars={"a.xmp": declared}).keywords == ()


@settings(max_examples=300)
@given(
    st.sampled_from(list(FILES)),
    st.dictionaries(st.integers(0, 10_000), st.integers(0, 255), max_size=6),
)
def test_damage_anywhere_gives_details_that_can_be_stored(name, damage):
    data = bytearray(file(name))
    for position, value in damage.items():
        data[position % len(data)] = value
    found = read_details(bytes(data), "a", {})
    assert found.rating in (None, *range(-1, 6))
    assert b"\\u0000" not in json.dumps(found, ensure_ascii=False).encode()


def alternatives(name, *texts):
    items = "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    return f"<{name}><rdf:Alt>{items}</rdf:Alt></{name}>"


@pytest.mark.parametrize(
    ("tags", "packet", "caption"),
    [
        ({0x10E: "Hats,\n  in the sun"}, "", "Hats, in the sun"),
        ({0x10E: "OLYMPUS DIGITAL CAMERA   "}, "", None),
        ({0x10E: "KODAK Digital Still Camera"}, "", None),
        ({0x10E: "My first digital camera"}, "", "My first digital camera"),
        ({0x10E: "Café".encode(), 0x9C9B: "Café\0".encode("utf-16-le")}, "", "Café"),
        ({0x10E: "older"}, alternatives("dc:description", "Hats", "Hüte"), "Hats"),
        ({0x10E: "In the sun"}, alternatives("dc:title", "Hats"), "Hats\nIn the sun"),
    ],
)
def test_the_caption_is_the_title_and_the_description(tags, packet, caption):
    data = saved(SMALL, "JPEG", exif=exif(tags, {}), xmp=xmp(elements=packet))
    assert read_details(data, "a.jpg", {}).caption == caption
    sidecar = {"a.xmp": xmp(elements=alternatives("dc:title", "New") + "<dc:description/>")}
    assert read_details(data, "a.jpg", sidecar).caption == "New"


@pytest.mark.parametrize(("tag", "iso"), [(400, 400), ((200, 0), 200), (0, None), ("high", None)])
def test_the_iso_is_the_first_number_of_its_tag(tag, iso):
    assert read_details(saved(SMALL, "JPEG", exif=exif({}, {0x8827: tag})), "", {}).iso == iso
