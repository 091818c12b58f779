"""Putting a query to the engine, and turning its rows back into hits."""

import hashlib
import heapq
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cisbop import descriptors, limits
from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.errors import QueryError, SourceError
from cisbop.query import CueScore, Example, Hit, Query
from cisbop.search import ranking
from cisbop.search.bounds import Bounds, unpack_coder
from cisbop.search.collection import SAMPLE_SIZE, Collection, Exemplar
from cisbop.search.scoring import Parts, Scorer
from cisbop.search.terms import Term, resolve
from cisbop.sources import locate
from cisbop.store.view import Entry, View

T = TypeVar("T", CueScore, Hit)


class Scope(NamedTuple):
    """The rows that a query ranks: `files` counts each row's entries, and `hidden` has none."""

    collection: Collection
    files: Ints
    hidden: Ints


def scope(view: View, cues: Sequence[Cue], under: str | None = None) -> Scope:
    """The pictures in a folder that have all of `cues`. The sample is the whole library's."""
    vectors = {cue.name: view.vectors(cue) for cue in cues}

    def gather() -> Scope:
        bounds = {cue.name: _bounds(view, cue) for cue in cues if cue.name in view.snapshot.bounds}
        collection = Collection(vectors, view.smallest_hashes(SAMPLE_SIZE + 1, vectors), bounds)
        files = view.files_per_row(vectors, under)
        return Scope(collection, files, np.flatnonzero(files == 0))

    return view.snapshot.remember((frozenset(vectors), under), gather)


def _bounds(view: View, cue: Cue) -> Bounds:
    packed, codes = view.snapshot.bounds[cue.name]
    return Bounds(unpack_coder(cue, packed), codes, view.snapshot.cues[cue.name].coded)


def needed_cues(query: Query, terms: Sequence[Term]) -> list[Cue]:
    """Chroma is always one: it gives each hit its percent of colours shared."""
    names = ["chroma", "palette"] if query.palette else ["chroma"]
    compared = [term.cue for term in terms] if query.like or query.unlike else []
    return list({cue.name: cue for cue in [*map(find_cue, names), *compared]}.values())


def find_entry(view: View, entry_id: int) -> Entry:
    entry = view.entry(entry_id)
    if entry is None:
        raise QueryError(f"no picture has the id {entry_id}: it may have left the library")
    return entry


