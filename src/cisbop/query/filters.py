"""A query's filter: its folders and conditions, and what a condition means."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from math import isfinite
from typing import Any, NamedTuple, TypeAlias

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query.example_forms import several

Value: TypeAlias = str | int | float | bool | None
Folders: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Where: TypeAlias = "str | Mapping[str, Any] | Iterable[str | Mapping[str, Any] | Condition] | None"

_CONDITION = re.compile(r"(?P<field>[^=!<>~]+)(?P<operator>[!<>]=|[=<>~])(?P<value>.*)", re.DOTALL)
_ANY_OF = re.compile(r"(?P<field>.+?) in (?P<values>.*[^\s,].*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    """A field, an operator, and the values of which any may match.

    `is_written` tells a condition that was written as text, whose values may stand for
    numbers or ranges, from one in a mapping, whose values are taken as they are.
    """

    field: str
    operator: str
    values: tuple[Value, ...]
    is_written: bool

    @classmethod
    def parse(cls, text: object) -> "Condition":
        """From text such as ``rating>=4`` or ``colour in red,pink``."""
        found = _CONDITION.fullmatch(text) if isinstance(text, str) else None
        if isinstance(text, str) and not found and (listed := _ANY_OF.fullmatch(text)):
            values = (
                _checked(each.strip()) for each in listed["values"].split(",") if each.strip()
            )
            return cls(str(_checked(listed["field"].strip())), "=", (*values,), is_written=True)
        if not found or not found["field"].strip():
            raise QueryError(
                f"cannot read the condition {text!r:.80}: write a field, one of = != < <= > >= ~ "
                "and a value, such as taken>=2019, or else 'colour in red,pink'"
            )
        field, value = (_checked(found[part].strip()) for part in ("field", "value"))
        return cls(str(field), found["operator"], (value,), is_written=True)

    def __str__(self) -> str:
        """As `where` reads it again."""
        if not self.is_written:
            return json.dumps({self.field: self.values})
        operator = self.operator if len(self.values) == 1 else " in"
        return f"{self.field}{operator} {','.join(map(str, self.values))}"

    @classmethod
    def equals(cls, field: str, given: object) -> "Condition":
        """From one entry of a mapping. A list stands for any of its values."""
        values = several(given)
        limits.check(len(values), limits.RESULTS, "values in a condition")
        return cls(str(_checked(field)), "=", tuple(map(_checked, values)), is_written=False)


@dataclass(frozen=True)
class Filter:
    """A file passes if it lies in any of the `folders`, and meets all of the `conditions`."""

    folders: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.folders or self.conditions)

    @classmethod
    def of(cls, under: Folders = None, where: Where = None) -> "Filter":
        """From the arguments that users give. The folders stay as they were spelled."""
        folders = () if under is None else several(under)
        if not all(isinstance(folder, str | os.PathLike) for folder in folders):
            raise QueryError(f"under is a folder or a list of folders, not {under!r:.60}")
        parts = () if where is None else several(where)
        conditions = [condition for part in parts for condition in _conditions(part)]
        limits.check(len(conditions), limits.CONDITIONS, "conditions")
        limits.check(len(folders), limits.CONDITIONS, "folders")
        return cls(tuple(map(os.fspath, folders)), tuple(conditions))


NO_FILTER = Filter()


def _conditions(part: object) -> list[Condition]:
    """Those of a mapping, which may be written as JSON, or else the one that is written."""
    if isinstance(part, str) and part.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            part = json.loads(part)
    if isinstance(part, Mapping):
        return [Condition.equals(field, given) for field, given in part.items()]
    return [part if isinstance(part, Condition) else Condition.parse(part)]


def _checked(value: object) -> Value:
    if isinstance(value, date):
        return value.isoformat()
    value = value.item() if hasattr(value, "dtype") and hasattr(value, "item") else value
    if not isinstance(value, str | int | float | None):
        raise QueryError(f"a condition's value is text, a number or true/false, not {value!r:.60}")
    if isinstance(value, int | float) and not (abs(value) < 2**63 and isfinite(value)):
        raise QueryError(f"the number {value!r:.60} in a condition is out of range")
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise QueryError(f"the text {value!r:.60} in a condition is not valid Unicode")
    return value


Comparison: TypeAlias = tuple[str, str | float]
"""One of < <= > >=, and what the field is compared with."""

_DATE = re.compile(
    r"(\d{4})(?:[-/:](\d\d?)(?:[-/:](\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)?", re.ASCII
)
_NUMBER = re.compile(r"([-+]?(?:\d{1,18}\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*([a-z]*)", re.ASCII | re.I)
ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:]+)?)?", re.ASCII)
_BYTE_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_SHAPES = {name: name for name in ("landscape", "portrait", "square")} | {"upright": "portrait"}
_FORMAT_SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "heic": "heif"}
_AFTER_ANY_DATE = "~"  # It sorts after every character that can continue an ISO date.


class Predicate(NamedTuple):
    """A value passes if it is one of `values`, lies in one of `ranges`, or has `contains` in it.

    A value lies in a range if it meets all of the range's comparisons, and is text or a number
    just as they are. `contains` is looked for in the `folded` text, or in a number's digits.
    None among the `values` stands for having no value. With `is_negated`, a file passes unless it
    has such a value.
    """

    values: tuple[Value, ...] = ()
    ranges: tuple[tuple[Comparison, ...], ...] = ()
    contains: str | None = None
    is_negated: bool = False


def folded(text: str) -> str:
    """`text` without the differences of case and of Unicode composition."""
    return unicodedata.normalize("NFC", text).casefold()


def spelled(text: str) -> str | bool | int | float:
    """The truth value or number that a written value spells, or else the text itself."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not (found := _NUMBER.fullmatch(text)) or found[2]:
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def of_text(condition: Condition, normalise: Callable[[str], str] = folded) -> Predicate:
    if condition.operator not in ("=", "!=", "~"):
        raise QueryError(f"{condition.field} is text: compare it with =, != or ~")
    if condition.operator == "~":
        return Predicate(contains=folded(str(condition.values[0])))
    values = (None if value is None else normalise(str(value)) for value in condition.values)
    return Predicate(tuple(values), is_negated=condition.operator == "!=")


