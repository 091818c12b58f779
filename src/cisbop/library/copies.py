"""The methods that deal with copies of one picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cisbop.sources import locate

if TYPE_CHECKING:
    from cisbop.duplicates import Copies
    from cisbop.indexing.report import OnProgress

from cisbop.library.base import LibraryBase, Location


class CopyFinding(LibraryBase):
    """A part of `Library`."""

    def duplicates(
        self, under: Location | None = None, on_progress: OnProgress | None = None
    ) -> list[Copies]:
        """Groups of files that hold one picture, each with the one to keep. Nothing is deleted."""
        from cisbop.duplicates import find_duplicates

        return find_duplicates(self.store, None if under is None else locate(under), on_progress)
