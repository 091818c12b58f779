"""Filters, and browsing by them."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cisbop
from cisbop.errors import LimitError, QueryError
from tests.decoding.samples import exif
from tests.photos import photo
from tests.store.released import RELEASED

CAMERAS = ["Canon EOS 5D", "NIKON D90", 'Émile\'s 100% "box"', None]
KEYWORDS = ["beach", "Café", "'; DROP TABLE files; --"]
SIZES = [(96, 64), (64, 96), (80, 80), (120, 64)]
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
xmp:Rating="{rating}"><dc:subject><rdf:Bag>{keywords}</rdf:Bag></dc:subject></rdf:Description>
</rdf:RDF></x:xmpmeta>"""

# Each condition, and what it should mean for the facts that a file was written with.
CONDITIONS = {
    "taken=2019": lambda f: f.taken[:4] == "2019",
    "taken!=2019": lambda f: f.taken and f.taken[:4] != "2019",
    "taken>2018": lambda f: f.taken >= "2019",
    "taken>=2018-06": lambda f: f.taken >= "2018-06",
    "taken<=2018": lambda f: f.taken and f.taken < "2019",
    "taken<2018": lambda f: f.taken and f.taken < "2018",
    "taken = 2018-06..2020": lambda f: "2018-06" <= f.taken < "2021",
    "taken=..2018-6": lambda f: f.taken and f.taken < "2018-07",
    "camera~5d": lambda f: f.camera == CAMERAS[0],
    "camera=nikon d90": lambda f: f.camera == CAMERAS[1],
    "camera!=nikon d90": lambda f: f.camera != CAMERAS[1],
    "camera~%": lambda f: f.camera == CAMERAS[2],
    "camera~_": lambda f: False,
    "camera=": lambda f: f.camera is None,
    "rating>=4": lambda f: f.rating >= 4,
    "rating<2": lambda f: f.rating < 2,
    "rating=1..3": lambda f: 1 <= f.rating <= 3,
    "keyword=BEACH": lambda f: "beach" in f.keywords,
    "keyword!=beach": lambda f: "beach" not in f.keywords,
    "keyword=CAFE\u0301": lambda f: "Café" in f.keywords,
    f"keyword={KEYWORDS[2]}": lambda f: KEYWORDS[2] in f.keywords,
    "shape=portrait": lambda f: f.size == (64, 96),
    "shape=square": lambda f: f.size == (80, 80),
    "shape!=landscape": lambda f: f.size[0] <= f.size[1],
    "width>80": lambda f: f.size[0] > 80,
    "height<=64": lambda f: f.size[1] <= 64,
    "megapixels>0.007": lambda f: f.size == (120, 64),
    "format=JPG": lambda f: f.path.suffix == ".jpg",
    "bytes<3kB": lambda f: f.path.stat().st_size < 3000,
    "name~1": lambda f: "1" in f.path.name,
    "name~home": lambda f: False,
    "name=ÉTÉ-3.JPG": lambda f: f.path.name == "été-3.jpg",
}


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """60 files with known details, in three folders. Some are copies under another name."""
    root, random, facts = (
        tmp_path_factory.mktemp("annotated").resolve(),
        np.random.default_rng(0),
        [],
    )
    for seed in range(54):
        folder = root / "photos" / ["home", "home/garden", "work"][seed % 3]
        folder.mkdir(parents=True, exist_ok=True)
        year, month = random.integers(2017, 2022), random.integers(1, 13)
        file = SimpleNamespace(
            path=folder / f"été-{seed}.{'png' if seed % 5 == 4 else 'jpg'}",
            size=SIZES[random.integers(4)],
            taken=f"{year}-{month:02}-15T10:00:{seed:02}" if seed % 4 else "",
            camera=CAMERAS[random.integers(4)],
            rating=int(random.integers(6)),
            keywords=[keyword for keyword in KEYWORDS if random.random() < 0.4],
        )
        tags = exif(
            {0x110: file.camera.encode()} if file.camera else {},
            {0x9003: file.taken.replace("-", ":").replace("T", " ")} if file.taken else {},
        )
        photo(seed, file.size).save(file.path, exif=tags)
        items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in file.keywords)
        sidecar = XMP.format(rating=file.rating, keywords=items)
        file.path.with_suffix(".xmp").write_text(sidecar, "utf-8")
        facts.append(file)
    for file in facts[:6]:
        copy = shutil.copy(file.path, root / "photos" / "work" / f"copy-{file.path.name}")
        facts.append(SimpleNamespace(**vars(file) | {"path": copy, "rating": 0, "keywords": []}))
    with cisbop.Library(root / "library") as library:
        library.index(root / "photos", workers=0)
        yield library, {str(file.path): file for file in facts}, root / "photos"


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_lists_just_the_files_that_meet_it(annotated, condition):
    library, facts, _ = annotated
    expected = {location for location, file in facts.items() if CONDITIONS[condition](file)}
    assert {entry.location for entry in library.list(condition)} == expected
    assert library.count(condition).pictures == len(expected)


