"""A query's filter in PostgreSQL: the values that are stored for it, and the SQL that tests them.

The values are prepared in Python, so that a condition means just what it does in a library,
whatever the database's locale. They are one JSON object for each picture. A built-in field has
its own name there. A field of metadata has its value or values under ``=name``, and their folded
text under ``~name`` if that differs.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence

from psycopg.sql import SQL, Composable
from psycopg.types.json import Jsonb

from cisbop.query.example_forms import several
from cisbop.query.fields import FIELDS, Entry, demands_value, predicates
from cisbop.query.filters import Comparison, Condition, Filter, Predicate, Value, folded
from cisbop.sources.locations import separator
from cisbop.text import printable


def filter_values(entry: Entry) -> dict[str, object]:
    """The content of the column `filter_values`."""
    entry = entry._replace(location=os.fsencode(entry.location).decode(errors="replace"))
    values: dict[str, object] = {}
    for name, field in FIELDS.items():
        if (found := field.values(entry)) != [None]:
            values[name] = found if field.is_list else found[0]
    for name, value in (entry.metadata or {}).items():
        elements = [_comparable(each) for each in several(value) if each is not None]
        texts = [folded(each) if isinstance(each, str) else each for each in elements]
        if elements:
            values[f"={name}"] = elements if len(elements) > 1 else elements[0]
        if texts != elements:
            values[f"~{name}"] = texts
    return values


def storable(text: str) -> str:
    """PostgreSQL's text holds no null and no byte that is not UTF-8: they become escapes."""
    return re.sub("[\0\ud800-\udfff]", lambda found: printable(found[0]), text)


def filter_sql(chosen: Filter, metadata_fields: Collection[str]) -> Composable:
    """An expression that is true of the rows that pass."""
    tests = [_condition(condition, metadata_fields) for condition in chosen.conditions]
    return _all([*tests, _any(map(inside, chosen.folders))] if chosen.folders else tests)


def inside(folder: str) -> Composable:
    prefix = folder.rstrip(separator(folder)) + separator(folder)
    return SQL("location ^@ {}").format(storable(prefix))


def _condition(condition: Condition, metadata_fields: Collection[str]) -> Composable:
    field = condition.field
    built_in, of_metadata = predicates(condition, metadata_fields)
    tests = {f"={field}": _test(f"={field}", f"~{field}", of_metadata)} if of_metadata else {}
    tests |= {field: _test(field, field, built_in)} if built_in else {}
    test, *otherwise = tests.values()
    if otherwise:
        either = SQL("CASE WHEN filter_values ? {} THEN {} ELSE {} END")
        test = either.format(f"={field}", test, *otherwise)
    if demands_value(condition):
        return _all([test, SQL("filter_values ?| {}::text[]").format(list(tests))])
    return test


def _test(name: str, name_of_text: str, predicate: Predicate) -> Composable:
    """A field may hold one value or a list, which the lax mode of a JSON path treats alike."""
    tests = [_within(name, range_) for range_ in predicate.ranges]
    if values := [_comparable(each) for each in predicate.values if each is not None]:
        # Equality is asked as containment, which the column's index serves.
        wanted = [Jsonb({name: form}) for value in values for form in (value, [value])]
        tests.append(SQL("filter_values @> ANY({})").format(wanted))
    if None in predicate.values:
        tests.append(SQL("NOT filter_values ? {}").format(name))
    if predicate.contains is not None:
        has_part = SQL(
            """EXISTS (
                SELECT FROM jsonb_path_query(
                    coalesce(filter_values -> {}, filter_values -> {}), 'lax $[*]'
                ) AS element WHERE strpos(element #>> '{{}}', {}) > 0
            )"""
        )
        tests.append(has_part.format(name_of_text, name, predicate.contains))
    return SQL("({} IS NOT TRUE)").format(_any(tests)) if predicate.is_negated else _any(tests)


def _within(name: str, comparisons: Sequence[Comparison]) -> Composable:
    """A JSON path compares text with text, by code points, and numbers with numbers."""
    path = " && ".join(f"@ {sign} $end{at}" for at, (sign, _) in enumerate(comparisons))
    ends = {f"end{at}": _comparable(end) for at, (_, end) in enumerate(comparisons)}
    test = SQL("jsonb_path_exists(filter_values -> {}, {}::jsonpath, {})")
    return test.format(name, f"lax $[*] ? ({path})", Jsonb(ends))


def _comparable(value: Value) -> Value:
    """In a library, true is 1 and false is 0."""
    return int(value) if isinstance(value, bool) else value


def _all(tests: Iterable[Composable]) -> Composable:
    return SQL("({})").format(SQL(" AND ").join([SQL("true"), *tests]))


def _any(tests: Iterable[Composable]) -> Composable:
    return SQL("({})").format(SQL(" OR ").join([SQL("false"), *tests]))
