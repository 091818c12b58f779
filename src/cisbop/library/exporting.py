"""The methods that write a library's vectors out."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from cisbop.errors import import_extra
from cisbop.library.base import LibraryBase, Location
from cisbop.postgres import is_database_url
from cisbop.query import Filter, Folders
from cisbop.query.cue_tree import Cues

if TYPE_CHECKING:
    from cisbop.postgres.synchronisation import Changes


class Exporting(LibraryBase):
    """A part of `Library`."""

    def export(self, path: Location, *, cues: Cues = None, under: Folders = None) -> int:
        """Write vectors to a .parquet, .npz or .csv file, or to a ``postgresql://`` URL.

        Returns the number of pictures that it then holds.
        """
        from cisbop.export.vector_files import export

        if is_database_url(path):
            return self.export_to_database(str(path), cues=cues, under=under).pictures
        self.store.require()
        with self.store.reading() as view:
            return export(view, Path(path).expanduser(), cues, view.located(Filter.of(under)))

    def export_to_database(
        self,
        url: str,
        *,
        cues: Cues = None,
        under: Folders = None,
        replace: bool = False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Changes:
        """Bring the tables in PostgreSQL in step with the library, and say what that took.

        The tables of another library are refused, unless `replace` is given.
        """
        for module in ("psycopg", "pgvector"):
            import_extra(module, extra="postgres")
        from cisbop.postgres.synchronisation import synchronise

        self.store.require()
        return synchronise(
            self.store, url, cues, Filter.of(under), on_progress, of_any_library=replace
        )