@given(
    where=st.lists(st.sampled_from(list(CONDITIONS)), max_size=3),
    folders=st.lists(st.sampled_from(["home", "home/garden", "work"]), max_size=2),
    parts=st.sampled_from(
        [{"like": photo(7)}, {"palette": "grey"}, {"like": 1, "unlike": photo(3)}]
    ),
    n=st.sampled_from([1, 5, 100]),
)
def test_a_filtered_search_is_the_whole_ranking_with_the_other_files_struck_out(
    annotated, where, folders, parts, n
):
    library, facts, root = annotated
    under = [root / folder for folder in folders]

    def passes(file):
        is_inside = not under or any(folder in file.path.parents for folder in under)
        return is_inside and all(CONDITIONS[condition](file) for condition in where)

    kept = [hit for hit in library.search(n=100, **parts) if passes(facts[hit.location])][:n]
    expected = [hit._replace(rank=rank) for rank, hit in enumerate(kept, 1)]
    query = cisbop.Query(**parts, where=where, under=under)
    assert library.search(query, n) == expected
    assert [library.rank(query, hit) for hit in kept[-1:]] == [len(kept)][: len(kept)]


def test_a_list_is_newest_first_with_the_undated_last(annotated):
    library, facts, _ = annotated
    listed = library.list()
    assert [entry.captured or "" for entry in listed] == sorted(
        (file.taken for file in facts.values()), reverse=True
    )
    assert library.list(n=7, offset=5) == listed[5:12]
    assert len(set(listed)) == len(facts)


def test_a_hit_carries_its_capture_date(annotated):
    library, facts, _ = annotated
    assert all((hit.captured or "") == facts[hit.location].taken for hit in library.search(1, 60))


def test_a_date_filter_counts_the_undated_files_that_pass_the_rest(annotated):
    library, facts, _ = annotated
    undated = [file for file in facts.values() if not file.taken]
    assert library.count("taken=2019").undated == len(undated)
    upright = sum(file.size == (64, 96) for file in undated)
    assert library.count(["taken!=2019", "shape=upright"]).undated == upright
    assert library.count("shape=portrait").undated == 0


def test_a_mapping_takes_any_of_a_list_of_values(annotated):
    library, facts, _ = annotated
    listed = library.list({"camera": CAMERAS[:2], "rating": [5, np.int64(0)]})
    expected = [f for f in facts.values() if f.camera in CAMERAS[:2] and f.rating in (0, 5)]
    assert {entry.location for entry in listed} == {str(file.path) for file in expected} != set()
    assert library.list({"camera": []}) == []
    assert library.list({"rating": list(range(2000))}) == library.list()


