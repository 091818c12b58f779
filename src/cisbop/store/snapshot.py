"""The arrays of one revision of a library, shared by all who read that revision."""

import sqlite3
from functools import cache

from cisbop.memo import Memo
from cisbop.store import catalogue
from cisbop.store.array_files import MappedVectors
from cisbop.store.columns import Columns
from cisbop.store.verifier import Verifier

_REMEMBERED = 32


class Snapshot:
    """Maps the vector files at once, since a later revision may delete them."""

    def __init__(
        self, db: sqlite3.Connection, files: MappedVectors, verifier: Verifier, revision: int
    ) -> None:
        self.folder, self.revision, self.verifier = verifier.folder, revision, verifier
        self.display = catalogue.stored_display(db)
        self.rows = catalogue.count_rows(db)
        self.cues = cues = catalogue.stored_cues(db)
        verifier.in_use = {}
        mapped = files.of(self.folder, cues.values(), self.rows)
        self.readable = mapped.keys()
        """The cues whose file is neither missing nor cut short."""
        # These do not refer to the snapshot, so that its files are let go with its last reader.
        self.vectors = cache(lambda name: verifier.vectors(cues[name], mapped[name]))
        self.bounds = cache(lambda name: verifier.bounds(cues[name]) if cues[name].coded else None)
        self.columns = Columns()
        self.remember = Memo(_REMEMBERED).get
