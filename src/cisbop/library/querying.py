"""The methods that rank a library's pictures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cisbop.errors import QueryError
from cisbop.library.base import LibraryBase, Location
from cisbop.library.browsing import entry_of
from cisbop.library.scope import scope
from cisbop.library.search import LibrarySearch
from cisbop.query import (
    Example,
    Examples,
    Filter,
    Folders,
    Hit,
    Identity,
    Picture,
    Query,
    Round,
    Where,
    as_id,
    as_query,
    several,
)
from cisbop.query.cue_tree import Cues
from cisbop.query.query import is_blank
from cisbop.search import threads
from cisbop.search.composition import needed_cues
from cisbop.search.distinctiveness import Distribution, distributions
from cisbop.search.terms import resolve
from cisbop.store.entries import Entry

if TYPE_CHECKING:
    from cisbop.recall.rounds import Preparations


class Querying(LibraryBase):
    """A part of `Library`."""

    def search(
        self,
        like: Query | Examples = (),
        n: int = 10,
        *,
        cues: Cues = None,
        match: Literal["all", "any"] | None = None,
        unlike: Examples | None = None,
        text: str | None = None,
        palette: str | None = None,
        sketch: Picture | None = None,
        weights: Mapping[str, float] | None = None,
        under: Folders = None,
        where: Where = None,
        exclude: Identity | Iterable[Identity] | None = None,
    ) -> list[Hit]:
        """The `n` pictures that best match an example, a list of them, or a `Query`.

        The keywords are those of `Query`. An example's own file is never a hit; its copies are.
        """
        query = as_query(
            like,
            cues=cues,
            match=match,
            unlike=unlike,
            text=text,
            palette=palette,
            sketch=sketch,
            weights=weights,
            under=under,
            where=where,
            exclude=exclude,
        )
        with self.store.reading() as view:
            return LibrarySearch(view, query).best(n)

    def search_many(
        self, queries: Iterable[Query | Examples], n: int = 10, *, cues: Cues = None
    ) -> list[list[Hit]]:
        """`search` for each of `queries`, on all cores."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads.cores()) as pool:
            return list(pool.map(lambda query: self.search(query, n, cues=cues), several(queries)))

    def rank(
        self, like: Query | Examples, picture: Location | Identity, *, cues: Cues = None
    ) -> int:
        """The place of one of the library's pictures among all the hits of a search."""
        with self.store.reading() as view:
            entry = entry_of(view, picture)
            rank = LibrarySearch(view, as_query(like, cues=cues)).rank(entry)
        if rank is None:
            raise QueryError(f"{entry.location} has no rank: this query leaves it out")
        return rank

    def distributions(self, like: Example, *, cues: Cues = None) -> list[Distribution]:
        """In each cue, the distances from a picture to the reference sample (thesis Fig. 5)."""
        with self.store.reading() as view:
            examples = LibrarySearch(view, as_query(like, cues=cues)).scorer.examples
            if examples is None:
                raise QueryError("distributions are measured from a picture: give an example")
            return distributions(examples)

    def lacking(self, query: Query) -> int:
        """The pictures that `query` cannot rank, because one of its cues is yet to be computed."""
        with self.store.reading() as view:
            cues = needed_cues(query, resolve(query.cues, view.versions), view.versions)
            chosen = view.located(query.filter)
            return int(scope(view, [], chosen).files.sum() - scope(view, cues, chosen).files.sum())

    def recall(
        self,
        rounds: Sequence[Round] = (),
        *,
        like: Examples = (),
        text: str | None = None,
        palette: str | None = None,
        sketch: Picture | None = None,
        cues: Cues = None,
        under: Folders = None,
        where: Where = None,
        n: int = 9,
        seed: int = 0,
        match: Literal["all", "any"] | None = None,
        unlike: Examples | None = None,
        weights: Mapping[str, float] | None = None,
        exclude: Identity | Iterable[Identity] | None = None,
    ) -> list[Entry]:
        """The pictures to show next to someone who is looking for one that they remember.

        `rounds` holds what they were shown and picked so far: drop the last one to undo it. No
        picture is shown twice, nor a copy of one that was. The other keywords are those of `Query`,
        whose parts, if any are given, say where to start.
        """
        from cisbop.recall.rounds import check_rounds, in_rows, next_rows

        check_rounds(rounds, n, seed)
        parts: dict[str, Any] = {
            "like": several(like),
            "text": text,
            "palette": palette,
            "sketch": sketch,
        }
        excluded = () if exclude is None else tuple(map(as_id, several(exclude)))
        parts["unlike"] = () if unlike is None else several(unlike)
        is_started = not all(map(is_blank, parts.values()))
        start = as_query(**parts, cues=cues, match=match, weights=weights) if is_started else None
        with self.store.reading() as view:
            terms, chosen = resolve(cues, view.versions), view.located(Filter.of(under, where))
            whole = scope(view, [term.cue for term in terms])
            row_of = view.rows_of(entry for each in rounds for entry in each.shown)
            row_of = {entry: row for entry, row in row_of.items() if whole.files[row]}
            is_open = scope(view, [term.cue for term in terms], chosen).files > 0
            is_open[[*row_of.values(), *view.rows_of(excluded).values()]] = False
            scores = None
            if start:
                search = LibrarySearch(view, start)
                # A picture that the start cannot rank yet counts as an average one.
                scores = np.where(search.scope.files, search.scorer.scores(), 0)
                is_open[list(view.rows_of(search.excluded).values())] = False
            if not is_open.any():
                return []
            size = int(np.count_nonzero(whole.files))
            state = view.vectors_state(whole.collection.vectors)
            evidence = self._preparations.evidence(state, whole.collection, terms, size)
            history = [in_rows(each, row_of) for each in rounds]
            rows = next_rows(evidence, history, scores, is_open, n, seed)
            return view.first_entries(rows.tolist(), chosen)

    def close(self) -> None:
        """Let go of the library's files."""
        vars(self).pop("_preparations", None)
        super().close()

    @cached_property
    def _preparations(self) -> Preparations:
        from cisbop.recall.rounds import Preparations

        return Preparations()
