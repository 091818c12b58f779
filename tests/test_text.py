import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.text import decode_text, from_cell, printable, to_cell


def test_what_a_terminal_would_act_on_is_spelled_out():
    assert printable("a\n\x1b[2Jb\udce9\u202e写真") == r"a\n\x1b[2Jb\xe9\u202e写真"


@given(st.text("'=+-@\t;a1", max_size=5))
def test_a_cell_is_never_a_formula_and_reads_back(text):
    assert not any(cell.startswith(("=", "+", "-", "@", "\t")) for cell in to_cell(text).split(";"))
    assert from_cell(to_cell(text)) == text


@pytest.mark.parametrize("text", ["δ", "5°", "café", "写真"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_even_the_shortest_unicode_text_is_read_exactly(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_an_empty_file_is_empty_text(caplog):
    assert (decode_text(b""), caplog.records) == ("", [])


def test_other_text_is_windows_1252():
    assert decode_text("5° – café".encode("cp1252")) == "5° – café"
