"""A library that was exported to PostgreSQL. The database finds candidates, and this process
scores them exactly.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from pgvector import HalfVector
from psycopg.errors import UndefinedTable
from psycopg.sql import SQL, Composable, Composed, Identifier

from cisbop import descriptors
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues import words
from cisbop.cues.cue import Cue
from cisbop.decoding.resizing import preview
from cisbop.errors import LibraryError, QueryError, SourceError
from cisbop.examples import ResolvedQuery, id_of, optional_models, resolve_examples
from cisbop.grouping import Searchable, grouped_search
from cisbop.memo import Memo
from cisbop.postgres import schema
from cisbop.postgres.connections import Connection, DatabaseConnections
from cisbop.postgres.filters import filter_sql, inside, storable
from cisbop.postgres.schema import Settings
from cisbop.query import (
    Filter,
    Hit,
    Query,
    cue_tree,
)
from cisbop.query.backend import Backend, Named
from cisbop.query.facets import Facets, make_facets
from cisbop.query.fields import FIELDS, LOCAL_ATTRIBUTES, Entry, check_applicable, demands_value
from cisbop.query.filters import Condition
from cisbop.query.records import HIT_ATTRIBUTES, LeftOut, make_hits
from cisbop.search.collection import SAMPLE_SIZE, Collection, Exemplar
from cisbop.search.defaults import tiers
from cisbop.search.ranking import compose, explain, needed_cues
from cisbop.search.terms import Term, resolve
from cisbop.sources.locations import held_folder

_SCAN_ROWS = 10_000
_MOST_EF_SEARCH = 1_000


class Rows(NamedTuple):
    """Some pictures, and each cue's vectors (pictures, length)."""

    ids: Sequence[int]
    locations: Sequence[str]
    hashes: Sequence[bytes]
    vectors: dict[str, Floats]


class Stored(NamedTuple):
    hash: bytes
    vectors: dict[str, Floats]


