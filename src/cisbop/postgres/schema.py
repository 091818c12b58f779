"""What an export holds: its settings, the vectors for its indexes, and its two tables."""

import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from psycopg.sql import SQL, Identifier
from psycopg.types.json import Jsonb

from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.errors import LibraryError, ServerError
from cisbop.postgres.connections import Connection
from cisbop.query import cue_tree
from cisbop.query.fields import FIELDS, LOCAL_ATTRIBUTES, Entry
from cisbop.search.scales import EMBEDDING
from cisbop.search.terms import Term, joined

FORMAT = 1
# Those of an export that does not list its fields.
_FIRST_FIELDS = (
    "taken camera lens rating keyword shape width height megapixels format bytes name key"
)


class ExportedCue(NamedTuple):
    """One cue's part of the column `vectors`."""

    name: str
    version: str
    length: int
    dtype: str


@dataclass(frozen=True)
class Settings:
    """The content of the table `cisbop_settings`.

    Attributes:
        display: The display that the vectors were computed for.
        cues: In the order in which their vectors lie in the column `vectors`.
        scales: For each indexed column, the scales of its cues by their labels.
        metadata_fields: The names in any item's metadata.
        fields: The built-in fields that the rows hold.
        library: The identity of the library. The first version of the tables may lack it.
    """

    display: Display
    cues: list[ExportedCue]
    scales: dict[str, dict[str, float]]
    metadata_fields: list[str]
    fields: list[str]
    library: str | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        if fields["format"] > FORMAT:
            raise LibraryError("a newer cisbop wrote this database's tables: upgrade cisbop")
        cues = [ExportedCue(*cue) for cue in fields["cues"]]
        display = Display.from_dict(fields["display"])
        built_in = fields.get("fields", _FIRST_FIELDS.split())
        return cls(
            display,
            cues,
            fields["scales"],
            fields["metadata_fields"],
            built_in,
            fields.get("library"),
        )

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @property
    def versions(self) -> dict[str, str]:
        return {cue.name: cue.version for cue in self.cues}

    @property
    def columns(self) -> list[str]:
        """The attributes of an entry that the rows hold."""
        later = {name for field in FIELDS.values() for name in field.attributes}
        later -= {
            name for each in self.fields if each in FIELDS for name in FIELDS[each].attributes
        }
        return [name for name in Entry._fields if name not in {*later, *LOCAL_ATTRIBUTES}]

    @property
    def record(self) -> np.dtype[np.void]:
        """The layout of the column `vectors`, with a field for each cue."""
        return _record(self.cues)

    def span(self, names: Iterable[str]) -> tuple[int, np.dtype[np.void]]:
        """The offset and layout of the shortest stretch of `vectors` that holds these cues."""
        places = [list(self.versions).index(name) for name in names]
        first, last = min(places), max(places)
        return _record(self.cues[:first]).itemsize, _record(self.cues[first : last + 1])


def _record(cues: list[ExportedCue]) -> np.dtype[np.void]:
    return np.dtype([(c.name, np.dtype(c.dtype).newbyteorder("<"), (c.length,)) for c in cues])


HNSW_DIMENSIONS = 4_000
"""pgvector cannot index more dimensions. A longer preset gets its column, but no index."""

_LARGEST_HALF = float(np.finfo(np.float16).max)
_COMMENT = "Written by cisbop export. The next export undoes any change."
_NAMES = ("cisbop_pictures", "cisbop_settings")
# For the attributes that entries have gained since the first version of the tables.
_TYPES = {
    str | None: "text",
    int | None: "bigint",
    float | None: "double precision",
    tuple[str, ...]: "text[]",
}
_CREATE = """
    CREATE TABLE cisbop_pictures (
        id bigint PRIMARY KEY,
        key text UNIQUE,
        location text COLLATE "C" NOT NULL,
        metadata jsonb,
        hash bytea NOT NULL,
        size bigint NOT NULL,
        width integer NOT NULL,
        height integer NOT NULL,
        captured text COLLATE "C",
        camera text,
        lens text,
        rating integer,
        format text,
        keywords text[] NOT NULL,
        filter_values jsonb NOT NULL,  -- what conditions are compared with
        vectors bytea NOT NULL,        -- every cue's own vector, for exact scores
        lacking text[] NOT NULL,       -- the cues that the library is yet to compute
        digest bytea NOT NULL          -- of the whole row, to tell whether it has changed
    );
    -- Uncompressed, a part of the value can be read without the rest.
    ALTER TABLE cisbop_pictures ALTER vectors SET STORAGE EXTERNAL;
    CREATE INDEX ON cisbop_pictures (hash);
    CREATE INDEX ON cisbop_pictures USING spgist (location);
    CREATE INDEX ON cisbop_pictures USING gin (filter_values jsonb_path_ops);
    CREATE TABLE cisbop_settings (revision bigint PRIMARY KEY, settings jsonb NOT NULL);
"""


def exist(db: Connection) -> bool:
    """Whether the tables are in the first schema of the search path. Another's are refused."""
    _check_first_schema(db)
    comments: dict[str, str | None] = dict(
        db.execute(
            """SELECT relname, obj_description(pg_class.oid, 'pg_class') FROM pg_class
            JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = current_schema() AND relname = ANY(%s)""",
            [list(_NAMES)],
        ).fetchall()
    )
    for name, comment in comments.items():
        if comment != _COMMENT:
            raise ServerError(
                f"the table {name} was not made by cisbop: rename it, or export to another schema"
            )
    if len(comments) == 1:
        raise ServerError(f"{min(comments)} has lost its companion: drop it, and export again")
    return bool(comments)


