"""Keeping users' text as text, wherever it is shown."""

import re
from pathlib import Path

# Controls, line separators, the marks that reorder text, and surrogates (undecodable bytes).
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"'*[=+\-@\t\r\n]")


def read_text(path: Path) -> str:
    """A text file, in whichever encoding it was saved."""
    from charset_normalizer import from_bytes

    return str(from_bytes(path.read_bytes()).best() or "")


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: _escape(found[0]), text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()


def to_cell(text: str) -> str:
    """`text` for a CSV cell: behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
