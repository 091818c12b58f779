"""One suite for every kind of library: on disk, behind a server, and exported to PostgreSQL."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cisbop
from cisbop.errors import CisbopError, QueryError, SourceError
from cisbop.grouping import values_of
from cisbop.query.backend import Backend
from cisbop.query.cue_tree import from_text, write
from cisbop.query.fields import FIELDS
from tests.browser import Server
from tests.decoding.samples import exif
from tests.photos import photo, write_photos
from tests.postgres.conftest import postgres  # noqa: F401

METADATA_VALUES = [True, False, None, 0, 1, 2.5, 12, -3, "12", "true", "", "Straße", "a", "B"]
METADATA_VALUES += ["%s'\\"]
METADATA_FIELDS = ["price", "in_stock", "name", "taken", "shape", "it's 100%"]
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
xmp:Rating="{}"><dc:subject><rdf:Bag><rdf:li>{}</rdf:li><rdf:li>Sea</rdf:li></rdf:Bag></dc:subject>

<dc:title><rdf:Alt><rdf:li>Day {}</rdf:li></rdf:Alt></dc:title>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Files with details, items with metadata, and more pictures than an index returns at once.

    The library is out of date about two files, and has yet to compute `lines` for three.
    """
    folder = tmp_path_factory.mktemp("backends").resolve()
    paths = write_photos(folder / "photos", 200, size=(96, 64))
    (dated := folder / "photos" / "100%_dated").mkdir()
    for seed in range(8):
        tags = exif(
            {0x110: ["Canon 5D", "NIKON"][seed % 2], 0x10E: "On the Straße".encode() * (seed % 2)},
            {0x9003: f"201{seed}:06:01 10:00:00", 0x8827: 100 << seed},
        )
        photo(300 + seed, [(64, 96), (80, 80)][seed % 2]).save(dated / f"Été{seed}.jpg", exif=tags)
        sidecar = XMP.format(seed % 6, ["Straße", "beach"][seed % 3 > 0], seed)
        (dated / f"Été{seed}.xmp").write_text(sidecar, "utf-8")
    twin = shutil.copy(paths[0], folder / "photos" / "twin.jpg")
    (folder / "photos" / "broken.jpg").write_bytes(paths[0].read_bytes()[:700])
    photo(400).save(folder / "outside.png")
    photo(77, (900, 600)).save(folder / "outside.jpg")
    write(from_text("chroma:hue=2,fourier:low"), folder / "tree.json")
    with cisbop.Library(folder / "library", display="srgb") as library:
        library.index(folder / "photos", workers=0)
        for seed in range(len(METADATA_VALUES) + 2):
            values = zip(METADATA_FIELDS, METADATA_VALUES[seed:], strict=False)
            library.put(f"sku/{seed}", photo(500 + seed), metadata=dict(values))
        for seed in range(36):
            sizes = [["S", "M"], ["M", "L", 44], [], "XL", [38.5]][seed % 5]
            own = {"product": ["boot", 7, "hat", "bag", "", None][seed % 6], "sizes": sizes}
            library.put(
                f"shop/{seed}",
                photo(600 + seed),
                own | {"colour": ["red", "pink", "Teal"][seed % 3], "cost": seed},
            )
        rows = [library.entry(path).row for path in paths[-3:]]
        with library.store.writing() as writer:
            writer.open_gaps("lines", rows)
            writer.commit()
        labels = [{"picture": path.name, "label": n % 7} for n, path in enumerate(paths[:70])]
        cisbop.fit(folder / "photos", labels, "tones,chroma", display="srgb", workers=0).save(
            folder / "kinds.metric"
        )
        paths[1].unlink()
        photo(78).save(paths[2])
        yield SimpleNamespace(**locals())


@pytest.fixture(scope="module")
def exported(local, postgres):  # noqa: F811
    local.library.export(url := postgres.new_database())
    return url


@pytest.fixture(scope="module", params=["on disk", "served", "in PostgreSQL"])
def opening(request, local):
    """The options by which a command opens it."""
    if request.param == "served":
        with Server("serve", "--library", local.library.folder) as server:
            yield "--server", server.url
    elif request.param == "in PostgreSQL":
        yield "--server", request.getfixturevalue("exported")
    else:
        yield "--library", local.library.folder


