"""What every kind of library answers alike: one on disk, a server's, or one in PostgreSQL."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from cisbop import limits
from cisbop.query import cue_tree
from cisbop.query.example_forms import Examples, Identity
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders, Where
from cisbop.query.query import Criteria, Query, as_query, check_count
from cisbop.query.records import Hit, LeftOut, PictureCount


class Backend(ABC):
    """It checks the arguments, and leaves the work to a subclass. Threads may share one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.count().pictures

    def search(self, like: Query | Examples = (), n: int = 10, **fields: Any) -> builtins.list[Hit]:
        """The `n` pictures that best match an example, a list of them, or a `Query`.

        The keywords are those of `Query`. An example's own file is never a hit; its copies are.
        """
        query = as_query(like, **fields)
        check_count(n)
        limits.check(n, limits.RESULTS, "results")
        return self._search(query, int(n))

    def list(
        self, where: Where = None, under: Folders = None, *, n: int | None = None, offset: int = 0
    ) -> builtins.list[Entry]:
        """The entries that pass a filter, newest first: all, or `n` of them from `offset` on."""
        check_count(offset, least=0)
        check_count(n or 0, least=0)
        return self._list(Filter.of(under, where), None if n is None else int(n), int(offset))

    def count(self, where: Where = None, under: Folders = None) -> PictureCount:
        """How many pictures pass a filter, and how many it leaves out for having no date."""
        pictures, left_out = self._count(Filter.of(under, where), [])
        return PictureCount(pictures, left_out.undated, left_out.unread)

    def left_out(self, query: Criteria) -> LeftOut:
        """How many pictures a search cannot consider, for want of a cue, a date or details."""
        leaves = cue_tree.flatten(cue_tree.parse(query.cues))
        compared = (name for leaf in leaves for name in leaf.cues)
        return self._count(query.filter, query.needed_cues(compared))[1]

    def lacking(self, query: Query) -> int:
        """The pictures that `query` cannot rank, because one of its cues is yet to be computed."""
        return self.left_out(query).lacking

    @abstractmethod
    def preview(self, picture: Identity, long_side: int = 384) -> bytes:
        """One of the library's pictures as an upright sRGB JPEG without metadata."""

    @abstractmethod
    def close(self) -> None:
        """Let go of files and connections."""

    @abstractmethod
    def _search(self, query: Query, n: int) -> builtins.list[Hit]: ...

    @abstractmethod
    def _list(self, chosen: Filter, n: int | None, offset: int) -> builtins.list[Entry]: ...

    @abstractmethod
    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        """The pictures that pass a filter, and those left out by it or for want of `cues`."""
