"""What one run has learnt of one source."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cisbop.indexing.availability import has_files
from cisbop.sources import Source, Unreadable
from cisbop.sources.listing import Exclusions
from cisbop.sources.locations import enclosing, is_inside, relative_path
from cisbop.store.source_records import KnownSource


@dataclass
class Listing:
    """One source's listing. The files themselves are in the survey, unless it has a `failure`."""

    source: Source
    known: KnownSource
    excludes: list[str]
    failure: str | None = None
    listed: bool = False
    """Whether it showed any file, apart from those that file managers leave."""
    is_file: bool = False
    """Whether the source is a single file."""
    unreadable: dict[str, Unreadable] = field(default_factory=dict)
    mounts: list[str] = field(default_factory=list)
    placeholders: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)

    def unreadable_part(self, location: str) -> Unreadable | None:
        """The file or folder, if any, that is or holds `location` and could not be listed."""
        part = self.unreadable.get(enclosing(location, self.unreadable) or "")
        if part and part.dangling and part.location == location:
            # A linked picture was deleted, unless its whole folder has gone with its drive.
            return None if has_files(Source(str(Path(location).parent))) else part
        return part

    def leaves_out(self, location: str) -> bool:
        """Whether the listing would not show this file, even if it is there."""
        root = self.source.folder
        return is_inside(location, root) and self._exclusions.hide(relative_path(location, root))

    @cached_property
    def _exclusions(self) -> Exclusions:
        return Exclusions(self.excludes, self.source.location)
