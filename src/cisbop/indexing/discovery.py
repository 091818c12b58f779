"""Listing the sources into the survey."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cisbop.errors import SourceError
from cisbop.indexing.availability import has_files, is_sign_of_life
from cisbop.sources import ListedFile, Mount, Source, Unreadable, locate, open_source
from cisbop.sources.locations import is_inside, is_local
from cisbop.store import source_records as stored
from cisbop.store.source_records import KnownSource
from cisbop.store.survey import Survey
from cisbop.store.writer import Writer


@dataclass
class Listing:
    """One source in one run. If it has no `failure`, its files are in the survey."""

    source: Source
    known: KnownSource
    failure: str | None = None
    listed: bool = False
    """Whether it showed any file that is more than litter."""
    unreadable: list[Unreadable] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)


def list_sources(
    writer: Writer, survey: Survey, named: Sequence[Source], exclude: Sequence[str]
) -> list[Listing]:
    """List the `named` sources, or if there are none, all known ones."""
    by_location = _by_location(named)
    follow_links(writer)
    for location in by_location:
        stored.add_source(writer.db, location)
    listings = []
    for location, known in stored.known_sources(writer.db).items():
        if named and location not in by_location:
            continue
        listing = Listing(by_location.get(location) or open_source(location), known)
        excludes = _with_patterns(known.excludes, [_as_meant(glob, location) for glob in exclude])
        if excludes != known.excludes:
            stored.set_excludes(writer.db, known.id, excludes)
        _list(writer, survey, listing, excludes)
        if named or not (known.successor and listing.failure):
            listings.append(listing)
    return listings


def _by_location(named: Sequence[Source]) -> dict[str, Source]:
    """Two URLs that differ only in what was taken for a secret may well be two pictures."""
    found: dict[str, Source] = {}
    for source in named:
        location = source.location
        earlier = found.setdefault(location, source)
        queries = {each.address(location).partition("?")[2] for each in (earlier, source)}
        if len(queries) > 1:
            raise SourceError(
                f"two sources are both {location} without their tokens, which are never stored: "
                "name just one, or download the pictures"
            )
    return found


def follow_links(writer: Writer) -> None:
    """A source whose folder has been replaced by a link to it is known by its real path."""
    known = stored.known_sources(writer.db)
    for location, source in list(known.items()):
        if (real := locate(location)) not in known:
            known[real] = source
            stored.set_location(writer.db, source.id, real)


def confirm_reach(survey: Survey, listings: Sequence[Listing]) -> None:
    """A source whose files could not be read, and that is now out of reach, went offline."""
    for listing in listings:
        troubled = not listing.failure and survey.has_failed_reads(listing.known.id)
        if troubled and not has_files(listing.source):
            listing.failure = "it went out of reach while it was being read"
            survey.forgive_failed_reads(listing.known.id)


def _list(writer: Writer, survey: Survey, listing: Listing, excludes: Sequence[str]) -> None:
    def files() -> Iterator[ListedFile]:
        for found in listing.source.list(excludes, skip=[str(writer.folder)]):
            if isinstance(found, ListedFile):
                listing.listed = listing.listed or is_sign_of_life(found)
                yield found
            elif isinstance(found, Mount):
                listing.mounts.append(found.location)
            else:
                listing.unreadable.append(found)

    known = listing.known
    try:
        survey.add(known.id, files())
    except SourceError as error:
        listing.failure = str(error)
    else:
        emptied = not listing.listed and (
            known.successor or stored.count_pictures(writer.db, known.id)
        )
        if emptied and not has_files(listing.source):
            listing.failure = "it is suddenly empty"
    if listing.failure:
        survey.discard(known.id)


def _as_meant(glob: str, source: str) -> str:
    """A whole path, or one from outside the source, becomes relative, and so outlasts a rename."""
    here = locate(os.curdir)
    starts_inside = not Path(glob).is_absolute() and (here == source or is_inside(here, source))
    if not glob or not is_local(glob) or starts_inside:
        return glob
    path = locate(glob)
    return os.path.relpath(path, source) if is_inside(path, source) else glob


def _with_patterns(patterns: list[str], added: Sequence[str]) -> list[str]:
    """Patterns hold for good, until an empty one clears them."""
    return list(dict.fromkeys(filter(None, added if "" in added else [*patterns, *added])))
