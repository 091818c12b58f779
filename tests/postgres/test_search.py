"""A database answers as the library that it was exported from."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cisbop
from cisbop.errors import CisbopError, SourceError
from tests.decoding.samples import exif
from tests.photos import photo, write_photos

METADATA_VALUES = [
    True,
    False,
    None,
    0,
    1,
    2.5,
    12,
    -3,
    "12",
    "true",
    "",
    "Straße",
    "a",
    "B",
    "%s'\\",
]
FIELDS = ["price", "in_stock", "name", "taken", "shape", "it's 100%"]
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
xmp:Rating="{}"><dc:subject><rdf:Bag><rdf:li>{}</rdf:li><rdf:li>Sea</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture(scope="module")
def both(postgres, tmp_path_factory):
    """Files with details, items with metadata, and more pictures than an index returns at once."""
    folder = tmp_path_factory.mktemp("exported").resolve()
    paths = write_photos(folder / "photos", 200, size=(96, 64))
    (dated := folder / "photos" / "100%_dated").mkdir()
    for seed in range(8):
        tags = exif({0x110: ["Canon 5D", "NIKON"][seed % 2]}, {0x9003: f"201{seed}:06:01 10:00:00"})
        photo(300 + seed, [(64, 96), (80, 80)][seed % 2]).save(dated / f"Été{seed}.jpg", exif=tags)
        sidecar = XMP.format(seed % 6, ["Straße", "beach"][seed % 3 > 0])
        (dated / f"Été{seed}.xmp").write_text(sidecar, "utf-8")
    shutil.copy(paths[0], folder / "photos" / "twin.jpg")
    photo(400).save(folder / "outside.png")
    url = postgres.new_database()
    with cisbop.Library(folder / "library", display="srgb") as library:
        library.index(folder / "photos", workers=0)
        for seed in range(len(METADATA_VALUES) + 2):
            values = zip(FIELDS, METADATA_VALUES[seed:], strict=False)
            library.put(f"sku/{seed}", photo(500 + seed), metadata=dict(values))
        library.export(url)
        with cisbop.connect(url) as database:
            yield SimpleNamespace(**locals())


SEARCHES = {
    "a file of the library": lambda b: {"like": b.paths[0]},
    "a file from elsewhere": lambda b: {"like": b.folder / "outside.png", "cues": "thesis"},
    "bytes of the library": lambda b: {"like": b.paths[3].read_bytes()},
    "an item": lambda b: {"like": "item:sku/1", "where": {"in_stock": [True, 12, "a"]}},
    "vectors": lambda b: {"like": cisbop.describe(photo(81)), "exclude": [3, 4], "n": 10_000},
    "all of a board": lambda b: {"like": [5, 9], "unlike": b.paths[7]},
    "any of a board": lambda b: {"like": [5, 9, b.paths[1]], "match": "any"},
    "a region": lambda b: {"like": cisbop.Region(5, 0.1, 0.2, 0.5, 0.5)},
    "other cues": lambda b: {"like": 5, "cues": "chroma:hue=2,fourier:low"},
    "a palette": lambda b: {"palette": "orange=40,black", "under": [b.dated]},
    "mixed parts": lambda b: {"like": 5, "palette": "teal", "weights": {"palette": 3}},
    "a sketch": lambda b: {"sketch": b.folder / "outside.png"},
    "nothing that passes": lambda b: {"like": 5, "where": "rating>5"},
}


@pytest.mark.parametrize("name", SEARCHES)
def test_hits_and_their_reasons_are_the_librarys(both, name, monkeypatch):
    monkeypatch.setattr("cisbop.postgres.readers._SCAN_ROWS", 70)
    query = SEARCHES[name](both)
    assert both.database.search(**query) == both.library.search(**query)


@pytest.mark.parametrize(
    "query",
    [
        {"like": 10**30},
        {"like": "item:absent"},
        {"like": 5, "n": 0},
        {"like": 5, "n": 10_001},
        {"like": 5, "where": "colour=red"},
        {"like": 5, "under": "/nowhere"},
        {"like": 5, "cues": "chroma:sparkle"},
    ],
)
def test_errors_are_the_librarys(both, query):
    with pytest.raises(CisbopError) as local:
        both.library.search(**query)
    with pytest.raises(local.type) as remote:
        both.database.search(**query)
    assert str(remote.value).partition(": ")[0] == str(local.value).partition(": ")[0]


def listed(library, where):
    try:
        return [entry._replace(row=-1, stamp=None) for entry in library.list(where)]
    except CisbopError as error:
        return str(error)


OPERATORS = ["=", "!=", "<", "<=", ">", ">=", "~"]
WRITTEN = {
    "taken": ["2013", "2012-06..2015", "12", "a"],
    "camera": ["canon 5d", "", "n"],
    "lens": [""],
    "rating": ["0", "1..3"],
    "keyword": ["STRASSE", "ea", ""],
    "shape": ["upright", "square", "b"],
    "width": ["80"],
    "height": ["..64"],
    "megapixels": ["0.006"],
    "format": ["JPG"],
    "bytes": ["3kB"],
    "name": ["ÉTÉ3.jpg", "1", "strasse"],
    "key": ["sku/1", "SKU", ""],
    "price": ["true", "1", "12", "2.5", "0..3", "a", "B", "", "ss", "%s'\\"],
    "it's 100%": ["12"],
}


def test_every_field_and_operator_means_what_it_does_in_the_library(both):
    assert WRITTEN.keys() >= cisbop.query.predicates.FIELDS.keys()
    counts = set()
    for field, values in WRITTEN.items():
        for condition in (f"{field}{sign}{value}" for sign in OPERATORS for value in values):
            expected = listed(both.library, condition)
            assert listed(both.database, condition) == expected, condition
            counts.add(len(expected))
    assert len(counts) > 20


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.sampled_from([*FIELDS, "keyword", "rating"]),
        st.lists(st.sampled_from(METADATA_VALUES), max_size=6),
        max_size=2,
    )
)
def test_a_mapping_means_what_it_does_in_the_library(both, where):
    assert listed(both.database, where) == listed(both.library, where)


def test_a_narrow_filter_fills_the_page_even_where_the_index_gives_up(both):
    options = "-cenable_sort=off -chnsw.max_scan_tuples=1 -cenable_seqscan=off"
    query = {"like": 5, "where": "rating>=1", "n": 5}
    with cisbop.connect(f"{both.url}?options={quote(options)}") as database:
        hits = database.search(**query)
    assert (len(hits), hits) == (5, both.library.search(**query))


def test_threads_share_a_database(both):
    with ThreadPoolExecutor(12) as pool:
        found = list(pool.map(both.database.search, range(1, 25)))
    assert found == both.library.search_many(range(1, 25))


def test_the_command_line_needs_no_library(both, run, tmp_path):
    asking = ("search", "item:sku/2", "--where", "in_stock!=true", "--json")
    done = run(*asking, "--server", both.url, "--sheet", tmp_path / "sheet.png")
    assert done.json == run(*asking, "--library", both.library.folder).json
    assert len(both.database) == len(both.library)
    assert both.database.preview(both.library.entry(5)) == both.library.preview(5)
    with pytest.raises(SourceError, match="holds no pictures"):
        both.database.preview(both.library.entry("item:sku/2"))