def test_every_facet_counts_what_its_filter_finds(annotated):
    library, *_ = annotated
    facets = library.facets()
    assert [year.value for year in facets.years] == ["2021", "2020", "2019", "2018", "2017"]
    assert {each.value for each in facets.keywords} == set(KEYWORDS)
    for field, values in [
        ("taken", facets.years),
        ("camera", facets.cameras),
        ("keyword", facets.keywords),
    ]:
        assert [library.count(f"{field}={v.value}").pictures for v in values] == [
            v.count for v in values
        ]


def test_folders_form_a_tree(annotated):
    library, _, root = annotated
    (top,) = library.folders()
    assert (top.location, top.count, top.has_children) == (str(root), 60, True)
    below = [(each.name, each.count, each.has_children) for each in library.folders(root)]
    assert below == [("home", 36, True), ("work", 24, False)]


def test_recall_shows_only_what_passes_the_filter(annotated):
    library, facts, _ = annotated
    shown = library.recall(like=next(iter(facts)), unlike=list(facts)[1], where="rating>=3")
    assert len(shown) == 9
    assert all(facts[entry.location].rating >= 3 for entry in shown)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("colour=red", "no field 'colour': choose from taken, camera, lens, iso, rating, keyword"),
        ("beach", "write a field"),
        ("=beach", "write a field"),
        ("taken=21/07/2019", "cannot read the date"),
        ("taken=2019-13", "cannot read the date"),
        ("taken=2020..2018", "ends before it starts"),
        ("rating>=many", "cannot read the number"),
        ("rating~4", "is not text"),
        ("camera>5", "is text"),
        ("shape=round", "landscape, portrait or square"),
        ({"rating": {"min": 4}}, "text, a number or true/false"),
        ({"rating": float("nan")}, "out of range"),
        ("name=\udce9", "not valid Unicode"),
    ],
)
def test_a_malformed_condition_names_its_fault(annotated, where, cause):
    with pytest.raises(QueryError, match=cause):
        annotated[0].search(1, where=where)


def test_too_many_conditions_are_refused(annotated):
    with pytest.raises(LimitError, match="64 conditions"):
        annotated[0].list(["rating>0"] * 65)


ITEMS = {
    "a": {"price": 9.5, "in_stock": True, "sku": "007", "shape": "round", "size": "a..b"},
    "b": {"price": 20, "in_stock": False, "sku": "7", "rating": 4.5},
    "c": {"price": "on request", "in_stock": "true", "sku": 7, "note": "Größe XL"},
}


@pytest.mark.parametrize(
    ("where", "keys"),
    [
        ("in_stock=true", "ac"),
        ({"in_stock": True}, "a"),
        ({"in_stock": "true"}, "c"),
        ("price>10", "b"),
        ("price=5..20", "ab"),
        ("price!=20", "ac"),
        ("sku=007", "a"),
        ("sku=7", "bc"),
        ({"sku": ["007", 7]}, "ac"),
        ({"note": None}, "ab"),
        ("note~GRÖSSE", "c"),
        ("size=a..b", "a"),
        ("shape=round", "a"),
        ("shape=landscape", "bc"),
        ("rating>4", "b"),
        ("key=b", "b"),
    ],
)
def test_metadata_is_filtered_as_it_was_typed(shop, where, keys):
    assert sorted(hit.key for hit in shop.search(photo(9), where=where)) == list(keys)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with cisbop.Library(tmp_path_factory.mktemp("shop")) as library:
        for seed, (key, metadata) in enumerate(ITEMS.items()):
            library.put(key, photo(seed), metadata=metadata)
        yield library


def test_an_older_library_says_that_its_details_are_yet_to_be_read(run, tmp_path):
    folder = shutil.copytree(RELEASED / "library", tmp_path / "library")
    done = run("list", "--where", "camera~5D", "--library", folder)
    assert "yet to be read: run `cisbop index`" in done.err
    assert run("list", "--where", "shape=portrait", "--library", folder).err == ""
    assert len(run("list", "--where", "taken=2019", "--library", folder, "--json").json) == 2
