"""The SQL that reads entries."""

import json
import os
from collections.abc import Iterable
from typing import Any

from cisbop.decoding.details import Details
from cisbop.query.fields import Entry
from cisbop.query.hits import HIT_ATTRIBUTES

DETAILS = tuple(name for name in Details._fields if name != "keywords")
"""The columns of the table `details`. Keywords have a table of their own."""

_JOINS = "LEFT JOIN details ON details.file = files.id LEFT JOIN items ON items.file = files.id"
_EXPRESSIONS = {
    **{name: f"details.{name}" for name in DETAILS},
    "hash": "contents.hash",
    "keywords": "(SELECT json_group_array(keyword) FROM keywords WHERE keywords.file = files.id)",
    "key": "items.key",
    "metadata": "items.metadata",
}
_LOCATION, _KEYWORDS, _METADATA = map(Entry._fields.index, ("location", "keywords", "metadata"))


def _select(attributes: Iterable[str]) -> str:
    return "SELECT " + ", ".join(_EXPRESSIONS.get(name, f"files.{name}") for name in attributes)


ENTRIES = f"{_select(Entry._fields)} FROM files JOIN contents USING (row) {_JOINS}"
HITS = f"""{_select(["row", *HIT_ATTRIBUTES])}
    FROM json_each(?) CROSS JOIN files ON row = value {_JOINS}"""
"""For a JSON list of rows, what their hits show. It is several times quicker than whole entries."""


def as_entry(found: tuple[Any, ...]) -> Entry:
    """From a row of `ENTRIES`."""
    values = list(found)
    values[_LOCATION] = os.fsdecode(found[_LOCATION])
    values[_KEYWORDS] = tuple(json.loads(found[_KEYWORDS]))
    values[_METADATA] = found[_METADATA] and json.loads(found[_METADATA])
    return Entry._make(values)


def as_hit_attributes(found: tuple[Any, ...]) -> tuple[Any, ...]:
    """From a row of `HITS`."""
    return os.fsdecode(found[1]), *found[2:-1], found[-1] and json.loads(found[-1])
