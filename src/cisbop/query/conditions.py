"""The filter of a query: the folders and conditions that decide which files may be hits."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from math import isfinite
from typing import Any, TypeAlias

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query.example_forms import several

Value: TypeAlias = str | int | float | bool | None
Folders: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Where: TypeAlias = str | Iterable[str] | Mapping[str, Any] | None

_CONDITION = re.compile(r"(?P<field>[^=!<>~]+)(?P<operator>[!<>]=|[=<>~])(?P<value>.*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    """A field, an operator, and the values of which any may match.

    `is_written` tells a condition that was written as text, whose one value may stand for a
    number or a range, from one in a mapping, whose values are taken as they are.
    """

    field: str
    operator: str
    values: tuple[Value, ...]
    is_written: bool

    @classmethod
    def parse(cls, text: object) -> "Condition":
        """From text such as ``rating>=4``."""
        found = _CONDITION.fullmatch(text) if isinstance(text, str) else None
        if not found or not found["field"].strip():
            raise QueryError(
                f"cannot read the condition {text!r:.80}: write a field, one of = != < <= > >= ~ "
                "and a value, such as taken>=2019"
            )
        field, value = (_checked(found[part].strip()) for part in ("field", "value"))
        return cls(str(field), found["operator"], (value,), is_written=True)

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
    return [Condition.parse(part)]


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
