"""Forgetting a source."""

import os

from cisbop.errors import LibraryError
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.discovery import follow_links
from cisbop.sources import locate
from cisbop.store import source_records, upkeep
from cisbop.store.store import Store
from cisbop.store.writer import Writer


def forget(store: Store, source: str | os.PathLike[str]) -> int:
    """Drop a source, or an offline folder in one, without trace. Returns the pictures dropped."""
    location = locate(source)
    store.require()
    with store.writing() as writer:
        # The location as status prints it counts too, though it may since have become a link.
        found = source_records.known_sources(writer.db).get(os.fspath(source))
        follow_links(writer)
        found = found or source_records.known_sources(writer.db).get(location)
        before = _count_pictures(writer)
        if found:
            source_records.remove_source(writer.db, found.id)
        elif not source_records.remove_offline_part(writer.db, location):
            raise LibraryError(f"{location} is not a source: `cisbop status` lists them")
        upkeep.erase_orphans(writer)
        refresh_bounds(writer)
        return before - _count_pictures(writer)


def _count_pictures(writer: Writer) -> int:
    return int(writer.db.execute("SELECT count(row) FROM files").fetchone()[0])
