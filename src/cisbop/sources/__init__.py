"""Listing and fetching files, on this machine or from servers."""

from cisbop.sources.listing import ListedFile, Mount, Placeholder, Unfinished, Unreadable
from cisbop.sources.local import is_only_in_cloud
from cisbop.sources.locations import is_list, is_local, locate, name_of, read_list
from cisbop.sources.source import Source, open_source, read, read_sidecars

__all__ = [
    "ListedFile",
    "Mount",
    "Placeholder",
    "Source",
    "Unfinished",
    "Unreadable",
    "is_list",
    "is_local",
    "is_only_in_cloud",
    "locate",
    "name_of",
    "open_source",
    "read",
    "read_list",
    "read_sidecars",
]
