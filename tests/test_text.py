from hypothesis import given
from hypothesis import strategies as st

from cisbop.text import from_cell, printable, to_cell


def test_what_a_terminal_would_act_on_is_spelled_out():
    assert printable("a\n\x1b[2Jb\udce9\u202e写真") == r"a\n\x1b[2Jb\xe9\u202e写真"


@given(st.text("'=+-@\t;a1", max_size=5))
def test_a_cell_is_never_a_formula_and_reads_back(text):
    assert not any(cell.startswith(("=", "+", "-", "@", "\t")) for cell in to_cell(text).split(";"))
    assert from_cell(to_cell(text)) == text
