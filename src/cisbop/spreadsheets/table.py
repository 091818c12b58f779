"""A spreadsheet's columns, read as text, numbers or flags."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import SpreadsheetError
from cisbop.spreadsheets.numerals import AmbiguousError, read_numbers
from cisbop.text import from_cell

Header = tuple[str, ...]

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}
# Spreadsheets translate TRUE and FALSE into the language of their menus.
TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar")
_TRUE, _FALSE = {"1", "t", "yes", *TRUE_WORDS}, {"0", "f", "no", *FALSE_WORDS}


@dataclass(frozen=True)
class Table:
    """The rows under a header. An error about a value names its line.

    Attributes:
        path: The file, as messages name it.
        header: Which of the expected headers it has.
        columns: Every column's cells, by its name in lower case with _ for spaces. A name that
            comes again gets _2, and so on.
        titles: Every column's title as it was written, by the same names.
        lines: The line of the file on which each row starts.
        delimiter: What separates the cells.
    """

    path: str
    header: Header
    columns: Mapping[str, Sequence[str]]
    titles: Mapping[str, str]
    lines: Sequence[int]
    delimiter: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, problem: str) -> SpreadsheetError:
        """The error to raise about one row."""
        return SpreadsheetError(f"{self.path}, line {self.lines[row]}: {problem}")

    def missing(self, column: str) -> Mask:
        """Where a cell is empty or says NA."""
        return np.array([cell in _MISSING for cell in self.columns[column]], dtype=bool)

    def only(self, keep: Mask) -> "Table":
        """The table with just some of its rows."""
        rows = np.flatnonzero(keep).tolist()
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        lines = [self.lines[row] for row in rows]
        return replace(self, columns=columns, lines=lines)

    def texts(self, column: str) -> list[str]:
        """A column's text, without the apostrophes that keep it from being taken for formulas."""
        return [from_cell(cell) for cell in self.columns[column]]

    def numbers(self, column: str, grouped: Collection[str] = ()) -> Floats:
        """A column's numbers, with NaN where they are `missing`. `grouped` is `read_numbers`'."""
        cells, comma_expected = self.texts(column), self.delimiter == ";"
        try:
            value_of = read_numbers(
                set(cells) - _MISSING, comma_expected=comma_expected, grouped=grouped
            )
        except AmbiguousError as error:
            row = next(row for row, cell in enumerate(cells) if cell in error.cells)
            raise self.error(
                row,
                f"{column} {cells[row]!r} may have a decimal mark or a thousands separator: "
                "save it without the separator, or with one more decimal",
            ) from None
        for row, cell in enumerate(cells):
            if cell not in value_of and cell not in _MISSING:
                raise self.error(row, f"{column} {cell!r} is not a number")
        return np.array([value_of.get(cell, np.nan) for cell in cells], dtype=np.float64)

    def counts(self, column: str) -> Ints:
        """A column of whole numbers from 0 up, of which none is missing."""
        values = self.numbers(column)
        wrong = ~((values >= 0) & (values < 2**53) & (values == np.floor(values)))
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.columns[column][row]
            raise self.error(row, f"{column} {cell!r} is not a whole number from 0 up")
        return values.astype(np.int64)

    def flags(self, column: str) -> Mask:
        """A column of true and false, or 1 and 0, of which none is missing."""
        words = [re.sub(r"[.,]0+$", "", cell).casefold() for cell in self.columns[column]]
        for row, word in enumerate(words):
            if word not in _TRUE and word not in _FALSE:
                raise self.error(row, f"{column} {self.columns[column][row]!r} is not 1 or 0")
        return np.array([word in _TRUE for word in words], dtype=bool)
