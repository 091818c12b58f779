"""Reading text, and writing it so that users' own text stays text."""

import re

# Controls, line separators, the marks that reorder text, and surrogates (undecodable bytes).
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Where semicolons separate lists, a spreadsheet starts a cell after each, whatever the quotes.
_CELL, _FORMULA = "(^|;)", r"(?='*[=+\-@\t\r\n])"


def decode_text(data: bytes) -> str:
    """A file's text: as its byte-order mark says, or else as UTF-8, or else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # Latin-1 takes the five bytes that Windows-1252 leaves undefined, so that nothing is guessed.
    encodings = ["utf-8", "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or "" if data else ""


def counted(number: int, noun: str) -> str:
    """Such as ``1 picture`` or ``1,024 pictures``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: _escape(found[0]), text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()


def to_cell(text: str) -> str:
    """`text` for a CSV cell: behind an apostrophe if a spreadsheet would take it for a formula."""
    return re.sub(_CELL + _FORMULA, r"\1'", text)


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`."""
    return re.sub(f"{_CELL}'{_FORMULA}", r"\1", cell) if "'" in cell else cell
