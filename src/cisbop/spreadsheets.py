"""People's CSV files, as spreadsheets and R save them: their header, rows and numbers."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import SpreadsheetError
from cisbop.text import decode_text, from_cell

Header = tuple[str, ...]

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}
# Spreadsheets translate TRUE and FALSE into the language of their menus.
TRUE_WORDS = ("true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
FALSE_WORDS = ("false", "falsch", "faux", "falso", "onwaar")
_TRUE, _FALSE = {"1", "t", "yes", *TRUE_WORDS}, {"0", "f", "no", *FALSE_WORDS}
# R's write.table separates by spaces.
_DELIMITERS = ",;\t| "
_TITLE_LINES = 100
_FILE_OR_URL = re.compile(r".*\w\.[A-Za-z]\w{2,3}|\w+://\S+")


class AmbiguousError(ValueError):
    """Cells such as 1,234, in a column that does not show which mark is the decimal one."""

    def __init__(self, cells: Collection[str]) -> None:
        super().__init__(cells)
        self.cells = cells


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|{lakhs}"
    return re.compile(rf"([+-]?)({whole})(?:[{decimal}](\d*))?([eE][+-]?\d+)? ?(%?)")


_NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_numbers(
    cells: Collection[str], *, comma_expected: bool, grouped: Collection[str] = ()
) -> dict[str, float]:
    """The value of each of a column's cells that is a finite number.

    A cell that reads both ways, such as 1,234, is read only if all the evidence is for one decimal
    mark. More cells can therefore get it refused, but can never change its value.

    Args:
        cells: The column.
        comma_expected: Whether the file is of a kind that has decimal commas.
        grouped: The cells that cannot have three decimals, such as most prices.
    """
    readings = {cell: _readings(cell) for cell in cells}
    doubtful = {cell for cell, each in readings.items() if len(set(each.values())) > 1}
    marks = {mark for each in readings.values() if len(each) == 1 for mark in each}
    marks.update("." if "," in cell else "," for cell in doubtful.intersection(grouped))
    if not comma_expected:  # Such a file is as programs write it, with 1.250 for one and a quarter.
        marks.update("." for cell in doubtful if "." in cell)
    if doubtful and len(marks) != 1:
        raise AmbiguousError(doubtful)
    return {
        cell: each[next(iter(marks if cell in doubtful else each))]
        for cell, each in readings.items()
        if each
    }


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_readings(cell))


def whole_digits(cell: str) -> str:
    """For what cannot be a fraction: a spreadsheet's 2,000 and 2.000 are 2000, and 20.00 is 20."""
    return re.sub(r"(?<=\d)\W(?=\d{3}\b)", "", re.sub(r"[.,]00?$", "", cell))


def _readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that can explain it."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    readings = {}
    for mark, pattern in _NUMBER_PATTERNS.items():
        if (found := pattern.fullmatch(text)) and (found[2] or found[3]):
            sign, whole, fraction, exponent, percent = found.groups("")
            digits = "".join(filter(str.isdigit, whole))
            value = float(f"{sign}{digits}.{fraction}{exponent}") / (100 if percent else 1)
            if math.isfinite(value):
                readings[mark] = value
    return readings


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
        unit: What messages call one of `lines`.
    """

    path: str
    header: Header
    columns: Mapping[str, Sequence[str]]
    titles: Mapping[str, str]
    lines: Sequence[int]
    delimiter: str = ","
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, problem: str) -> SpreadsheetError:
        """The error to raise about one row."""
        return SpreadsheetError(f"{self.path}, {self.unit} {self.lines[row]}: {problem}")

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


def read_table(path: str | os.PathLike[str], *headers: Header) -> Table:
    """The file's table, whose header has all the columns of one of `headers`, in any order."""
    file = Path(path).expanduser()
    try:
        limits.check(file.stat().st_size, limits.FILE_BYTES, "bytes")
        data = file.read_bytes()
    except OSError as error:
        raise SpreadsheetError(f"cannot read {file}: {error.strerror}") from error
    return parse_table(data, str(file), *headers)


def table_of(rows: Any, name: str, *headers: Header) -> Table:
    """As `read_table`, for a data frame, a mapping of columns, or rows. They count from 0.

    Rows are mappings or named tuples, or else sequences under a first one that is the header.
    """
    csv.writer(text := io.StringIO()).writerows(
        ["" if cell is None or str(cell) == "<NA>" else str(cell) for cell in row]
        for row in _with_header(rows, name)
    )
    table = parse_table(text.getvalue().encode(errors="replace"), name, *headers)
    return replace(table, lines=[line - 2 for line in table.lines], unit="row")


def _with_header(given: Any, name: str) -> list[Iterable[Any]]:
    try:
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            titles = list(getattr(given, "columns", given))
            return [titles, *zip(*(given[title] for title in titles), strict=True)]
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in given]
        if not (rows and isinstance(rows[0], Mapping)):
            return [list(row) for row in rows]
        titles = list(dict.fromkeys(title for row in rows for title in row))
        return [titles, *([*map(row.get, titles)] for row in rows)]
    except (TypeError, ValueError, AttributeError) as error:
        raise SpreadsheetError(
            f"{name} are a file, a data frame, columns of one length or rows ({error})"
        ) from error


