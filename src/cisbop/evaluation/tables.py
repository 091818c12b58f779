"""People's CSV files, as spreadsheets and R save them."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import JudgmentError
from cisbop.evaluation.numerals import AmbiguousError, read_numbers
from cisbop.text import from_cell

Header = tuple[str, ...]

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}
# Spreadsheets translate TRUE and FALSE into the language of their menus.
_TRUE = {"1", "true", "t", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
_FALSE = {"0", "false", "f", "no", "falsch", "faux", "falso", "onwaar"}
_DELIMITERS = ",;\t|"
_FIELD = re.compile(f'[^{_DELIMITERS}"\r\n]+')
_COMMONEST = {"utf_8", "cp1252"}
_TITLE_LINES = 100
_SAMPLE_LINES = 50


@dataclass(frozen=True)
class Table:
    """The rows under a header. Each reading of a column names the line of a value that is wrong.

    Attributes:
        path: The file.
        header: Which of the expected headers it has.
        columns: Every column's cells, by its name in lower case with _ for spaces.
        lines: The line of the file on which each row starts.
        delimiter: What separates the cells.
    """

    path: Path
    header: Header
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    delimiter: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, problem: str) -> JudgmentError:
        """The error to raise about one row."""
        return JudgmentError(f"{self.path}, line {self.lines[row]}: {problem}")

    def missing(self, column: str) -> Mask:
        """Where a cell is empty or says NA."""
        return np.array([cell in _MISSING for cell in self.columns[column]], dtype=bool)

    def only(self, keep: Mask) -> "Table":
        """The table with just some of its rows."""
        rows = np.flatnonzero(keep).tolist()
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        lines = [self.lines[row] for row in rows]
        return Table(self.path, self.header, columns, lines, self.delimiter)

    def texts(self, column: str) -> list[str]:
        """A column's text, without the apostrophes that keep it from being taken for formulas."""
        return [from_cell(cell) for cell in self.columns[column]]

    def numbers(self, column: str) -> Floats:
        """A column's numbers, with NaN where they are `missing`."""
        cells = self.texts(column)
        try:
            value_of = read_numbers(set(cells) - _MISSING, comma_expected=self.delimiter == ";")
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


def read_table(
    path: str | os.PathLike[str],
    *headers: Header,
    is_known: Callable[[str], bool] = lambda cell: False,
) -> Table:
    """The table whose header has all the columns of one of `headers`, in any order.

    Code pages look much alike in a file of names. `is_known` settles which one is meant, by
    saying whether a cell is a name that exists.
    """
    file = Path(path).expanduser()
    lines = io.StringIO(_text(file, is_known), newline=None).readlines()
    start, header = _find_header(file, lines, headers)
    delimiter = _delimiter(lines[start : start + _SAMPLE_LINES])
    (_, titles), *rows = _rows(file, lines, start, delimiter)
    names = [_name(title) for title in titles]
    for name in header:
        if names.count(name) != 1:
            raise JudgmentError(f"{file}, line {start + 1}: it needs one column named {name}")
    # Files that were joined end to end repeat the header.
    rows = [(line, cells) for line, cells in rows if cells != titles]
    if not rows:
        raise JudgmentError(f"{file} has a header but no rows")
    if _has_row_names([cells for _, cells in rows], len(names)):
        names.insert(0, "")
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise JudgmentError(
                f"{file}, line {line}: more cells than the header has: "
                f"put quotes round a value that holds {delimiter!r}"
            )
        cells.extend([""] * (len(names) - len(cells)))
    columns = {name: [cells[at] for _, cells in rows] for at, name in enumerate(names) if name}
    return Table(file, header, columns, [line for line, _ in rows], delimiter)


def _text(file: Path, is_known: Callable[[str], bool]) -> str:
    from charset_normalizer import CharsetMatch, from_bytes

    try:
        limits.check(file.stat().st_size, limits.FILE_BYTES, "bytes")
        data = file.read_bytes()
    except OSError as error:
        raise JudgmentError(f"cannot read {file}: {error.strerror}") from error
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise JudgmentError(f"{file} is a workbook: save it as CSV")

    telling = b"\n".join([line for line in data.splitlines() if not line.isascii()][:_SAMPLE_LINES])

    def merit(guess: CharsetMatch) -> tuple[int, float, bool]:
        cells = _FIELD.findall(telling.decode(guess.encoding, "replace"))
        known = sum(is_known(cell.strip()) for cell in cells if not cell.isascii())
        return known, -guess.chaos, not _COMMONEST.isdisjoint(guess.could_be_from_charset)

    # Columns of file names look like noise to the default threshold, which is meant for prose.
    guesses = from_bytes(data, threshold=1.0, preemptive_behaviour=False)
    text = str(max(guesses, key=merit)) if guesses else ""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise JudgmentError(f"{file}, line {line}: a null character, so it is damaged or no CSV")
    return text


def _name(title: str) -> str:
    bare = unicodedata.normalize("NFKC", title).strip("\ufeff#'\" \t\n")
    return re.sub(r"[\s.\-]+", "_", bare).casefold()


def _find_header(file: Path, lines: Sequence[str], headers: Sequence[Header]) -> tuple[int, Header]:
    for start, line in enumerate(lines[:_TITLE_LINES]):
        titles = _FIELD.findall(line)
        # R's write.table separates by spaces.
        names = {*map(_name, titles if len(titles) > 1 else line.split())}
        found = [header for header in headers if names.issuperset(header)]
        if len(found) > 1:
            both = " and ".join(",".join(header) for header in found)
            raise JudgmentError(f"{file}, line {start + 1}: it has {both}: keep one set of columns")
        if found:
            return start, found[0]
    expected = " or ".join(",".join(header) for header in headers)
    problem = "has no header that cisbop knows" if "".join(lines).strip() else "is empty"
    raise JudgmentError(f"{file} {problem}: it needs the columns {expected}")


def _delimiter(lines: Sequence[str]) -> str:
    from clevercsv import Detector

    candidates = [each for each in _DELIMITERS if each in lines[0]] or [" "]
    dialect = Detector().detect("".join(lines), delimiters=candidates)
    return str((dialect and dialect.delimiter) or candidates[0])


def _rows(
    file: Path, lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its first line."""
    # An empty last line comes out as an empty row, unless an open quote swallows it.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    with suppress(csv.Error):  # A cell that is too long has the same cause.
        for row in reader:
            if start + reader.line_num > len(lines):
                if row:
                    break
                return
            if any(cells := [cell.strip().lstrip("\ufeff") for cell in row]):
                yield line, cells
            line = start + reader.line_num + 1
    raise JudgmentError(f"{file}, line {line}: a quote is never closed")


def _has_row_names(rows: Sequence[Sequence[str]], width: int) -> bool:
    """R's write.table begins each row with a name of its own, for which the header has no cell."""
    return (
        all(len(row) == width + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
