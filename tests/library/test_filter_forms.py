"""A condition finds what it says, or else its error shows the right form."""

import pytest

import cisbop
from cisbop.errors import QueryError
from tests.photos import photo

ITEMS = {
    "pin": {"price": 0.4, "colour": "red", "stock": 3, "since": "2019-05-01"},
    "hat": {"price": 25, "colour": "pink", "stock": 0, "since": "2021-01-01"},
    "car": {"price": 9000, "colour": "black,white", "stock": "08"},
    "art": {"price": "on request", "colour": "black"},
}
FOUND = [
    ("price<.5", {"pin"}),
    ("price<1e3", {"pin", "hat"}),
    ("price=.1..3e1", {"pin", "hat"}),
    ("price<0.1", set()),
    ("price=on request", {"art"}),
    ("stock=08", {"car"}),
    ("colour=black,white", {"car"}),
    ("colour=green", set()),
    ("since=2019-01-01..2020-12", {"pin"}),
    ("price~900", {"car"}),
    ("since>=2020-01-01", {"hat"}),
    ('{"colour": ["red", "pink"]}', {"pin", "hat"}),
    ({"rating": None}, set(ITEMS)),
    ({"taken": None}, set(ITEMS)),
    ({"width": None}, set()),
    ({"stock": None}, {"art"}),
]
REFUSED = [
    ("colour=red,pink", "write 'colour in red,pink'"),
    ("colour!=red, pink", "for any of several"),
    ("format=jpeg,png", "for any of several"),
    ({"price": "<30"}, "such as 'price<30'"),
    ("price<$30", "such as price<9.90"),
    ("price>9,90", "such as price<9.90"),
    *(
        (f"price{rest}", "such as price<9.90")
        for rest in ("=19,90", "=>30", "=10-20", "<5,stock>0")
    ),
    ({"price": "25"}, "holds numbers"),
    ("colour=Red;Pink", "for any of several"),
    ("since>2020", "such as since=XL"),
    ({"colour": 7}, "colour holds text"),
]


def stock(library):
    for seed, (key, metadata) in enumerate(ITEMS.items()):
        library.put(key, photo(seed), metadata=metadata)
    return library


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with cisbop.Library(tmp_path_factory.mktemp("shop")) as library:
        yield stock(library)


@pytest.mark.parametrize(("where", "keys"), FOUND)
def test_what_is_found(shop, where, keys):
    assert {entry.key for entry in shop.list(where)} == keys


@pytest.mark.parametrize(("where", "message"), REFUSED, ids=str)
def test_what_is_refused(shop, where, message):
    with pytest.raises(QueryError, match=message):
        shop.list(where)


def test_a_filter_may_be_a_generator(shop):
    query = cisbop.Query(photo(9), where=(each for each in ["price<30", "stock>0"]))
    assert [hit.key for hit in shop.search(query, cues="chroma")] == ["pin"]


def test_recall_leaves_out_what_it_is_told_to_and_knows_its_keywords(shop):
    assert {each.key for each in shop.recall(exclude=shop.list("price<30"))} == {"car", "art"}
    assert shop.recall(unlike=None) == shop.recall()
    with pytest.raises(TypeError, match="wher"):
        shop.recall(wher="price<30")


def test_a_cue_is_given_by_its_name(shop):
    entry = shop.entry("item:pin")
    assert (shop.cue_vectors("chroma", [entry.id])[0] == shop.vectors(entry)["chroma"]).all()