def parse_table(data: bytes, file: str, *headers: Header, ranked: bool = False) -> Table:
    """As `read_table`, for a file's bytes. Messages call it `file`.

    A file that has several of the `headers` is refused, unless they are `ranked`, best first.
    """
    lines = io.StringIO(_text(data, file), newline=None).readlines()
    start, header, delimiter = _find_header(file, lines, headers, ranked)
    (_, titles), *rows = _rows(file, lines, start, delimiter)
    names = [_name(title) for title in titles]
    for name in header:
        if names.count(name) != 1:
            raise SpreadsheetError(f"{file}, line {start + 1}: it needs one column named {name}")
    names = _numbered(names)
    # Files that were joined end to end repeat the header.
    rows = [(line, cells) for line, cells in rows if cells != titles]
    if not rows:
        raise SpreadsheetError(f"{file} has a header but no rows")
    title_of = {name: title for name, title in zip(names, titles, strict=True) if name}
    if _has_row_names([cells for _, cells in rows], len(names)):
        names.insert(0, "")
    needed = [names.index(name) for name in header]
    for line, cells in rows:
        if "\n" in "".join(cells) and _holds_rows(cells, needed, delimiter):
            raise SpreadsheetError(f"{file}, line {line}: a quote is never closed")
        if any(cells[len(names) :]):
            raise SpreadsheetError(
                f"{file}, line {line}: more cells than the header has: "
                f"put quotes round a value that holds {delimiter!r}"
            )
        cells.extend([""] * (len(names) - len(cells)))
    columns = {name: [cells[at] for _, cells in rows] for at, name in enumerate(names) if name}
    return Table(file, header, columns, title_of, [line for line, _ in rows], delimiter)


def _text(data: bytes, file: str) -> str:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise SpreadsheetError(f"{file} is a workbook: save it as CSV")
    text = decode_text(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpreadsheetError(f"{file}, line {line}: a null character: save it as CSV in UTF-8")
    return text


def _name(title: str) -> str:
    bare = unicodedata.normalize("NFKC", title).strip("\ufeff#'\" \t\n")
    return re.sub(r"[\s.\-]+", "_", bare).lower()


def _numbered(names: Sequence[str]) -> list[str]:
    """The same names, with a number added to each repeat."""
    unique: list[str] = []
    for name in names:
        forms = chain([name], (f"{name}_{number}" for number in count(2)))
        unique.append(name and next(form for form in forms if form not in unique))
    return unique


def _find_header(
    file: str, lines: Sequence[str], headers: Sequence[Header], ranked: bool
) -> tuple[int, Header, str]:
    """The first line that a delimiter splits into one of `headers`, with those two."""
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            names = {*map(_name, line.split(delimiter))}
            found = [header for header in headers if names.issuperset(header)]
            if len(found) > 1 and not ranked:
                both = " and ".join(",".join(header) for header in found)
                raise SpreadsheetError(
                    f"{file}, line {start + 1}: it has {both}: keep one set of columns"
                )
            if found:
                return start, found[0], delimiter
    expected = " or ".join(",".join(header) for header in headers)
    problem = "has no header that cisbop knows" if "".join(lines).strip() else "is empty"
    raise SpreadsheetError(f"{file} {problem}: it needs the columns {expected}")


def _rows(
    file: str, lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its first line."""
    # An empty last line comes out as an empty row, unless an open quote swallows it.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    with suppress(csv.Error):  # A cell that is too long has that cause too.
        for row in reader:
            if start + reader.line_num > len(lines):
                if row:
                    break
                return
            if len(spanned := lines[line - 1 : start + reader.line_num]) > 1:
                # This raises if the quote met one that opens a cell of a later row.
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            if any(cells := [cell.strip().lstrip("\ufeff") for cell in row]):
                yield line, cells
            line = start + reader.line_num + 1
    raise SpreadsheetError(f"{file}, line {line}: a quote is never closed")


def _holds_rows(cells: Sequence[str], needed: Sequence[int], delimiter: str) -> bool:
    """Whether a cell's lines name pictures in the `needed` columns, just as rows do.

    An inch mark closes an open quote in due form, so nothing else shows that rows were swallowed.
    """
    for column, cell in enumerate(cells):
        first, *later = (line.split(delimiter) for line in cell.split("\n"))
        rows = [[""] * (column + 1) + first[1:], *later] if later else []
        named = (row[at] for row in rows if len(row) > 1 for at in needed if at < len(row))
        if any(_FILE_OR_URL.fullmatch(each.strip()) for each in named):
            return True
    return False


def _has_row_names(rows: Sequence[Sequence[str]], width: int) -> bool:
    """R's write.table begins each row with a name of its own, for which the header has no cell."""
    return (
        all(len(row) == width + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
