"""The cells of a column whose type nobody has declared, each read as what it is."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cisbop.spreadsheets.numerals import is_number
from cisbop.spreadsheets.table import Table

Field: TypeAlias = str | bool | int | float

# Spreadsheets translate TRUE and FALSE, in capitals. Faux, yes and NA may be a shop's own words.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(
        ["true", "True", "TRUE", "WAHR", "VRAI", "VERDADERO", "VERO", "WAAR", "VERDADEIRO"], True
    ),
    **dict.fromkeys(["false", "False", "FALSE", "FALSCH", "FAUX", "FALSO", "ONWAAR"], False),
    **dict.fromkeys(["", "N/A", "n/a", "#N/A", "NaN", "NULL"]),
}
# As numbers these would lose a leading zero, a telephone number's plus, or their last digits.
_CODE = re.compile(r"0\d+|\+\d{7,}|\d{16,}")
_AMOUNT = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>[^\d\s.,][^\d\s.,+−-]{0,3}\.?\s?)??"
    r"(?P<digits>[-+−]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]\d\d?)?)(?:[.,][-–])?(?P<after>\D{0,6})"
)
_THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}  # By ISO 4217.


class _Amount(NamedTuple):
    number: str
    currency: str


def read_fields(table: Table, column: str) -> list[Field | None]:
    """A column's truth values, numbers, prices and texts, with None for an empty cell."""
    cells = table.texts(column)
    amounts = {cell: amount for cell in set(cells) if (amount := _amount(cell))}
    grouped = {
        n for n, currency in amounts.values() if currency and currency not in _THREE_DECIMALS
    }
    bare = [amounts[cell].number if cell in amounts else "" for cell in cells]
    numbers = replace(table, columns={column: bare}).numbers(column, grouped).tolist()
    return [
        _whole(number) if cell in amounts else _WORDS.get(cell, cell)
        for cell, number in zip(cells, numbers, strict=True)
    ]


def _amount(cell: str) -> _Amount | None:
    found = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))
    if not found or _CODE.fullmatch(cell):
        return None
    sign, before, digits, after = found.groups("")
    unit = before + after
    # Capitals that touch a number, as in RM5, are more often the name of a model.
    if re.fullmatch("[A-Z]+", unit) or (unit and not _is_currency(unit.strip(" ."))):
        return None
    return _Amount(sign + digits, unit.strip()) if is_number(sign + digits) else None


@lru_cache
def _is_currency(unit: str) -> bool:
    from price_parser import Price

    return (Price.fromstring(f"1 {unit}.").currency or "-").rstrip(".") == unit


def _whole(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
