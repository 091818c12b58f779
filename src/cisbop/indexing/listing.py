"""Listing the sources, and telling what is out of reach from what is gone."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cisbop.errors import SourceError
from cisbop.pictures.sources import File, Source, Unreadable, is_local, open_source
from cisbop.store import sources as stored
from cisbop.store.sources import KnownSource
from cisbop.store.survey import Survey
from cisbop.store.writer import Writer


@dataclass
class Listing:
    """One source in one run. If it has no `failure`, its files are in the survey."""

    source: Source
    known: KnownSource
    failure: str | None = None
    unreadable: list[Unreadable] = field(default_factory=list)


def list_sources(
    writer: Writer, survey: Survey, named: Sequence[Source], exclude: Sequence[str]
) -> list[Listing]:
    """List the `named` sources, or if there are none, all known ones."""
    by_location = {source.location: source for source in named}
    for location in by_location:
        stored.add_source(writer.db, location)
    listings = []
    for location, known in stored.known_sources(writer.db).items():
        if named and location not in by_location:
            continue
        listing = Listing(by_location.get(location) or open_source(location), known)
        excludes = _with_patterns(known.excludes, exclude)
        if excludes != known.excludes:
            stored.set_excludes(writer.db, known.id, excludes)
        _list(writer, survey, listing, excludes)
        if named or not (known.moved and listing.failure):
            listings.append(listing)
    return listings


def has_files(source: Source) -> bool:
    """Whether a source can be reached and is not empty, as an unmounted drive's folder is."""
    try:
        return any(isinstance(found, File) for found in source.list())
    except SourceError:
        return False


def is_inside(location: str, folder: str) -> bool:
    return location.startswith(folder.rstrip(separator(folder)) + separator(folder))


def separator(location: str) -> str:
    return os.sep if is_local(location) else "/"


def _list(writer: Writer, survey: Survey, listing: Listing, excludes: Sequence[str]) -> None:
    def files() -> Iterator[File]:
        for found in listing.source.list(excludes, skip=[str(writer.folder)]):
            if isinstance(found, File):
                yield found
            else:
                listing.unreadable.append(found)

    known = listing.known
    try:
        listed = survey.add(known.id, files())
    except SourceError as error:
        survey.discard(known.id)
        listing.failure = str(error)
        return
    had_pictures = not listed and (known.moved or stored.count_pictures(writer.db, known.id))
    if had_pictures and not has_files(listing.source):
        listing.failure = "it is suddenly empty"


def _with_patterns(patterns: list[str], added: Sequence[str]) -> list[str]:
    """Patterns hold for good, until an empty one clears them."""
    return list(dict.fromkeys(filter(None, added if "" in added else [*patterns, *added])))
