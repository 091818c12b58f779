"""The method that writes a library's vectors out."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from cisbop.query import Filter, Folders
from cisbop.query.cue_tree import Cues

if TYPE_CHECKING:
    pass

from cisbop.library.base import LibraryBase, Location


class Exporting(LibraryBase):
    """A part of `Library`."""

    def export(self, path: Location, *, cues: Cues = None, under: Folders = None) -> int:
        """Write vectors to a .parquet, .npz or .csv file. Returns the number of pictures."""
        from cisbop.export.vector_files import export

        with self.store.reading() as view:
            return export(view, Path(path).expanduser(), cues, Filter.of(under))
