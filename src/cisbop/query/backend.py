"""What every kind of library answers alike: one on disk, a server's, or one in PostgreSQL."""

from __future__ import annotations

import builtins
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

from cisbop import limits
from cisbop.query import cue_tree
from cisbop.query.example_forms import Examples, Identity
from cisbop.query.facets import Facets
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders, Where
from cisbop.query.query import Criteria, Query, as_query, check_count
from cisbop.query.records import Hit, LeftOut, PictureCount

R = TypeVar("R", Hit, Entry)
Named: TypeAlias = Identity | str | os.PathLike[str]
"""One of a library's pictures, by its id or its location."""

_BEYOND = 100


class Backend(ABC):
    """It checks the arguments, and leaves the work to a subclass. Threads may share one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.count().pictures

    def search(
        self,
        like: Query | Examples = (),
        n: int = 10,
        *,
        offset: int = 0,
        fold: bool = False,
        **fields: Any,
    ) -> builtins.list[Hit]:
        """The `n` pictures that best match an example, a list of them, or a `Query`.

        The keywords are those of `Query`. An example's own file is never a hit; its copies are.
        The first `offset` hits are passed over. With `fold`, copies of each other take one place,
        which goes to the best file.
        """
        query = as_query(like, **fields)
        check_count(n)
        check_count(offset, least=0)
        limits.check(end := int(offset + n), limits.RESULTS, "results")
        if not fold:
            return self._search(query, end)[offset:]
        hits = self._folded(lambda count: self._search(query, min(count, limits.RESULTS)), end)
        return [hit._replace(rank=rank) for rank, hit in enumerate(hits, 1)][offset:]

    def list(
        self,
        where: Where = None,
        under: Folders = None,
        *,
        n: int | None = None,
        offset: int = 0,
        fold: bool = False,
    ) -> builtins.list[Entry]:
        """The entries that pass a filter, newest first: all, or `n` of them from `offset` on.

        `fold` is as for `search`.
        """
        check_count(offset, least=0)
        check_count(n or 0, least=0)
        chosen = Filter.of(under, where)
        if not fold:
            return self._list(chosen, None if n is None else int(n), int(offset))
        end = len(self) if n is None else int(offset + n)
        return self._folded(lambda count: self._list(chosen, count, 0), end)[offset:]

    def fold(self, pictures: Iterable[Named]) -> builtins.list[builtins.list[Entry]]:
        """These pictures in groups that each show one picture, each with its best file first.

        The groups keep the order given. Pictures that have left the library are left out.
        """
        ids, step = [*dict.fromkeys(map(self._id_of, pictures))], limits.RESULTS
        return [
            group for at in range(0, len(ids), step) for group in self._fold(ids[at : at + step])
        ]

    def _folded(self, first: Callable[[int], builtins.list[R]], n: int) -> builtins.list[R]:
        """`n` different pictures, of the `first` so many. A better file may come a little later."""
        count = n + _BEYOND
        while True:
            found = {each.id: each for each in first(count)}
            groups = self.fold(found)
            if len(groups) >= n + _BEYOND // 2 or len(found) < count:
                return [found[best.id] for best, *_ in groups[:n]]
            count *= 2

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
    def facets(self) -> Facets:
        """The years, cameras, lenses, keywords, formats and values of metadata, with counts."""

    @abstractmethod
    def preview(self, picture: Named, long_side: int = 384) -> bytes:
        """One of the library's pictures as an upright sRGB JPEG without metadata."""

    @abstractmethod
    def close(self) -> None:
        """Let go of files and connections."""

    @abstractmethod
    def _id_of(self, picture: Named) -> int: ...

    @abstractmethod
    def _search(self, query: Query, n: int) -> builtins.list[Hit]: ...

    @abstractmethod
    def _list(self, chosen: Filter, n: int | None, offset: int) -> builtins.list[Entry]: ...

    @abstractmethod
    def _fold(self, ids: Sequence[int]) -> builtins.list[builtins.list[Entry]]: ...

    @abstractmethod
    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        """The pictures that pass a filter, and those left out by it or for want of `cues`."""
