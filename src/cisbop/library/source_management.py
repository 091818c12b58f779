"""The methods that manage where a library's pictures come from."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass

from cisbop.library.base import LibraryBase, Location


class SourceManagement(LibraryBase):
    """A part of `Library`."""

    def forget(self, source: Location) -> int:
        """Drop a source and erase its vectors and previews. Returns the pictures dropped."""
        from cisbop.indexing.removal import forget

        return forget(self.store, source)
