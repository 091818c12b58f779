"""A search that gives only the best hit of each value of a field. All libraries share it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from cisbop.errors import QueryError
from cisbop.examples import ids_of
from cisbop.query.example_forms import several
from cisbop.query.fields import FIELDS, Entry, predicates
from cisbop.query.filters import Condition, Value, of_date, of_megapixels
from cisbop.query.query import Query
from cisbop.query.records import Hit

# Groups are small as a rule, so one search this much longer usually fills the page.
_HITS_A_GROUP, _MORE_HITS = 6, 20


class Searchable(NamedTuple):
    """What grouping needs of a library. `entries` passes over ids that have left it."""

    search: Callable[[Query, int], list[Hit]]
    entries: Callable[[list[int]], Mapping[int, Entry]]
    id_at: Callable[[str], int | None]
    metadata_fields: Callable[[], Collection[str]]


def grouped_search(library: Searchable, query: Query, n: int) -> list[Hit]:
    """The plain ranking, less each hit that shares a value with an example or an earlier result.

    A picture without a value is a group of its own.
    """
    if (name := query.group_by) is None:
        return library.search(query, n)
    _check_field(name, library.metadata_fields())
    own = library.entries([*ids_of((*query.like, *query.made_from), library.id_at)])
    seen = {value for entry in own.values() for value in values_of(entry, name)}
    plain = rest = replace(query, group_by=None)
    kept: list[Hit] = []
    while len(kept) < n:
        hits = library.search(rest, wanted := _HITS_A_GROUP * (n - len(kept)) + _MORE_HITS)
        entries = library.entries([hit.id for hit in hits])
        for hit in hits:
            if seen.isdisjoint(values := values_of(entries[hit.id], name)):
                seen.update(values)
                kept.append(hit._replace(rank=len(kept) + 1))
        if len(hits) < wanted:
            break
        # The next search passes over the groups that are done with, however large they are.
        others = Condition(name, "!=", tuple(sorted(seen, key=str)), is_written=False)
        where = [*plain.filter.conditions, *[others] * bool(seen)]
        rest = replace(plain, where=where, exclude=(*rest.exclude, *(hit.id for hit in hits)))
    return kept[:n]


def values_of(entry: Entry, name: str) -> list[Value]:
    """An item's own field takes the place of a built-in one, as in a filter."""
    if (own := (entry.metadata or {}).get(name)) is not None:
        return [value for value in several(own) if value != ""]
    field = FIELDS.get(name)
    return [value for value in field.values(entry) if value != field.missing] if field else []


def _check_field(name: str, metadata_fields: Collection[str]) -> None:
    predicates(Condition.equals(name, ()), metadata_fields)
    if name not in metadata_fields and FIELDS[name].predicate in (of_date, of_megapixels):
        raise QueryError(f"{name} has no distinct values to group by: name a field such as camera")