@pytest.fixture(scope="module")
def backend(opening):
    option, place = opening
    with (cisbop.connect if option == "--server" else cisbop.Library)(place) as opened:
        assert isinstance(opened, Backend)
        yield opened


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
    "a file that has gone": lambda b: {"like": b.paths[1]},
    "a file that has changed": lambda b: {"like": b.paths[2]},
    "an image": lambda b: {"like": photo(79, (700, 500))},
    "an unread image": lambda b: {"like": Image.open(b.folder / "outside.jpg")},
    "pixels": lambda b: {"like": np.asarray(photo(80))},
    "a hit": lambda b: {"like": b.library.search(b.paths[4])[0], "exclude": [3, 4]},
    "a board": lambda b: {"like": [b.paths[3], 9], "unlike": b.paths[5], "match": "any"},
    "conditions": lambda b: {"like": 5, "where": ["name~1", "shape!=square", "name!==x"]},
    "a mapping": lambda b: {"like": 5, "where": {"name": ["003.jpg", "004.jpg"]}},
    "a region of a file": lambda b: {"like": cisbop.Region(b.paths[3], 0.1, 0.2, 0.5, 0.5)},
    "a tree in a file": lambda b: {"like": b.paths[6], "cues": b.folder / "tree.json"},
    "a learned metric": lambda b: {"like": [5, photo(82)], "cues": b.folder / "kinds.metric"},
    "float pixels": lambda b: {"like": np.moveaxis(np.asarray(photo(80)) / 255, 2, 0)},
    "a large file": lambda b: {"like": str(b.folder / "outside.jpg"), "n": 100},
    "several folders": lambda b: {"like": 5, "under": [b.dated, b.folder]},
    "a painted sketch": lambda b: {"sketch": np.uint8([[[200, 90, 0, 255], [0, 0, 0, 0]]] * 2)},
    "a mapping beside a condition": lambda b: {"like": 5, "where": ["iso>100", {"rating": [1, 2]}]},
}


@pytest.mark.parametrize("name", SEARCHES)
def test_hits_and_their_reasons_are_the_librarys(local, backend, name, monkeypatch):
    if type(backend).__name__ == "Database":
        monkeypatch.setattr("cisbop.postgres.database._SCAN_ROWS", 70)
    hits = backend.search(**SEARCHES[name](local))
    assert hits == local.library.search(**SEARCHES[name](local))
    assert bool(hits) == (name != "nothing that passes")


def test_an_examples_own_file_is_left_out_and_its_copy_stays(local, backend):
    locations = [hit.location for hit in backend.search(local.paths[0], 100)]
    assert locations[0] == str(local.twin)
    assert str(local.paths[0]) not in locations


@pytest.mark.parametrize(
    "search",
    [
        lambda b: {"like": b.folder / "missing.jpg"},
        lambda b: {"like": b.folder / "photos" / "broken.jpg"},
        lambda b: {"like": 10**6},
        lambda b: {"like": "item:absent"},
        lambda b: {"like": 5, "n": 0},
        lambda b: {"like": 5, "n": 10_001},
        lambda b: {"like": 5, "where": "flavour=red"},
        lambda b: {"like": 5, "under": "/nowhere"},
        lambda b: {"like": 5, "cues": "chroma:sparkle"},
    ],
)
def test_errors_are_the_librarys(local, backend, search):
    query = search(local)
    with pytest.raises(CisbopError) as expected:
        local.library.search(**query)
    with pytest.raises(expected.type) as found:
        backend.search(**query)
    # Each kind has its own way to list the folders.
    parts = slice(1 if "under" in query else None)
    assert str(found.value).split(": ")[parts] == str(expected.value).split(": ")[parts]


def test_an_id_beyond_64_bits_is_refused(backend):
    with pytest.raises(QueryError, match=r"no picture has the id|a picture's id"):
        backend.search(10**30)