class Catalogue:
    """The pictures' entries. Values are written into the SQL by psycopg, which quotes them."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self.db, self.settings = db, settings

    def passing(self, chosen: Filter) -> Composable:
        """A user's filter as SQL. A mistyped folder or field is an error."""
        known = [*self.settings.fields, *self.settings.metadata_fields]
        for name in (each.field for each in chosen.conditions):
            if name in FIELDS and name not in known:
                raise LibraryError(f"the database lacks the field {name}: export to it again")
        remedy = "check the folder's spelling"
        folders = [held_folder(each, self._holds, remedy) for each in chosen.folders]
        return filter_sql(Filter(tuple(folders), chosen.conditions), self.settings.metadata_fields)

    def check(self, chosen: Filter, *, found_any: bool) -> None:
        """Refuse a filter, which has been applied, if it has a condition in the wrong form."""

        def is_met(condition: Condition) -> bool:
            return bool(self._entries(self.passing(Filter((), (condition,))), SQL("LIMIT 1")))

        check_applicable(chosen, self.settings.metadata_fields, is_met, found_any=found_any)

    def count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        """The pictures that pass a filter, and those left out by it or for want of `cues`."""
        counts = SQL("count(*), count(*) FILTER (WHERE lacking && {}::text[])").format([*cues])
        ((pictures, lacking),) = self.db.execute(_select(counts, self.passing(chosen)))
        undated, conditions = 0, chosen.conditions
        if any(map(demands_value, conditions)):
            but_for_dates = [
                replace(c, operator="=", values=(None,), is_written=False)
                if demands_value(c)
                else c
                for c in conditions
            ]
            where = self.passing(Filter(chosen.folders, tuple(but_for_dates)))
            ((undated,),) = self.db.execute(_select(SQL("count(*)"), where))
        # What the library had yet to read when it was exported is not recorded.
        return pictures, LeftOut(lacking, undated, unread=0)

    def lacking(self) -> dict[frozenset[str], int]:
        """The number of pictures by the cues that they lack."""
        counts = Counter[frozenset[str]]()
        query = "SELECT lacking, count(*) FROM cisbop_pictures GROUP BY lacking"
        for cues, count in self.db.execute(query):
            counts[frozenset(cues)] += count
        return counts

    def facets(self) -> Facets:
        def counted(value: str) -> list[tuple[str, int]]:
            query = SQL("SELECT {} AS value, count(*) FROM cisbop_pictures GROUP BY 1")
            return self.db.execute(query.format(SQL(value))).fetchall()

        metadata = self.db.execute(
            """SELECT field.key, element, count(DISTINCT id)
            FROM cisbop_pictures, jsonb_each(metadata) AS field,
                jsonb_path_query(field.value, 'lax $[*]') AS element
            GROUP BY 1, 2"""
        )
        details = ("left(captured, 4)", "camera", "lens", "unnest(keywords)", "format")
        return make_facets([*map(counted, details)], metadata, self.settings.metadata_fields)

    def id_at(self, location: str) -> int | None:
        found = self._entries(SQL("location = {}").format(storable(location)))
        return found[0].id if found else None

    def entries(self, ids: list[int]) -> dict[int, Entry]:
        return {entry.id: entry for entry in self._entries(among(ids))}

    def entry(self, entry_id: int) -> Entry:
        if not (found := self.entries([entry_id])):
            raise QueryError(f"no picture has the id {entry_id}: it may have left the library")
        return found[entry_id]

    def newest(self, where: Composable, n: int | None, offset: int) -> list[Entry]:
        order = SQL("ORDER BY captured DESC NULLS LAST, location LIMIT {} OFFSET {}")
        return self._entries(where, order.format(n, offset))

    def _holds(self, folder: str) -> bool:
        return bool(self._entries(inside(folder), SQL("LIMIT 1")))

    def _entries(self, where: Composable, *rest: Composable) -> list[Entry]:
        columns = self.settings.columns
        found = self.db.execute(_select(SQL(", ").join(map(Identifier, columns)), where, *rest))
        rows: list[Any] = [[tuple(x) if isinstance(x, list) else x for x in row] for row in found]
        return [Entry(**dict(zip(columns, row, strict=True)), **LOCAL_ATTRIBUTES) for row in rows]


class VectorReader:
    """The vectors of some cues, of the pictures that have them all."""

    def __init__(self, db: Connection, settings: Settings, cues: Sequence[Cue]) -> None:
        for cue in cues:
            if settings.versions.get(cue.name) != str(cue.version):
                raise LibraryError(
                    f"the database lacks this version of the cue {cue.name}: "
                    f"run `cisbop index --cues {cue.name}`, and export again"
                )
        self._db, self.names = db, sorted({cue.name for cue in cues})
        offset, self._record = settings.span(self.names)
        self._columns = SQL("id, location, hash, substring(vectors FROM {} FOR {})").format(
            offset + 1, self._record.itemsize
        )

    def sample(self) -> Rows:
        """The reference sample: as in a library, the contents with the smallest hashes."""
        columns = SQL("DISTINCT ON (hash) {}").format(self._columns)
        order = SQL("ORDER BY hash LIMIT {}").format(SAMPLE_SIZE + 1)
        return self._fetch(_select(columns, self._complete(SQL("true")), order))

    def first(self, where: Composable) -> Stored | None:
        """A row that meets a condition, with those of the cues that it has."""
        columns = SQL("{}, lacking").format(self._columns)
        found = self._db.execute(_select(columns, where, SQL("LIMIT 1")), binary=True).fetchone()
        if not found:
            return None
        rows, lacking = self._rows([found[:-1]]), found[-1]
        return Stored(
            rows.hashes[0], {c: v[0] for c, v in rows.vectors.items() if c not in lacking}
        )

    def scan(self, where: Composable) -> Iterator[Rows]:
        """Every row that meets a condition, some thousands at a time."""
        with self._db.cursor("cisbop_scan", binary=True) as cursor:
            cursor.execute(_select(self._columns, self._complete(where)))
            while found := cursor.fetchmany(_SCAN_ROWS):
                yield self._rows(found)

    def nearest(self, where: Composable, preset: str, joined: Floats, count: int) -> Rows:
        """About the `count` rows nearest to a joined vector, of those that meet a condition."""
        schema.reach_pgvector(self._db)
        self._db.execute(
            """SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true),
                set_config('hnsw.ef_search', %s, true)""",
            [str(min(count, _MOST_EF_SEARCH))],
        )
        distance = SQL("{} <-> {}").format(Identifier(preset), HalfVector(joined).to_text())
        # Even an iterative scan of the index gives up, after 20,000 rows by default. Adding 0 to
        # the distance keeps the index out, so that all rows that pass are compared.
        for order in (distance, SQL("({}) + 0").format(distance)):
            limit = SQL("ORDER BY {} LIMIT {}").format(order, count)
            found = self._fetch(_select(self._columns, self._complete(where), limit))
            if len(found.ids) == count:
                break
        return found

    def _complete(self, where: Composable) -> Composable:
        return SQL("{} AND NOT lacking && {}::text[]").format(where, self.names)

    def _fetch(self, query: Composed) -> Rows:
        return self._rows(self._db.execute(query, binary=True).fetchall())

    def _rows(self, found: list[tuple[Any, ...]]) -> Rows:
        ids, locations, hashes, blobs = zip(*found, strict=True) if found else ((),) * 4
        records = np.frombuffer(b"".join(blobs), self._record)
        vectors = {name: np.ascontiguousarray(records[name]) for name in self.names}
        return Rows(ids, locations, hashes, vectors)


