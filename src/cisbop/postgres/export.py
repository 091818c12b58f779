"""Bringing a database's tables in step with a library, in one transaction."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pgvector import HalfVector
from pgvector.psycopg import register_vector
from psycopg.sql import SQL, Composed, Identifier, Placeholder
from psycopg.types.json import Jsonb

from cisbop.cues.registry import BUILT_IN
from cisbop.errors import LibraryError, QueryError, ServerError
from cisbop.postgres import schema
from cisbop.postgres.connections import Connection, DatabaseConnections
from cisbop.postgres.filters import filter_values, storable
from cisbop.postgres.schema import FORMAT, ExportedCue, Settings
from cisbop.query.cue_tree import Cues
from cisbop.query.fields import FIELDS, LOCAL_ATTRIBUTES, Entry
from cisbop.query.filters import Filter
from cisbop.search.scales import fixed_scale
from cisbop.search.terms import Term, cues_read, resolve
from cisbop.store import catalogue
from cisbop.store.store import Store
from cisbop.store.view import View

_ALWAYS = {"chroma", "palette"}
_NEVER = {"fingerprint"}


class Plan(NamedTuple):
    """`columns` has the `presets`, and also any that an earlier export had, to be emptied."""

    settings: Settings
    presets: dict[str, list[Term]]
    columns: list[str]

    @property
    def dimensions(self) -> dict[str, int]:
        return {name: sum(term.length for term in terms) for name, terms in self.presets.items()}


def _plan_export(view: View, cues: Cues, earlier: Settings | None) -> Plan:
    names = _chosen_cues(view, cues)
    stored = view.snapshot.cues
    exported = [ExportedCue(n, stored[n].version, stored[n].length, stored[n].dtype) for n in names]
    presets = {at: resolve(cues, view.versions) for at, cues in schema.indexed_cues(names).items()}
    scales = {at: {t.label: fixed_scale(t) for t in terms} for at, terms in presets.items()}
    settings = Settings(
        view.snapshot.display, exported, scales, metadata_fields=[], fields=[*FIELDS]
    )
    return Plan(settings, presets, list(scales | (earlier.scales if earlier else {})))


def _chosen_cues(view: View, cues: Cues) -> list[str]:
    """In the order of the built-in cues, where those of a preset lie side by side."""
    stored = view.snapshot.cues.keys()
    if not stored:
        raise LibraryError(f"{view.snapshot.folder} holds no pictures yet: run `cisbop index`")
    wanted = stored - _NEVER
    if cues is not None:
        terms = resolve(cues, view.versions)
        for term in terms:
            if not term.learned and term.label != term.cue.name:
                raise QueryError(
                    f"a database holds whole cues: export {term.cue.name}, "
                    f"and name {term.label} when you search"
                )
        for cue in cues_read(terms):
            view.vectors(cue)  # Refuses a cue that the library lacks.
        wanted &= _ALWAYS | {cue.name for cue in cues_read(terms)}
    return [name for name in dict.fromkeys([*BUILT_IN, *sorted(stored)]) if name in wanted]


_BATCH = 1_000
_LOCK = int.from_bytes(b"cisbop")


class Changes(NamedTuple):
    """The pictures that the table now holds, and the rows sent and deleted to get there."""

    pictures: int
    sent: int
    deleted: int


class _Row(NamedTuple):
    entry: Entry
    vectors: np.void
    lacking: list[str]
    digest: bytes


def synchronise(
    store: Store,
    url: str,
    cues: Cues,
    chosen: Filter,
    on_progress: Callable[[int, int], None],
    *,
    of_any_library: bool,
) -> Changes:
    """Send the rows that are new or changed, and delete those that have left the library."""
    with closing(DatabaseConnections(url)) as connections, connections.borrow() as db:
        changes = None
        while changes is None:
            with db.transaction():
                changes = _export(db, store, cues, chosen, on_progress, of_any_library)
        return changes


def _export(
    db: Connection,
    store: Store,
    cues: Cues,
    chosen: Filter,
    on_progress: Callable[[int, int], None],
    of_any_library: bool,
) -> Changes | None:
    """None if it has only added columns. Readers wait for those, so they are committed first."""
    # Exports take turns, and read the library only then, so that the last one is the
    # newest. A session's lock would outlive the client of a transaction pooler.
    db.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
    db.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
    earlier = schema.read_settings(db)[1] if schema.exist(db) else None
    with store.reading() as view:
        located, plan = view.located(chosen), _plan_export(view, cues, earlier)
        library = catalogue.identity(view.db)
        if not earlier:
            schema.create(db)
        elif not of_any_library:
            _check_library(db, view, earlier.library, library)
        schema.reach_pgvector(db)
        if schema.add_columns(db, plan.settings.columns, plan.dimensions) and earlier:
            return None
        schema.drop_resized_columns(db, plan.dimensions)
        schema.add_columns(db, plan.settings.columns, plan.dimensions)
        changes, fields = _send_changes(db, view, located, plan, on_progress)
    names = sorted(map(storable, fields))
    settings = replace(plan.settings, metadata_fields=names, library=library)
    if changes.sent or changes.deleted or settings != earlier:
        schema.write_settings(db, settings)
    schema.add_preset_indexes(db, plan.dimensions)
    if changes.sent > changes.pictures // 10:
        db.execute("ANALYZE cisbop_pictures")
    return changes


def _check_library(db: Connection, view: View, exported: str | None, library: str) -> None:
    """Tables that name no library are this one's if most of their ids mean the same pictures."""
    is_ours = exported == library
    if exported is None:
        rows = db.execute("SELECT id, hash FROM cisbop_pictures ORDER BY hash LIMIT 100").fetchall()
        same = [entry.hash == held for id_, held in rows if (entry := view.entry(id_))]
        is_ours = 2 * sum(same) >= len(rows)
    if not is_ours:
        raise ServerError(
            "cisbop_pictures holds the export of another library: "
            "export to another schema, or give --replace to overwrite it"
        )


