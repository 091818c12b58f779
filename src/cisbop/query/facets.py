"""The values that a library's pictures have, with their counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cisbop.query.fields import FIELDS
from cisbop.query.filters import Value, folded

_MOST_VALUES = 100  # A field such as a title has as many values as there are items.


@dataclass(frozen=True)
class FacetValue:
    """A value of a field, and the number of pictures that have it."""

    value: str | int | float | bool
    count: int


@dataclass(frozen=True)
class Facets:
    """The years, latest first, and the other fields' values, commonest first."""

    years: list[FacetValue]
    cameras: list[FacetValue]
    lenses: list[FacetValue]
    keywords: list[FacetValue]
    formats: list[FacetValue]
    fields: list[str]
    """All that a condition may name, the fields of items' metadata included."""
    metadata: dict[str, list[FacetValue]]
    """By field, its hundred commonest values. Each element of a list counts."""


def make_facets(
    details: Sequence[Iterable[tuple[str | None, int]]],
    metadata: Iterable[tuple[str, Value, int]],
    metadata_fields: Iterable[str],
) -> Facets:
    """From the counts of the years, cameras, lenses, keywords and formats, and of the metadata."""
    years, cameras, lenses, keywords, formats = map(_by_spelling, details)
    own = defaultdict[str, list[FacetValue]](list)
    for name, value, count in sorted(metadata, key=_in_order):
        if value is not None and value != "" and len(own[name]) < _MOST_VALUES:
            own[name].append(FacetValue(value, count))
    years.sort(key=lambda year: str(year.value), reverse=True)
    fields = list(dict.fromkeys([*FIELDS, *metadata_fields]))
    return Facets(years, cameras, lenses, keywords, formats, fields, dict(own))


def _in_order(row: tuple[str, Value, int]) -> tuple[str, int, float, str]:
    """The commonest first, and among equals 9 before 10."""
    name, value, count = row
    return name, -count, value if isinstance(value, int | float) else 0, str(value)


def _by_spelling(counted: Iterable[tuple[str | None, int]]) -> list[FacetValue]:
    """Spellings that a filter takes for one value are counted as one, under the commonest."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for fewer, spelling in sorted((-count, text) for text, count in counted if text):
        counts[spellings.setdefault(folded(spelling), spelling)] -= fewer
    return [FacetValue(*each) for each in counts.most_common()]