def test_what_is_left_out_is_counted(local, backend):
    assert len(backend) == 262
    assert backend.count("taken>=2014", local.dated.parent) == (4, 201, 0)
    assert backend.count(["taken!=2014", "name~01"]) == (0, 12, 0)
    assert backend.left_out(cisbop.Query(5, where="taken=2013", under=local.dated.parent)) == (
        0,
        201,
        0,
    )
    assert backend.lacking(cisbop.Query(5)) == 3
    assert backend.lacking(cisbop.Query(5, where="name=199.jpg")) == 1
    assert backend.lacking(cisbop.Query(5, cues="thesis")) == 0
    assert backend.lacking(cisbop.Query(palette="red")) == 0


def test_a_caption_is_its_title_and_its_description(backend):
    (entry,) = backend.list(["caption=day 3", "caption~STRASSE", "iso=800"])
    assert (entry.caption, entry.iso) == ("Day 3\nOn the Straße", 800)
    assert len(backend.list("iso<=400")) == 3


def test_none_in_a_mapping_asks_for_no_value(backend):
    assert len(backend.list({"iso": None})) == len(backend.list({"caption": None})) == 262 - 8
    assert len(backend.list({"shape": [None, "square"]})) == 4


def listed(library, where=None, **options):
    try:
        return [entry._replace(row=-1, stamp=None) for entry in library.list(where, **options)]
    except CisbopError as error:
        return str(error)


def test_lists_come_in_pages(local, backend, monkeypatch):
    monkeypatch.setattr("cisbop.client._LIST_PAGE", 7)
    for options, count in (({}, 262), ({"where": "name~1", "n": 9, "offset": 2}, 9), ({"n": 0}, 0)):
        found = listed(backend, **options)
        assert (len(found), found) == (count, listed(local.library, **options))


OPERATORS = ["=", "!=", "<", "<=", ">", ">=", "~"]
WRITTEN = {
    "taken": ["2013", "2012-06..2015", "12", "a"],
    "camera": ["canon 5d", "", "n"],
    "lens": [""],
    "iso": ["400", "200..800"],
    "caption": ["DAY 2", "strasse", ""],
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


def test_every_field_and_operator_means_what_it_does_in_the_library(local, backend):
    assert WRITTEN.keys() >= FIELDS.keys()
    counts = set()
    for field, values in WRITTEN.items():
        for condition in (f"{field}{sign}{value}" for sign in OPERATORS for value in values):
            expected = listed(local.library, condition)
            assert listed(backend, condition) == expected, condition
            counts.add(len(expected))
    assert len(counts) > 20


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.sampled_from([*METADATA_FIELDS, "iso", "caption", "keyword", "rating"]),
        st.lists(st.sampled_from(METADATA_VALUES), max_size=6),
        max_size=2,
    )
)
def test_a_mapping_means_what_it_does_in_the_library(local, backend, where):
    assert listed(backend, where) == listed(local.library, where)


def test_threads_share_one(local, backend):
    with ThreadPoolExecutor(12) as pool:
        found = list(pool.map(backend.search, range(1, 25)))
    assert found == local.library.search_many(range(1, 25))


def test_a_preview_is_the_librarys(local, backend):
    assert backend.preview(local.library.entry(5)) == local.library.preview(5)


def test_a_picture_may_be_named_by_its_location(local, backend):
    entry, item = local.library.entry(5), local.library.entry("item:sku/2")
    assert backend.preview(entry.location) == local.library.preview(5)
    assert [group[0].id for group in backend.fold([entry.location, "item:sku/2"])] == [5, item.id]
    with pytest.raises(QueryError, match="item:none is not in the library"):
        backend.preview("item:none")


def test_the_command_line_answers_alike_and_says_what_it_left_out(local, opening, run, tmp_path):
    asking = ("search", "item:sku/2", "--where", "in_stock!=true", "--json")
    done = run(*asking, *opening, "--sheet", tmp_path / "sheet.png")
    assert done.json == run(*asking, "--library", local.library.folder).json
    assert "left out 3 pictures whose cues are still to come" in done.err
    dated = ("--where", "taken>2011", "--under", local.dated.parent, *opening)
    for command in (["list"], ["search", "--palette", "red"]):
        assert "left out 201 pictures without a capture date" in run(*command, *dated).err