def _send_changes(
    db: Connection, view: View, chosen: Filter, plan: Plan, on_progress: Callable[[int, int], None]
) -> tuple[Changes, set[str]]:
    """Also returns the names in the items' metadata."""
    found = db.execute("SELECT id, key, digest FROM cisbop_pictures", binary=True)
    keys, held = dict[int, str | None](), dict[int, bytes]()
    for entry_id, key, digest in found:
        keys[entry_id], held[entry_id] = key, digest
    gone, fields, pictures = set(held), set[str](), 0
    for entry in view.entries(chosen):
        pictures += 1
        fields.update(entry.metadata or ())
        # In a library that was built anew, an id may belong to another key.
        if keys.get(entry.id) == (entry.key and storable(entry.key)):
            gone.discard(entry.id)
    db.execute("DELETE FROM cisbop_pictures WHERE id = ANY(%s)", [list(gone)])

    register_vector(db)
    upsert, done, sent = _upsert(plan), 0, 0
    for rows in _batches(view, chosen, plan):
        changed = [row for row in rows if held.get(row.entry.id) != row.digest]
        db.cursor().executemany(upsert, [_values(row, plan) for row in changed])
        done, sent = done + len(rows), sent + len(changed)
        on_progress(done, pictures)
    return Changes(pictures, sent, len(gone)), fields


def _batches(view: View, chosen: Filter, plan: Plan) -> Iterator[list[_Row]]:
    settings, entries = plan.settings, view.entries(chosen)
    layout = json.dumps([FORMAT, settings.cues, settings.scales, settings.fields], sort_keys=True)
    gaps = {cue.name: set(view.gaps(cue.name).tolist()) for cue in settings.cues}
    while batch := list(islice(entries, _BATCH)):
        records = np.empty(len(batch), settings.record)
        places = np.array([entry.row for entry in batch])
        for cue in gaps:
            records[cue] = view.stored_vectors(cue)[places]
        rows = []
        for entry, record in zip(batch, records, strict=True):
            lacking = [cue for cue, without in gaps.items() if entry.row in without]
            described = [layout, entry._replace(**LOCAL_ATTRIBUTES), lacking]
            digest = hashlib.sha256(ascii(described).encode() + record.tobytes()).digest()
            rows.append(_Row(entry, record, lacking, digest[:16]))
        yield rows


def _upsert(plan: Plan) -> Composed:
    """Not a deletion and an insertion, which would act on the foreign keys of a shop's tables."""
    names = [*plan.settings.columns, "filter_values", "vectors", "lacking", "digest", *plan.columns]
    columns = SQL(", ").join(map(Identifier, names))
    return SQL(
        "INSERT INTO cisbop_pictures ({}) VALUES ({}) ON CONFLICT (id) DO UPDATE SET ({}) = ({})"
    ).format(
        columns,
        SQL(", ").join(map(Placeholder, names)),
        columns,
        SQL(", ").join(Identifier("excluded", name) for name in names),
    )


def _values(row: _Row, plan: Plan) -> dict[str, Any]:
    entry, vectors, lacking, digest = row
    values = {name: _storable(getattr(entry, name)) for name in plan.settings.columns}
    values |= {
        "metadata": None if entry.metadata is None else Jsonb(values["metadata"]),
        "filter_values": Jsonb(_storable(filter_values(entry))),
        "vectors": vectors.tobytes(),
        "lacking": lacking,
        "digest": digest,
    }
    values |= dict.fromkeys(plan.columns)
    by_cue = {cue.name: vectors[cue.name] for cue in plan.settings.cues}
    for preset, terms in plan.presets.items():
        if not any(term.cue.name in lacking for term in terms):
            scales = plan.settings.scales[preset]
            values[preset] = HalfVector(schema.join_cues(terms, scales, by_cue))
    return values


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {storable(name): _storable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_storable, value)]
    return storable(value) if isinstance(value, str) else value
