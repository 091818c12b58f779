import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.errors import CisbopError
from cisbop.sources.feeds import parse_feed
from tests.photos import photo, write_photos
from tests.servers import http_server

ROWS = [
    "key,picture,price,in_stock",
    "007,photos/000.jpg,19.90,true",
    "a/b,photos/001.jpg,5,FALSE",
    "c,photos/002.jpg,120,true",
]


@pytest.fixture
def feed(photos, tmp_path):
    def write(*rows, end="\n"):
        (tmp_path / "products.csv").write_text("\n".join(rows) + end)
        return tmp_path / "products.csv"

    return write


def items(library, **options):
    return {entry.key: entry.metadata for entry in library.list(**options)}


def test_items_follow_their_feed_at_each_run(index, library, feed, photos):
    library.put("by hand", photos / "003.jpg")
    assert index(feed(*ROWS)) == {"added": 3}
    assert items(library, where=["in_stock=true", "price<20"]) == {
        "007": {"price": 19.9, "in_stock": True}
    }
    assert index() == {"unchanged": 3}
    photo(50).save(photos / "000.jpg")
    feed(*ROWS[:2], "c,photos/002.jpg,99,", "d,photos/003.jpg,1,true")
    assert index() == {"added": 1, "updated": 2, "removed": 1}
    assert items(library)["c"] == {"price": 99}
    assert library.search(photos / "000.jpg", 1)[0].key == "007"
    assert index(photos) == {"added": 4}
    assert library.forget(photos.with_name("products.csv")) == 3
    assert set(items(library)) == {"by hand", None}


def test_a_row_that_fails_is_skipped_and_its_item_keeps_its_picture(index, library, feed, photos):
    index(feed(*ROWS))
    before = library.entry("item:007").hash
    (photos / "001.jpg").write_text("no picture")
    bad = [
        ",photos/003.jpg,1,true",
        "e,,1,true",
        "f,photos,1,true",
        "k" * 300 + ",photos/003.jpg,,",
    ]
    report = index(feed(ROWS[0], "007,gone.jpg,3,true", *ROWS[2:], *bad))
    assert sorted(each["reason"][:6] for each in report.pop("skipped")) == [
        f"line {line}" for line in (2, 3, 5, 6, 7, 8)
    ]
    assert (report, len(library)) == ({"unchanged": 1}, 3)
    assert (library.entry("item:007").hash, items(library)["007"]["price"]) == (before, 3)


@pytest.mark.parametrize("end", ["\n", ""])
def test_a_feed_that_is_cut_within_any_line_removes_nothing(index, library, feed, end):
    index(path := feed(*ROWS, end=end))
    whole, before = path.read_text(), items(library)
    for length in range(whole.rindex("c,")):
        if "\n" not in whole[max(length - 1, 0) : length + 1] or length <= len(ROWS[0]) + 1:
            path.write_text(whole[:length])
            assert (index(), items(library)) == ({"offline": [str(path)]}, before)
    assert "cut off" in library.status().sources[0].offline[str(path)]
    assert index(feed(*ROWS[:-1], end=end)) == {"removed": 1, "unchanged": 2}
    assert library.status().sources[0].offline == {}


def test_a_feed_that_has_lost_most_of_its_rows_needs_confirming(index, feed):
    rows = ["key,picture", *(f"{number},photos/000.jpg" for number in range(14))]
    index(feed(*rows))
    path = feed(*rows[:3])
    assert index() == {"offline": [str(path)]}
    assert index(reread=True) == {"removed": 12, "unchanged": 2}
    path.unlink()
    assert index() == {"offline": [str(path)]}


def test_a_new_feed_that_is_malformed_is_an_error(index, library, feed, photos):
    with pytest.raises(CisbopError, match="line 5: the key 'c' is also on line 4"):
        index(feed(*ROWS, "c,photos/003.jpg,1,true"))
    with pytest.raises(CisbopError, match="needs the columns key,picture"):
        index(path := feed("name,price", "hat,3"))
    report = index(path, photos)
    assert (report["added"], report["skipped"][0]["location"]) == (4, str(path))
    assert len(library.status().sources) == 1


def test_an_item_of_two_feeds_stays_while_one_has_it(index, library, feed, tmp_path):
    (other := tmp_path / "other.tsv").write_text("key\tpicture\nc\tphotos/002.jpg\n")
    index(feed(*ROWS), other)
    assert "removed" not in index(feed(*ROWS[:-1]))
    assert (library.forget(other), set(items(library))) == (1, {"007", "a/b"})