def format_name(text: str) -> str:
    name = folded(text).removeprefix(".")
    return _FORMAT_SPELLINGS.get(name, name)


def shape_name(text: str) -> str:
    if folded(text) not in _SHAPES:
        raise QueryError(f"a shape is landscape, portrait or square, not {text!r:.60}")
    return _SHAPES[folded(text)]


def _of_ordered(
    condition: Condition, extent: Callable[[str], tuple[str | float, str | float]]
) -> Predicate:
    """`extent` gives the first and last value that some text stands for, as for the year 2019."""
    operator = condition.operator
    if operator == "~":
        raise QueryError(f"{condition.field} is not text: compare it with =, !=, <, <=, > or >=")
    texts = [str(value) for value in condition.values if value is not None]
    if operator not in ("=", "!="):
        first, last = extent(texts[0])
        return Predicate(ranges=(((operator, first if operator in ("<", ">=") else last),),))
    ranges = []
    for text in texts:
        start, dots, end = map(str.strip, text.partition(".."))
        end = end if dots else start
        comparisons: list[Comparison] = [(">=", extent(start)[0])] if start or not end else []
        comparisons += [("<=", extent(end)[1])] if end else []
        if len(comparisons) == 2 and comparisons[0][1] > comparisons[1][1]:  # type: ignore[operator]
            raise QueryError(f"the range {text} ends before it starts: write {end}..{start}")
        ranges.append(tuple(comparisons))
    none = tuple(value for value in condition.values if value is None)
    return Predicate(none, tuple(ranges), is_negated=operator == "!=")


def of_date(condition: Condition) -> Predicate:
    return _of_ordered(condition, _period)


def of_number(condition: Condition) -> Predicate:
    return _of_ordered(condition, _number)


def of_bytes(condition: Condition) -> Predicate:
    return _of_ordered(condition, partial(_number, units=_BYTE_UNITS))


def _period(text: str) -> tuple[str, str]:
    found = _DATE.fullmatch(text)
    given = [int(number) for number in found.groups() if number] if found else [0]
    year, month, day, hour, minute, second = given + [1, 1, 1, 0, 0, 0][len(given) :]
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        raise QueryError(
            f"cannot read the date {text!r:.60}: write 2019, 2019-07, 2019-07-21 or 2018-06..2020"
        ) from None
    start = moment.isoformat()[: 1 + 3 * len(given)]
    # A picture that is dated by its day alone counts as taken at midnight.
    return start.removesuffix("T00:00:00"), start + _AFTER_ANY_DATE


def _number(text: str, units: dict[str, int] | None = None) -> tuple[float, float]:
    found, units = _NUMBER.fullmatch(text), units or {"": 1}
    if not found or found[2].lower() not in units:
        example = "500000 or 2.5MB" if len(units) > 1 else "4 or 2.5"
        raise QueryError(f"cannot read the number {text!r:.60}: write one such as {example}")
    number = float(found[1]) * units[found[2].lower()]
    return number, number


def of_megapixels(condition: Condition) -> Predicate:
    """No picture has exactly 12 megapixels, so equality allows for rounding."""

    def rounded(text: str) -> tuple[float, float]:
        number, half = _number(text)[0], 0.5 / 10 ** len(text.partition(".")[2])
        return number - half, number + half

    is_equality = condition.operator in ("=", "!=") and ".." not in str(condition.values)
    return _of_ordered(condition, rounded if is_equality else _number)


def of_metadata(condition: Condition) -> Predicate:
    """A written value matches as text, and also as the number, truth value or range it spells."""
    operator = condition.operator
    if not condition.is_written:
        return Predicate(condition.values, is_negated=operator == "!=")
    if len(condition.values) > 1:
        alone = [of_metadata(replace(condition, values=(each,))) for each in condition.values]
        values = tuple(value for each in alone for value in each.values)
        return Predicate(values, tuple(range_ for each in alone for range_ in each.ranges))
    text = str(condition.values[0])
    if operator == "~":
        return Predicate(contains=folded(text))
    value = spelled(text)
    if operator not in ("=", "!="):
        return Predicate(ranges=(((operator, value),),))
    ends = [spelled(end.strip()) for end in text.split("..")]
    kinds = {type(end) for end in ends if end != ""}
    is_range = len(ends) == 2 and kinds and kinds <= {int, float}
    ranges = _of_ordered(condition, _number).ranges if is_range else ()
    if len(ends) == 2 and any(ends) and all(ISO_DATE.fullmatch(str(end)) for end in ends if end):
        ranges = _of_ordered(condition, _period).ranges
    # As a number, 007 would also find 7, and 1E5 would find 100000.
    is_code = re.fullmatch(r"0\d+|\d+E\d+", text)
    spellings = (text,) if is_code else tuple(dict.fromkeys([text, value]))
    return Predicate(spellings, ranges, is_negated=operator == "!=")