class Inquiry:
    """One query against one revision of a library."""

    def __init__(self, view: View, query: Query) -> None:
        self.view, self.query = view, query
        self.terms = resolve(query.cues)
        self.under = None if query.under is None else locate(query.under)
        self.excluded = set(query.exclude)
        self.cues = needed_cues(query, self.terms)
        self.scope = scope(view, self.cues, self.under)
        self.scorer = Scorer(
            self.scope.collection,
            self.terms,
            [self._exemplar(example) for example in query.like],
            match=query.match,
            unlike=[self._exemplar(example) for example in query.unlike],
            palette=query.palette,
        )

    def best(self, n: int) -> list[Hit]:
        """The first `n` entries in order of score, then of location."""
        if not isinstance(n, int | np.integer) or n < 1:
            raise QueryError(f"the number of results is a whole number, 1 or more, not {n!r}")
        limits.check(n, limits.RESULTS, "results")
        found = ranking.nearest(self.scorer, n + len(self.excluded), self.scope.hidden)
        score_of = dict(zip(found.rows.tolist(), found.scores.tolist(), strict=True))
        placed = (
            (score_of[row], location, row, entry_id, width, height)
            for row, location, entry_id, width, height in self.view.places([*score_of], self.under)
            if entry_id not in self.excluded
        )
        # With very many ties, the heap keeps memory small. With few, sorting is quicker.
        best = heapq.nsmallest(n, placed) if len(score_of) > 4 * n else sorted(placed)[:n]
        return self._hits(best) if best else []

    def rank(self, entry: Entry) -> int | None:
        """The rank that an entry would have among all hits, or None if it is no hit."""
        place = os.fsencode(entry.location)
        among = {found[2] for found in self.view.places([entry.row], self.under)}
        if entry.id not in among - self.excluded or not self.scope.files[entry.row]:
            return None
        (score,) = self.scorer.scores(np.array([entry.row]))
        rows, scores, _ = ranking.within(self.scorer, score, self.scope.hidden)
        # Rows that tie, or have an excluded entry, are counted entry by entry.
        barred = list(self.view.rows_of(self.excluded).values())
        singly = (scores == score) | np.isin(rows, barred)
        score_of = dict(zip(rows[singly].tolist(), scores[singly], strict=True))
        ahead = sum(
            (score_of[row], location) < (score, place) and entry_id not in self.excluded
            for row, location, entry_id, _, _ in self.view.places([*score_of], self.under)
        )
        return int(self.scope.files[rows[~singly]].sum() + ahead + 1)

    def _hits(self, best: list[tuple[float, bytes, int, int, int, int]]) -> list[Hit]:
        scores, locations, rows, *identity = zip(*best, strict=True)
        parts = self.scorer.parts(np.array(rows))
        by_label = [
            _many(CueScore, distances, z, repeat(weight))
            for distances, z, weight in zip(
                parts.distances.tolist(), parts.z.tolist(), parts.weights, strict=True
            )
        ]
        cues = map(dict, map(zip, repeat(parts.labels), zip(*by_label, strict=True)))
        shared = self._colours_shared(parts, np.array(rows))
        # No location holds a null byte, so one call decodes them all.
        decoded = os.fsdecode(b"\0".join(locations)).split("\0")
        return list(_many(Hit, count(1), decoded, scores, cues, shared, *identity))

    def _colours_shared(self, parts: Parts, rows: Ints) -> list[float] | list[None]:
        examples = [each.exemplar for each in self.scorer.like if "chroma" in each.exemplar.vectors]
        if not examples:
            return [None] * len(rows)
        if "chroma" in parts.labels:
            distances = parts.distances[parts.labels.index("chroma")]
        else:
            (chroma,) = resolve("chroma")
            each = [self.scorer.distances(chroma, example, rows) for example in examples]
            distances = np.min(each, axis=0) if self.query.match == "any" else np.mean(each, axis=0)
        shared: list[float] = (100 * (1 - distances)).tolist()
        return shared

    def _exemplar(self, example: Example) -> Exemplar:
        """An example's vectors. If it is a catalogue entry, that entry is no hit."""
        if isinstance(example, Mapping):
            return Exemplar(self._checked(example))
        if isinstance(example, int):
            return self._of_entry(find_entry(self.view, example))
        if isinstance(example, bytes):
            return self._of_bytes(example)
        if isinstance(example, str | os.PathLike):
            return self._of_location(example)
        return Exemplar(self._describe(example))

    def _of_location(self, given: str | os.PathLike[str]) -> Exemplar:
        entry = self.view.entry_at(locate(given))
        if entry:
            self.excluded.add(entry.id)
        try:
            data = descriptors.read_picture(given)
        except SourceError:
            if not entry:
                raise
            return self._of_entry(entry)
        with descriptors.naming(given):
            return self._of_bytes(data)

    def _of_entry(self, entry: Entry) -> Exemplar:
        self.excluded.add(entry.id)
        if not self.view.has_vectors(entry.row, self.scope.collection.vectors):
            raise QueryError(f"{entry.location} lacks one of these cues: run `cisbop index`")
        return self.scope.collection.exemplar(entry.row)

    def _of_bytes(self, data: bytes) -> Exemplar:
        row = self.view.row_of(hashlib.sha256(data).digest())
        if row is not None and self.view.has_vectors(row, self.scope.collection.vectors):
            return self.scope.collection.exemplar(row)
        return Exemplar(self._describe(data))

    def _describe(self, picture: object) -> dict[str, Floats]:
        image = descriptors.open_picture(picture)
        return descriptors.describe_image(image, self._ranking_cues, self.view.snapshot.display)

    def _checked(self, vectors: Mapping[str, Any]) -> dict[str, Floats]:
        given = [cue for cue in self._ranking_cues if cue.name in vectors]
        for term in self.terms:
            if term.cue.name not in vectors:
                raise QueryError(f"the example's vectors lack the cue {term.cue.name}")
        return {cue.name: cue.checked(vectors[cue.name], (cue.length,)) for cue in given}

    @cached_property
    def _ranking_cues(self) -> list[Cue]:
        return [cue for cue in self.cues if cue.ranks]


def _many(kind: type[T], *columns: Iterable[Any]) -> Iterator[T]:
    """Named tuples from columns. Calling their class for each would take as long as the search."""
    return map(tuple.__new__, repeat(kind), zip(*columns, strict=False))
