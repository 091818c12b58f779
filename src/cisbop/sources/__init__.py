"""Listing and fetching files, on this machine or from servers."""

from cisbop.sources.listing import ListedFile, Mount, Unreadable
from cisbop.sources.location_lists import is_list, read_list
from cisbop.sources.locations import is_local, locate
from cisbop.sources.protocols import Source, open_source, read

__all__ = [
    "ListedFile",
    "Mount",
    "Source",
    "Unreadable",
    "is_list",
    "is_local",
    "locate",
    "open_source",
    "read",
    "read_list",
]