def _check_first_schema(db: Connection) -> None:
    """PostgreSQL passes over a schema that is missing, and the next may hold another export."""
    ((path, usable),) = db.execute("SELECT current_setting('search_path'), current_schemas(false)")
    entries = re.findall(r'"((?:[^"]|"")*)"|([^,\s]+)', path)
    names = [quoted.replace('""', '"') or bare.lower() for quoted, bare in entries]
    first = next((name for name in names if name != "$user"), None)
    if first and first not in usable:
        raise ServerError(f"the schema {first} is missing, or closed to this user: create it")


def reach_pgvector(db: Connection) -> None:
    """Add the extension's schema to the end of the search path, for this transaction."""
    db.execute(
        """SELECT set_config(
            'search_path', current_setting('search_path') || ',' || extnamespace::regnamespace, true
        ) FROM pg_extension WHERE extname = 'vector'"""
    )


def create(db: Connection) -> None:
    # A database has an extension only once, so it goes where every schema's users find it.
    ((has_public,),) = db.execute("SELECT to_regnamespace('public') IS NOT NULL")
    db.execute("CREATE EXTENSION IF NOT EXISTS vector" + (" SCHEMA public" if has_public else ""))
    ((version,),) = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if [int(number) for number in version.split(".")[:2]] < [0, 8]:
        raise ServerError(f"the database has pgvector {version}: upgrade it to 0.8.4 or later")
    db.execute(_CREATE)
    for name in _NAMES:
        db.execute(SQL("COMMENT ON TABLE {} IS {}").format(Identifier(name), _COMMENT))


def add_columns(db: Connection, attributes: Iterable[str], dimensions: Mapping[str, int]) -> bool:
    """Add those of entries and presets that are missing, and say if any was.

    Readers wait until the transaction ends.
    """
    present, hints = _column_lengths(db), get_type_hints(Entry)
    types = {name: _TYPES[hints[name]] for name in attributes if name not in present}
    types |= {
        name: f"halfvec({n})" for name, n in sorted(dimensions.items()) if name not in present
    }
    for name, kind in types.items():
        db.execute(SQL("ALTER TABLE cisbop_pictures ADD {} {}").format(Identifier(name), SQL(kind)))
    return bool(types)


def drop_resized_columns(db: Connection, dimensions: Mapping[str, int]) -> None:
    """A preset's length changes when one of its cues gets another model."""
    for preset, length in _column_lengths(db).items():
        if dimensions.get(preset, length) != length:
            db.execute(SQL("ALTER TABLE cisbop_pictures DROP {}").format(Identifier(preset)))


def _column_lengths(db: Connection) -> dict[str, int]:
    query = "SELECT attname, atttypmod FROM pg_attribute WHERE attrelid = %s::regclass"
    return dict(db.execute(query, ["cisbop_pictures"]).fetchall())


def add_preset_indexes(db: Connection, dimensions: Mapping[str, int]) -> None:
    """Build those that are missing. Readers go on meanwhile."""
    # A graph that outgrows PostgreSQL's default of 64 MB is built many times slower. Parallel
    # workers would claim all the memory at once and as shared memory, which containers lack.
    db.execute(
        """SELECT set_config(name, '1GB', true),
            set_config('max_parallel_maintenance_workers', '0', true)
        FROM pg_settings WHERE name = 'maintenance_work_mem' AND setting = boot_val"""
    )
    index = SQL("CREATE INDEX IF NOT EXISTS {} ON cisbop_pictures USING hnsw ({} halfvec_l2_ops)")
    for preset, length in dimensions.items():
        if length <= HNSW_DIMENSIONS:
            db.execute(index.format(Identifier(f"cisbop_pictures_{preset}"), Identifier(preset)))


def read_settings(db: Connection) -> tuple[int, Settings]:
    """The revision, which is new at each export that changes anything, and the settings."""
    ((revision, settings),) = db.execute("SELECT revision, settings FROM cisbop_settings")
    return revision, Settings.from_json(settings)


def write_settings(db: Connection, settings: Settings) -> None:
    db.execute("DELETE FROM cisbop_settings")
    insert = "INSERT INTO cisbop_settings (revision, settings) VALUES (%s, %s)"
    db.execute(insert, [secrets.randbits(63), Jsonb(settings.to_json())])


def indexed_cues(names: Collection[str]) -> dict[str, str]:
    """By its column, each set of these cues that gets one vector, and an index on it.

    Those are the presets, `words`, and whatever ranks a search that names no cues.
    """
    sets = {name: name for name in (*cue_tree.PRESETS, "words")}
    if "subject" not in names:
        sets["look_words"] = "look,words"
    leaves = {column: cue_tree.flatten(cue_tree.parse(cues)) for column, cues in sets.items()}
    return {at: sets[at] for at in sets if all(leaf.cue in names for leaf in leaves[at])}


def join_cues(
    terms: Sequence[Term], scales: Mapping[str, float], vectors: Mapping[str, Floats]
) -> Floats:
    """From each cue's vectors (..., length) to those of an indexed column, in float16."""
    whole = joined(EMBEDDING, terms, [scales[term.label] for term in terms]).viewed(vectors)
    return whole.clip(-_LARGEST_HALF, _LARGEST_HALF).astype(np.float16)
