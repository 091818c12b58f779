import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.colour.swatches import Swatch, parse_palette
from cisbop.errors import QueryError


def test_names_hex_and_shares():
    assert parse_palette("teal=60,#ff7f00=10,red=0,navy") == (
        Swatch((0, 128, 128), 0.6),
        Swatch((255, 127, 0), 0.1),
        Swatch((255, 0, 0), 0.0),
        Swatch((0, 0, 128), None),
    )


def test_as_people_type_it():
    assert parse_palette(" Sky Blue = 12.5 %, F80,") == parse_palette("skyblue=12.5,#ff8800")


def test_rounded_shares_of_a_whole_are_accepted():
    assert len(parse_palette("red=34,green=34,blue=33")) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" , ", "empty"),
        ("turquise", "like turquoise"),
        ("#12345", "no colour '#12345'"),
        ("=10", "no colour ''"),
        ("red=", "percent from 0 to 100"),
        ("red=-5", "percent from 0 to 100"),
        ("red=nan", "percent from 0 to 100"),
        ("red=100.1", "percent from 0 to 100"),
        ("red=60,blue=41", "add up to 101%"),
        (",".join(["red"] * 17), "at most 16"),
    ],
)
def test_a_bad_palette_is_refused_with_the_cause(text, cause):
    with pytest.raises(QueryError, match=cause):
        parse_palette(text)


@given(st.tuples(*[st.integers(0, 255)] * 3), st.integers(0, 100))
def test_a_swatch_survives_being_written_out(colour, percent):
    swatch = Swatch(colour, percent / 100)
    assert parse_palette(f"{swatch.hex}={percent}") == (swatch,)
