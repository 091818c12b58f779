"""Forgetting sources, folders, pictures and cues."""

import os
from collections.abc import Sequence

from cisbop.cues.registry import MODEL_FREE
from cisbop.errors import LibraryError
from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.indexing.discovery import expand_lists, follow_links
from cisbop.sources import locate
from cisbop.sources.locations import enclosing
from cisbop.store import erasure, originals, source_records
from cisbop.store.store import Store
from cisbop.store.writer import Writer


def forget(store: Store, given: Sequence[str | os.PathLike[str]]) -> int:
    """Drop what the library has at these locations, without trace. Returns the pictures dropped.

    It is an error if it has nothing at any of them.
    """
    typed = [os.fspath(each) for each in expand_lists(given)]
    store.require()
    with store.writing() as writer:
        # A source as `status` prints it counts too, though its path may since have become a link.
        sources = source_records.known_sources(writer.db)
        follow_links(writer)
        sources = source_records.known_sources(writer.db) | sources
        locations = [each if each in sources else locate(each) for each in typed]
        files: dict[int, bool] = {}
        is_found = False
        for location in locations:
            is_found |= originals.drop_originals_within(writer.db, location)
        for location in locations:
            if source := sources.get(location):
                held, emptied = source_records.files_only_in(writer.db, source.id), [source.id]
            else:
                held = source_records.files_within(writer.db, location)
                emptied = source_records.sources_within(writer.db, location)
            source_records.remove_files(
                writer.db, held.keys() - originals.restore_originals(writer.db, held)
            )
            for each in emptied:
                source_records.remove_source(writer.db, each)
            files |= held
            is_found |= bool(held or emptied)
        if not _clear_offline(writer, locations) and not is_found:
            raise LibraryError(
                f"{locations[0]} is not a source, or a folder or picture in one: "
                "`cisbop status` lists the sources"
            )
        erasure.erase_orphans(writer)
        refresh_bounds(writer)
        return sum(files.values())


def forget_cue(store: Store, name: str) -> None:
    """Drop a cue's vectors, and stop computing it."""
    store.require()
    with store.writing() as writer:
        optional = sorted(writer.cues.keys() - MODEL_FREE)
        if name not in optional:
            cause = (
                "every library needs the cue" if name in MODEL_FREE else "the library has no cue"
            )
            choice = f"choose from {', '.join(optional)}" if optional else "it has no optional cue"
            raise LibraryError(f"{cause} {name}: {choice}")
        erasure.drop_cue(writer, name)


def _clear_offline(writer: Writer, forgotten: Sequence[str]) -> bool:
    """Stop listing as offline what has been forgotten, and say whether there was any."""
    is_found, gone = False, set(forgotten)
    for source, parts in source_records.offline_parts(writer.db).items():
        kept = {part: reason for part, reason in parts.items() if not enclosing(part, gone)}
        is_found |= len(kept) < len(parts)
        source_records.set_offline(writer.db, source, kept)
    return is_found
