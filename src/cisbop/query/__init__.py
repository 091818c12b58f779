"""The values that all packages share: a query, its filter and cues, and its hits."""

from cisbop.query.example_forms import (
    Box,
    Example,
    Examples,
    Identity,
    Picture,
    Region,
    as_id,
    several,
)
from cisbop.query.filters import Filter, Folders, Where
from cisbop.query.query import Query, Round, as_query, check_count
from cisbop.query.records import CueScore, Hit

__all__ = [
    "Box",
    "CueScore",
    "Example",
    "Examples",
    "Filter",
    "Folders",
    "Hit",
    "Identity",
    "Picture",
    "Query",
    "Region",
    "Round",
    "Where",
    "as_id",
    "as_query",
    "check_count",
    "several",
]