def test_a_narrow_filter_fills_the_page_even_where_the_index_gives_up(local, exported):
    options = "-cenable_sort=off -chnsw.max_scan_tuples=1 -cenable_seqscan=off"
    query = {"like": 5, "where": "rating>=1", "n": 5}
    with cisbop.connect(f"{exported}?options={quote(options)}") as database:
        hits = database.search(**query)
    assert (len(hits), hits) == (5, local.library.search(**query))


def test_a_database_has_no_preview_of_an_item(local, exported):
    with (
        cisbop.connect(exported) as database,
        pytest.raises(SourceError, match="holds no pictures"),
    ):
        database.preview(local.library.entry("item:sku/2"))


def test_identical_files_fold_into_one_place(local, backend):
    first, twin, other = (
        local.library.entry(path).id for path in (local.paths[0], local.twin, local.paths[9])
    )
    groups = backend.fold([other, twin, 10**9, first])
    assert [{entry.id for entry in group} for group in groups] == [{other}, {first, twin}]
    found = [hit.id for hit in backend.search(photo(0, (96, 64)), 5, fold=True)]
    assert (len(found), len({first, twin} & {*found})) == (5, 1)


def keys(found):
    return sorted(int(each.key.removeprefix("shop/")) for each in found)


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        (
            ["cost<20", {"colour": ["red", "pink"], "sizes": "M"}],
            lambda n: n < 20 and n % 3 < 2 and n % 5 < 2,
        ),
        (["colour in red, pink", "cost in 3..5,30"], lambda n: n in (3, 4, 30)),
        (["sizes=38..40"], lambda n: n % 5 == 4),
        (["sizes>=44"], lambda n: n % 5 == 1),
        (["sizes~l"], lambda n: n % 5 in (1, 3)),
        (["sizes!=M", "key~shop"], lambda n: n % 5 > 1),
        ([{"sizes": None}, "key~shop"], lambda n: n % 5 == 2),
    ],
)
def test_conditions_and_mappings_mix_and_match_any_element(backend, where, passes):
    assert keys(backend.list(where)) == [*filter(passes, range(36))]


def test_facets_count_the_elements_of_metadata(local, backend):
    facets = backend.facets()
    assert [(each.value, each.count) for each in facets.metadata["sizes"][:2]] == [
        ("M", 15),
        ("S", 8),
    ]
    assert (facets.years, facets.keywords) == (
        local.library.facets().years,
        local.library.facets().keywords,
    )


@settings(max_examples=12)
@given(
    st.sampled_from(["product", "sizes", "colour", "camera", "keyword", "shape", "rating"]),
    st.integers(0, 35),
    st.sampled_from([None, "key~shop", "taken>2000"]),
    st.integers(1, 12),
    st.integers(0, 3),
)
def test_a_grouped_search_is_the_plain_one_with_later_hits_struck_out(
    local, backend, field, seed, where, n, offset
):
    asked = {"like": f"item:shop/{seed}", "where": where, "exclude": ["item:shop/9", "item:none"]}
    seen, expected = set(values_of(local.library.entry(asked["like"]), field)), []
    for hit in local.library.search(**asked, n=1000):
        if seen.isdisjoint(values := values_of(local.library.entry(hit), field)):
            seen.update(values)
            expected.append((len(expected) + 1, hit.id))
    hits = backend.search(**asked, n=n, offset=offset, group_by=field)
    assert [(hit.rank, hit.id) for hit in hits] == expected[offset : offset + n]
    assert "shop/9" not in {hit.key for hit in hits}


def test_groups_leave_out_that_of_the_example_however_it_is_given(local, backend):
    products = backend.search("item:shop/0", where="product in boot,7,hat,bag", group_by="product")
    assert sorted(str(hit.metadata["product"]) for hit in products) == ["7", "bag", "hat"]
    canon = local.dated / "Été0.jpg"
    for like in (canon, cisbop.Region(canon, 0, 0, 0.9, 0.9)):
        (hit,) = backend.search(like, under=local.dated, group_by="camera")
        assert local.library.entry(hit).camera == "NIKON"
    with pytest.raises(QueryError, match="no field 'prodcut'"):
        backend.search(canon, group_by="prodcut")
