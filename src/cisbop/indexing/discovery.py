"""Listing the sources into the scan."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from cisbop.errors import LibraryError, SourceError
from cisbop.indexing.drives import (
    Availability,
    Listing,
    has_files,
    is_users_file,
    tell_drives_apart,
)
from cisbop.sources import (
    ListedFile,
    Mount,
    Placeholder,
    Source,
    Unreadable,
    is_list,
    locate,
    open_source,
    read,
    read_list,
)
from cisbop.sources.feeds import is_feed
from cisbop.sources.locations import enclosing, is_inside, is_local
from cisbop.store import absences, scans
from cisbop.store import source_records as stored
from cisbop.store.scans import ScanDiff
from cisbop.store.writer import Writer


def expand_lists(given: Iterable[str | os.PathLike[str]]) -> Iterator[str | os.PathLike[str]]:
    """The given locations, with each text file replaced by those that it lists."""
    for location in given:
        if not os.fspath(location):
            raise LibraryError("a source's name is empty: name a folder, a file or a URL")
        if not is_list(location):
            yield location
        elif lines := read_list(read(locate(location)) or b""):
            yield from lines
        else:
            raise LibraryError(f"{location} lists no locations: write one a line")


def named_sources(given: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """The sources that a user means by these paths, URLs and lists."""
    return [open_source(location) for location in expand_lists(given)]


def list_sources(
    writer: Writer, scan: ScanDiff, named: Sequence[Source], exclude: Sequence[str]
) -> list[Listing]:
    """List the `named` sources, or if there are none, all known ones. Feeds are not listed."""
    by_location = _by_location([each for each in named if not is_feed(each.location)])
    aliases = follow_links(writer)
    for location in by_location:
        stored.add_source(writer.db, location)
    absent, listings = absences.absent_drives(writer.db), []
    displaced = _displaced_neighbours(scan, by_location, absent)
    for location, known in stored.known_sources(writer.db).items():
        is_wanted = not named or location in by_location or location in displaced
        if not is_wanted or is_feed(location):
            continue
        added = [] if location in displaced else [_as_meant(glob, location) for glob in exclude]
        excludes = _with_patterns(known.excludes, added)
        if excludes != known.excludes:
            stored.set_excludes(writer.db, known.id, excludes)
        source = Source(aliases.get(location, location))
        listing = Listing(by_location.get(location, source), known, excludes)
        _list(writer, scan, listing)
        if not listing.failure:
            tell_drives_apart(writer, listing, has_absent=known.id in absent)
        if named or not (known.successor and listing.failure):
            listings.append(listing)
    return listings


def _displaced_neighbours(
    scan: ScanDiff, named: Collection[str], absent: Collection[int]
) -> set[str]:
    """The other sources that overlap the named ones, and have pictures on a drive that is away.

    They have to be listed as well, or files of the same name would overwrite their entries.
    """
    availability = Availability(scan)
    others = {
        each.location: each
        for each in availability.sources.values()
        if each.location not in named and is_local(each.location) and not each.successor
    }
    outer = {enclosing(location, others) for location in named}
    return {
        location
        for location, known in others.items()
        if (location in outer or enclosing(location, named))
        and (known.id in absent or not availability.is_in_place(known))
        and availability.is_reachable(known.id)
    }


def _by_location(named: Sequence[Source]) -> dict[str, Source]:
    """Each source once. URLs that differ only in a token are refused: they may be two pictures."""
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


def follow_links(writer: Writer) -> dict[str, str]:
    """Rename each source whose path has become a link to its real path.

    Returns the real paths of those that keep their name, since that path is a source already.
    """
    known, aliases = stored.known_sources(writer.db), {}
    for location, source in list(known.items()):
        real = locate(location) if is_local(location) else location
        if real not in known:
            known[real] = source
            stored.set_location(writer.db, source.id, real)
        elif real != location:
            aliases[location] = real
    return aliases


def recheck_sources(scan: ScanDiff, listings: Sequence[Listing]) -> None:
    """Ask once more about the files that could not be read, and those that were not listed."""
    unlisted = defaultdict(list)
    for source, file in scans.vanished(scan.db):
        if file.row is not None:
            unlisted[source].append(file.location)
    reached, lost = {each.known.id: each for each in listings if not each.failure}, []
    with scan.writer.idle():
        for source, listing in reached.items():
            if scans.has_failed_reads(scan.db, source) and not has_files(listing.source):
                listing.failure = "it went out of reach while it was being read"
                lost.append(source)
            elif source in unlisted:
                _keep_unconfirmed(listing, unlisted[source])
    for source in lost:
        scans.forgive_failed_reads(scan.db, source)


def _keep_unconfirmed(listing: Listing, unlisted: Sequence[str]) -> None:
    asked = [at for at in unlisted if not (listing.leaves_out(at) or listing.unreadable_part(at))]
    for location in listing.source.unconfirmed(asked):
        folder = location.rpartition("/")[0]
        reason = "its index page leaves out pictures that the server does not report as gone"
        # Filed under the picture alone, so that others in its folder can still be removed.
        listing.unreadable[location] = Unreadable(folder, reason)


def _list(writer: Writer, scan: ScanDiff, listing: Listing) -> None:
    def files() -> Iterator[ListedFile]:
        for found in listing.source.list(listing.excludes, skip=[str(writer.folder)]):
            if not listing.listed:
                listing.is_file = isinstance(found, ListedFile) and found.location == known.location
                listing.listed = is_users_file(found)
            if isinstance(found, ListedFile):
                yield found
            elif isinstance(found, Mount):
                listing.mounts.append(found.location)
            elif isinstance(found, Unreadable):
                listing.unreadable[found.location] = found
            elif isinstance(found, Placeholder):
                listing.placeholders.add(found.location)
            else:
                listing.unfinished.add(found.location)

    known = listing.known
    try:
        scan.add(known.id, files(), is_quick=os.path.isfile(known.location))  # noqa: PTH113
    except SourceError as error:
        listing.failure = str(error)
    else:
        emptied = not listing.listed and (
            known.successor or stored.count_pictures(writer.db, known.id)
        )
        if emptied and not has_files(listing.source):
            listing.failure = "it is suddenly empty"
    if listing.failure:
        scan.discard(known.id)


def _as_meant(glob: str, source: str) -> str:
    """An exclusion that is typed as a path into the source, made relative to survive a rename."""
    here = locate(os.curdir)
    starts_inside = not Path(glob).is_absolute() and (here == source or is_inside(here, source))
    if not glob or not is_local(glob) or starts_inside:
        return glob
    path = locate(glob)
    return os.path.relpath(path, source) if is_inside(path, source) else glob


def _with_patterns(patterns: list[str], added: Sequence[str]) -> list[str]:
    """A source's exclusions with the `added` ones. An empty pattern drops the earlier ones."""
    return list(dict.fromkeys(filter(None, added if "" in added else [*patterns, *added])))
