"""A query's filter in PostgreSQL: the values that are stored for it, and the SQL that tests them.

The values are prepared in Python, so that a condition means just what it does in a library,
whatever the database's locale. They are one JSON object for each picture. A built-in field has
its own name there. A field of metadata has its value under ``=name``, and its folded text under
``~name``.
"""

import os
import re
from collections.abc import Collection, Iterable

from psycopg.sql import SQL, Composable, Literal
from psycopg.types.json import Jsonb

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
        values[f"={name}"] = _comparable(value)
        if isinstance(value, str):
            values[f"~{name}"] = folded(value)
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
    is_list = name in FIELDS and FIELDS[name].is_list
    tests = [_all(_compare(name, each) for each in range_) for range_ in predicate.ranges]
    if predicate.values:
        # Equality is asked as containment, which the column's index serves.
        values = map(_comparable, predicate.values)
        wanted = [Jsonb({name: [value] if is_list else value}) for value in values]
        tests.append(SQL("filter_values @> ANY({})").format(wanted))
    if None in predicate.values:
        tests.append(SQL("NOT filter_values ? {}").format(name))
    if predicate.contains is not None:
        has_part = SQL(
            """EXISTS (SELECT FROM jsonb_array_elements_text(filter_values -> {0}) AS word
            WHERE strpos(word, {2}) > 0)"""
            if is_list
            else "strpos(coalesce(filter_values ->> {0}, filter_values ->> {1}), {2}) > 0"
        )
        tests.append(has_part.format(name_of_text, name, predicate.contains))
    return SQL("({} IS NOT TRUE)").format(_any(tests)) if predicate.is_negated else _any(tests)


def _compare(name: str, comparison: Comparison) -> Composable:
    """Text is compared with text, by code points, and numbers with numbers."""
    operator, end = comparison
    if isinstance(end, str):
        kind, sides = "string", (SQL('(filter_values ->> {}) COLLATE "C"'), Literal(end))
    else:
        kind, sides = "number", (SQL("filter_values -> {}"), Literal(Jsonb(_comparable(end))))
    return SQL("jsonb_typeof(filter_values -> {}) = {} AND {} {} {}").format(
        name, kind, sides[0].format(name), SQL(operator), sides[1]
    )


def _comparable(value: Value) -> Value:
    """In a library, true is 1 and false is 0."""
    return int(value) if isinstance(value, bool) else value


def _all(tests: Iterable[Composable]) -> Composable:
    return SQL("({})").format(SQL(" AND ").join([SQL("true"), *tests]))


def _any(tests: Iterable[Composable]) -> Composable:
    return SQL("({})").format(SQL(" OR ").join([SQL("false"), *tests]))
