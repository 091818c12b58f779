from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.spreadsheets import AmbiguousError, read_numbers


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_any_numbers_survive_either_decimal_mark(values, comma):
    cells = [repr(value).replace(".", "," if comma else ".") for value in values]
    value_of = read_numbers(set(cells), comma_expected=comma)
    assert [value_of[cell] for cell in cells] == values


@pytest.mark.parametrize(
    ("column", "comma_expected", "value"),
    [
        (["1,234", "0,5"], False, 1.234),
        (["1,234", "0.5"], False, 1234),
        (["1,29,999"], False, 129999),
        (["1.234", "2.500"], False, 1.234),
        (["1.234", "1.234.567"], True, 1234),
        (["−1\xa0234,5"], False, -1234.5),
        (["12,5 %"], True, 0.125),
    ],
)
def test_a_cell_follows_its_column(column, comma_expected, value):
    assert read_numbers(column, comma_expected=comma_expected)[column[0]] == value


@pytest.mark.parametrize("column", [["1.234", "7"], ["1.234", "2.500"], ["1,234", "7"], ["1,234"]])
def test_a_column_that_does_not_settle_it_is_ambiguous(column):
    with pytest.raises(AmbiguousError):
        read_numbers(column, comma_expected=True)


def test_words_and_dates_are_no_numbers():
    assert not read_numbers(["-", ".", "1e999", "04.05.2024", "1_0", "e5"], comma_expected=False)


CELLS = st.sampled_from(["1,299", "1.299", "2,5", "2.5", "7", "1,234,567", "1.234,5", "1 000"])


@given(st.sets(CELLS), CELLS, st.booleans())
def test_one_more_cell_changes_no_other_cells_value(cells, more, comma):
    with suppress(AmbiguousError):
        before = read_numbers(cells, comma_expected=comma)
        assert read_numbers({*cells, more}, comma_expected=comma).items() >= before.items()