def among(ids: Iterable[int]) -> Composable:
    return SQL("id = ANY({}::bigint[])").format([each for each in ids if abs(each) < 2**63])


def with_hash(content_hash: bytes) -> Composable:
    return SQL("hash = {}").format(content_hash)


def without(where: Composable, ids: Iterable[int]) -> Composable:
    return SQL("{} AND NOT {}").format(where, among(ids))


def lacking_some(where: Composable, sets: Iterable[Sequence[str]]) -> Composable:
    """The rows that also lack at least one cue of each set."""
    return SQL(" AND ").join(
        [where, *(SQL("lacking && {}::text[]").format([*each]) for each in sets)]
    )


def _select(columns: Composable, where: Composable, *rest: Composable) -> Composed:
    return SQL("SELECT {} FROM cisbop_pictures WHERE {} {}").format(
        columns, where, SQL(" ").join(rest)
    )


_KEPT = 16


class Database(Backend):
    """It only reads, so a replica will do. Scores are a library's, but an index may miss a hit."""

    def __init__(self, url: str) -> None:
        self._connections = DatabaseConnections(url)
        self.url = self._connections.name
        self._memo = Memo(_KEPT)

    def close(self) -> None:
        self._connections.close()

    def _search(self, query: Query, n: int) -> list[Hit]:
        with self._reading() as (revision, catalogue):
            plain = partial(
                search, catalogue, remember=lambda key, f: self._memo.get((revision, key), f)
            )
            library = Searchable(
                plain,
                catalogue.entries,
                catalogue.id_at,
                lambda: catalogue.settings.metadata_fields,
            )
            hits = grouped_search(library, query, n)
            catalogue.check(query.filter, found_any=bool(hits))
            return hits

    def _list(self, chosen: Filter, n: int | None, offset: int) -> list[Entry]:
        with self._reading() as (_, catalogue):
            entries = catalogue.newest(catalogue.passing(chosen), n, offset)
            catalogue.check(chosen, found_any=bool(entries))
            return entries

    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        with self._reading() as (_, catalogue):
            pictures, left_out = catalogue.count(chosen, cues)
            catalogue.check(chosen, found_any=bool(pictures))
            return pictures, left_out

    def _fold(self, ids: Sequence[int]) -> list[list[Entry]]:
        """An export holds no fingerprints, so only identical files are known for copies."""
        with self._reading() as (_, catalogue):
            found = catalogue.entries([*ids])
        by_hash = defaultdict(list)
        for entry in (found[each] for each in ids if each in found):
            by_hash[entry.hash].append(entry)
        return [*by_hash.values()]

    def facets(self) -> Facets:
        """As `Library.facets`."""
        with self._reading() as (revision, catalogue):
            return self._memo.get((revision, "facets"), catalogue.facets)

    def preview(self, picture: Named, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG, if this machine can read the picture's location."""
        with self._reading() as (_, catalogue):
            entry = catalogue.entry(id_of(picture, catalogue.id_at))
        return preview(read_entry(entry), long_side)

    def _id_of(self, picture: Named) -> int:
        return id_of(picture, self._id_at)

    def _id_at(self, location: str) -> int | None:
        with self._reading() as (_, catalogue):
            return catalogue.id_at(location)

    @contextmanager
    def _reading(self) -> Iterator[tuple[int, Catalogue]]:
        """One state of the tables, whatever an export commits meanwhile, and its revision."""
        with self._connections.borrow() as db, db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            absent = LibraryError(f"{self.url} holds no export: run `cisbop export` with this URL")
            # A later schema of the URL's search path may hold another library's.
            if self._connections.names_schema and not schema.exist(db):
                raise absent
            try:
                revision, settings = schema.read_settings(db)
            except UndefinedTable as error:
                raise absent from error
            yield revision, Catalogue(db, settings)


_CANDIDATES_A_HIT, _FEWEST_CANDIDATES = 4, 100
# A text, the mean of several examples, or an example with others to avoid, is a rougher guide.
_FEWEST_ROUGH_CANDIDATES = 1_000


def search(
    catalogue: Catalogue,
    query: Query,
    n: int,
    remember: Callable[[Hashable, Callable[[], Any]], Any],
) -> list[Hit]:
    """The first `n` candidates in order of score, then of location.

    `remember` keeps a result for as long as the tables stay as they are.
    """
    db, settings = catalogue.db, catalogue.settings
    versions, display = settings.versions, settings.display
    asked, models = resolve(query.cues, versions, display), optional_models(query, versions)
    needed = needed_cues(query, asked, versions)
    passing = catalogue.passing(query.filter)
    stored = _ExportedPictures(catalogue, VectorReader(db, settings, [*needed, *models]), needed)
    resolved = resolve_examples(query, asked, stored, models)
    scored: dict[int, tuple[float, str, int, Any]] = {}
    for tier in tiers(resolved.models, lambda: remember("lacking", catalogue.lacking)):
        terms = resolve(tier.cues, versions) if tier.models else asked
        reader = VectorReader(db, settings, needed_cues(query, terms, versions))
        sample = remember(tuple(reader.names), reader.sample)
        where = without(lacking_some(passing, tier.earlier), resolved.excluded)
        placed = stored.placed_in(sample, resolved)
        for rows in _candidates(reader, settings, resolved, terms, where, n):
            scored |= {each[2]: each for each in _best(rows, sample, display, placed, terms, n)}
    best = heapq.nsmallest(n, scored.values())
    entries = catalogue.entries([entry_id for _, _, entry_id, _ in best])
    shown = attrgetter(*HIT_ATTRIBUTES)
    return make_hits((score, shown(entries[at]), reasons) for score, _, at, reasons in best)


def read_entry(entry: Entry) -> bytes:
    """A picture's file, if this machine can reach it."""
    if entry.key is not None:
        raise SourceError(f"{entry.location}: a database holds no pictures, so give its file")
    return descriptors.read_unchanged(entry.location, entry.hash)


def _candidates(
    reader: VectorReader,
    settings: Settings,
    resolved: ResolvedQuery,
    terms: list[Term],
    where: Composable,
    n: int,
) -> Iterator[Rows]:
    """An index serves words alone, or examples by a preset. Other queries read all that pass."""
    query, like = resolved.query, [each.vectors for each in resolved.like]
    if is_text := query.parts.keys() == {"words"}:
        terms, like = (
            resolve("words", settings.versions),
            [{"words": words.describe_text(str(query.text))}],
        )
    preset = _preset_of(terms, settings) if like and len(query.parts) == 1 else None
    if preset is None:
        yield from reader.scan(where)
        return
    targets = [schema.join_cues(terms, settings.scales[preset], each) for each in like]
    is_mean = query.match == "all" and len(targets) > 1
    is_rough = is_text or is_mean or resolved.unlike
    fewest = _FEWEST_ROUGH_CANDIDATES if is_rough else _FEWEST_CANDIDATES
    for target in [np.mean(targets, axis=0)] if is_mean else targets:
        yield reader.nearest(where, preset, target, fewest + _CANDIDATES_A_HIT * max(0, n - 10))


def _preset_of(terms: list[Term], settings: Settings) -> str | None:
    """The indexed column that has these terms, in this order and with these weights."""
    weights = [(term.label, round(term.weight, 6)) for term in terms]
    for column, cues in schema.indexed_cues(settings.versions).items():
        leaves = cue_tree.flatten(cue_tree.parse(cues))
        is_same = weights == [(leaf.label, round(leaf.weight, 6)) for leaf in leaves]
        if is_same and settings.scales.get(column, {}).keys() == {leaf.label for leaf in leaves}:
            return column
    return None


def _best(
    rows: Rows,
    sample: Rows,
    display: Display,
    resolved: ResolvedQuery,
    terms: Sequence[Term],
    n: int,
) -> list[tuple[float, str, int, Any]]:
    """The score, location, id and reasons of the best `n` of `rows`."""
    if not rows.ids:
        return []
    first = len(sample.ids)
    vectors = {cue: np.vstack([sample.vectors[cue], each]) for cue, each in rows.vectors.items()}
    collection = Collection(vectors, np.arange(first), display=display)
    scorer = compose(collection, resolved.query, terms, resolved.like, resolved.unlike)
    places = np.arange(first, len(collection))
    scores = scorer.scores(places).tolist()
    best = heapq.nsmallest(n, zip(scores, rows.locations, rows.ids, places, strict=True))
    reasons = explain(scorer, np.array([place for *_, place in best]))
    return [(*each[:3], why) for each, why in zip(best, reasons, strict=True)]


@dataclass(frozen=True)
class _ExportedPictures:
    """An exemplar's row is its place in `hashes`, until it is `placed_in` a sample."""

    catalogue: Catalogue
    reader: VectorReader
    needed: Sequence[Cue]
    hashes: list[bytes] = field(default_factory=list)

    @property
    def display(self) -> Display:
        return self.catalogue.settings.display

    def id_at(self, location: str) -> int | None:
        return self.catalogue.id_at(location)

    def by_id(self, entry_id: int) -> Exemplar:
        exemplar = self._exemplar(among([entry_id]))
        if exemplar and all(cue.name in exemplar.vectors for cue in self.needed):
            return exemplar
        location = self.catalogue.entry(entry_id).location
        raise QueryError(
            f"{location} lacks one of these cues: run `cisbop index`, and export again"
        )

    def by_hash(self, content_hash: bytes) -> Exemplar | None:
        return self._exemplar(with_hash(content_hash))

    def read(self, entry_id: int) -> bytes:
        return read_entry(self.catalogue.entry(entry_id))

    def placed_in(self, sample: Rows, resolved: ResolvedQuery) -> ResolvedQuery:
        """With each example's place in the sample as its row, so that it is left out of that."""

        def placed(exemplar: Exemplar) -> Exemplar:
            own = None if exemplar.row is None else self.hashes[exemplar.row]
            return exemplar._replace(row=sample.hashes.index(own) if own in sample.hashes else None)

        like, unlike = ([*map(placed, each)] for each in (resolved.like, resolved.unlike))
        return resolved._replace(like=like, unlike=unlike)

    def _exemplar(self, where: Composable) -> Exemplar | None:
        if not (found := self.reader.first(where)):
            return None
        self.hashes.append(found.hash)
        return Exemplar(found.vectors, len(self.hashes) - 1)