def test_a_feed_on_a_server_fetches_each_picture_once_and_no_local_file(
    index, library, feed, photos, tmp_path
):
    secret = write_photos(tmp_path / "private", 1, first=10)[0]
    with http_server(tmp_path) as server:
        rows = [f"signed,{server.url}/photos/003.jpg?token=hunter2", f"x,{secret}"]
        feed(*ROWS, *rows, f"y,{secret.as_uri()}")
        assert index(f"{server.url}/products.csv")["added"] == 4
        report = index()
        assert [each["location"] for each in report["skipped"]] == ["item:x", "item:y"]
        assert report["unchanged"] == 4
    assert {count for name, count in server.downloads.items() if ".jpg" in name} == {1}
    stored = [path.read_bytes() for path in library.folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in data for data in stored)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["19,90", "1.200,50", "", "7"], [19.9, 1200.5, None, 7]),
        (["12", "on request", "-3.5", "N/A"], [12, "on request", -3.5, None]),
        (["1.995E+01", "１９．５"], [19.95, 19.5]),
        (["19.99 USD", "5 USD"], [19.99, 5]),
        (["$5", "15.00 EUR", "CHF 19.90", "CHF 7.-", "-$2"], [5, 15, 19.9, 7, -2]),
        (["9,90 zł", "R$ 19,90", "1.299 €", "99kr", "10 руб."], [9.9, 19.9, 1299, 99, 10]),
        (
            ["15.00USD", "RM19.90", "$19.90 USD", "TOP 10", "'001"],
            [15, 19.9, 19.9, "TOP 10", "001"],
        ),
        (["12", "08", "+4930123456"], [12, "08", "+4930123456"]),
        (["38", "XL", "3XL", "RM5", "5 kg", "10%"], [38, "XL", "3XL", "RM5", "5 kg", "10%"]),
        (["12345678901234567890", "1"], ["12345678901234567890", 1]),
        (["1E5", "2024-01-02", "01.02.2024"], ["1E5", "2024-01-02", "01.02.2024"]),
        (["Emma", "NA", "Faux"], ["Emma", "NA", "Faux"]),
        (["TRUE", "FALSCH", "maybe"], [True, False, "maybe"]),
        (["yes", "no", "F"], ["yes", "no", "F"]),
        (
            ['["S", 38]', "[]", "[new] hat", "[[1]]", "a, b"],
            [["S", 38], [], "[new] hat", "[[1]]", "a, b"],
        ),
    ],
)
def test_a_cell_holds_what_its_author_means(cells, values):
    text = "Key;Picture;My Field\n" + "".join(f"{n};a.jpg;{c}\n" for n, c in enumerate(cells))
    found = [row.metadata.get("my_field") for row in parse_feed(text.encode(), "feed.csv").rows]
    assert [(value, type(value)) for value in found] == [(each, type(each)) for each in values]


@given(st.lists(st.integers(-(10**14), 10**14), min_size=1, max_size=5, unique=True))
def test_the_same_digits_are_text_as_a_key_and_a_number_as_a_field(numbers):
    text = "key,picture,n\n" + "".join(f"{number},a.jpg,{number}\n" for number in numbers)
    rows = parse_feed(text.encode(), "feed.csv").rows
    assert [(row.key, row.metadata["n"]) for row in rows] == [(str(n), n) for n in numbers]


def parsed(*lines, encoding="utf-8"):
    rows = parse_feed("\n".join(lines).encode(encoding), "feed.csv").rows
    return {row.key: (row.picture, row.metadata) for row in rows}


def test_a_price_that_could_mean_two_things_is_refused_unless_its_currency_tells():
    with pytest.raises(CisbopError, match="line 3: price '1,299' may have a decimal mark"):
        parsed("key,picture,price", "a,a.jpg,5", 'b,b.jpg,"1,299"', 'c,c.jpg,"2,499"')
    with pytest.raises(CisbopError, match="line 2: price '1,299' may have a decimal mark"):
        parsed("key;picture;price", "a;a.jpg;1,299", "b;b.jpg;899")
    for cell, price in (('"¥1,980"', 1980), ('"$1,299"', 1299), ("1.250 KWD", 1.25)):
        assert parsed("key,picture,price", f"a,a.jpg,{cell}")["a"][1] == {"price": price}


@pytest.mark.parametrize("last", ['"Small hat"', 'Record 12"', "Cap"])
def test_a_quote_that_is_never_closed_swallows_no_row(last):
    with pytest.raises(CisbopError, match="line 2: a quote is never closed"):
        parsed("key,picture,title", 'a,a.jpg,"Big hat', "b,b.jpg", f"c,c.jpg,{last}")


def test_a_cell_may_have_several_lines():
    found = parsed("key,picture,text", 'a,a.jpg,"A hat:', 'red,soft,warm"', "b,b.jpg,")
    assert found == {"a": ("a.jpg", {"text": "A hat:\nred,soft,warm"}), "b": ("b.jpg", {})}


def test_a_feed_as_excel_saves_it_on_a_german_windows():
    found = parsed("key;picture;Größe;größe", "a;photos\\1.jpg;XL;44", encoding="cp1252")
    assert found == {"a": ("photos/1.jpg", {"größe": "XL", "größe_2": 44})}


def test_the_exports_of_shops_are_feeds():
    google = parsed("id\ttitle\timage link\tprice", "7\tHat\t1.jpg\t15.00 USD")
    assert google == {"7": ("1.jpg", {"title": "Hat", "price": 15})}
    shopify = parsed("Handle,Variant Price,Image Src", "hat,9.90,1.jpg", "hat,12,", "hat,,2.jpg")
    assert shopify == {"hat": ("1.jpg", {"variant_price": 9.9})}
    assert parsed("id,image_link,key,picture", "1,x,a,1.jpg")["a"][0] == "1.jpg"


@pytest.mark.parametrize("is_fed_first", [False, True])
def test_an_item_that_was_put_is_neither_changed_nor_deleted_by_a_feed(
    index, library, feed, photos, is_fed_first
):
    if is_fed_first:
        index(feed(*ROWS))
    library.put("c", photos / "003.jpg", metadata={"price": 1})
    before = library.entry("item:c")
    (skipped,) = index(feed(*ROWS))["skipped"]
    assert skipped["reason"].startswith("line 4: an item that was put has this key")
    index(path := feed(*ROWS[:-1]))
    library.forget(path)
    assert [(each.hash, each.metadata) for each in library.list()] == [(before.hash, {"price": 1})]
