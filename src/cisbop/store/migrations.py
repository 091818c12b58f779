"""The catalogue's tables, and the steps from each format to the next, starting from none."""

import json
import sqlite3
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cisbop.colour.display import LINEARISED, Display
from cisbop.errors import LibraryError
from cisbop.store import array_files, catalogue, checksums
from cisbop.store.array_files import StoredCue

# Locations are blobs, because a file's name need not be valid text.
FORMAT_1 = (
    """CREATE TABLE library (
        display TEXT NOT NULL,
        revision INTEGER NOT NULL            -- new at each commit, so that readers notice it
    )""",
    """CREATE TABLE cues (
        name TEXT PRIMARY KEY,
        version TEXT NOT NULL,
        length INTEGER NOT NULL,
        dtype TEXT NOT NULL,
        file TEXT NOT NULL,                  -- in vectors/
        bounds TEXT,                         -- in cache/bounds/
        coded INTEGER NOT NULL DEFAULT 0,    -- the rows whose bounds count
        fitted_on INTEGER NOT NULL DEFAULT 0 -- the rows that there were when bounds were begun
    )""",
    """CREATE TABLE contents (
        row INTEGER PRIMARY KEY,             -- in every vector file; they count up from 0
        hash BLOB NOT NULL UNIQUE,           -- SHA-256
        size INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        captured TEXT,
        files INTEGER NOT NULL DEFAULT 0     -- kept by the triggers
    )""",
    "CREATE INDEX contents_by_size ON contents (size)",
    "CREATE INDEX contents_not_single ON contents (files) WHERE files != 1",
    """CREATE TABLE gaps (                   -- rows of a vector file that hold nothing yet
        cue TEXT, row INTEGER, PRIMARY KEY (cue, row)
    ) WITHOUT ROWID""",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        location BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        stamp TEXT,                          -- date or ETag; NULL to read the file again
        row INTEGER,                         -- NULL unless it is a picture
        skipped TEXT,                        -- the reason
        width INTEGER,                       -- as in contents, so that one look-up makes a hit
        height INTEGER
    )""",
    "CREATE INDEX files_by_row ON files (row, location, width, height)",
    "CREATE INDEX files_skipped ON files (location) WHERE skipped IS NOT NULL",
    """CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        location BLOB NOT NULL UNIQUE,
        excludes TEXT NOT NULL DEFAULT '[]',
        indexed TEXT,                        -- when a run last finished
        settled INTEGER NOT NULL,            -- files with a larger id have arrived since
        successor INTEGER REFERENCES sources ON DELETE CASCADE,  -- where all its pictures went
        mounts TEXT NOT NULL DEFAULT '[]'    -- the folders in it at which drives were mounted
    )""",
    """CREATE TABLE members (
        source INTEGER REFERENCES sources ON DELETE CASCADE,
        file INTEGER REFERENCES files ON DELETE CASCADE,
        PRIMARY KEY (source, file)
    ) WITHOUT ROWID""",
    "CREATE INDEX members_by_file ON members (file)",
    """CREATE TABLE offline (                -- a source, or folders in it, as last found
        source INTEGER REFERENCES sources ON DELETE CASCADE,
        location BLOB,
        reason TEXT NOT NULL,
        PRIMARY KEY (source, location)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
        UPDATE contents SET files = files + 1 WHERE row = new.row;
    END""",
    """CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
        UPDATE contents SET files = files - 1 WHERE row = old.row;
    END""",
    """CREATE TRIGGER file_changed AFTER UPDATE OF row ON files BEGIN
        UPDATE contents SET files = files - 1 WHERE row = old.row;
        UPDATE contents SET files = files + 1 WHERE row = new.row;
    END""",
)

FORMAT_2 = (
    # Set from the commit that drops pictures until no trace of them is left.
    "ALTER TABLE library ADD COLUMN erasing INTEGER NOT NULL DEFAULT 0",
    # The items that were deleted or replaced since the vector files were last rewritten.
    "ALTER TABLE library ADD COLUMN reclaimable INTEGER NOT NULL DEFAULT 0",
    # The vector file's modification time in nanoseconds, when it was last known to be sound.
    "ALTER TABLE cues ADD COLUMN modified INTEGER",
    # From here on, contents.captured is not used: a file's name and sidecars can give a date too.
    """CREATE TABLE details (
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        captured TEXT,                       -- ISO 8601: a date, with or without a time
        camera TEXT,
        lens TEXT,
        rating INTEGER,
        format TEXT
    )""",
    "CREATE INDEX details_by_captured ON details (captured)",
    """CREATE TABLE keywords (
        file INTEGER REFERENCES files ON DELETE CASCADE,
        keyword TEXT,
        PRIMARY KEY (file, keyword)
    ) WITHOUT ROWID""",
    """CREATE TABLE items (                  -- the files that were put, at the location item:KEY
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        key TEXT NOT NULL UNIQUE,
        metadata TEXT NOT NULL DEFAULT '{}'  -- a flat JSON object
    )""",
    """CREATE TABLE item_fields (            -- the metadata again, for filters; kept by triggers
        name TEXT,
        file INTEGER REFERENCES items ON DELETE CASCADE,
        value,
        PRIMARY KEY (name, file)
    ) WITHOUT ROWID""",
    "CREATE INDEX item_fields_by_file ON item_fields (file)",
    """CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
        INSERT INTO item_fields (name, file, value)
        SELECT key, new.file, atom FROM json_each(new.metadata);
    END""",
    """CREATE TRIGGER item_changed AFTER UPDATE OF metadata ON items BEGIN
        DELETE FROM item_fields WHERE file = new.file;
        INSERT INTO item_fields (name, file, value)
        SELECT key, new.file, atom FROM json_each(new.metadata);
    END""",
    """CREATE TABLE outdated (               -- model-free vectors that serve until computed again
        row INTEGER PRIMARY KEY
    )""",
    """CREATE TABLE rereads (                -- files to read again, though they seem unchanged
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE
    )""",
    """CREATE TABLE checksums (
        file TEXT,                           -- in vectors/ or cache/bounds/
        page INTEGER,
        sums BLOB NOT NULL,                  -- of that page's rows or blocks, 4 bytes each
        PRIMARY KEY (file, page)
    ) WITHOUT ROWID""",
    """CREATE TABLE discarded (              -- contents whose JPEGs may have to be erased
        hash BLOB PRIMARY KEY
    ) WITHOUT ROWID""",
    """CREATE TRIGGER content_removed AFTER DELETE ON files BEGIN
        INSERT INTO discarded (hash)
        SELECT hash FROM contents WHERE row = old.row ON CONFLICT DO NOTHING;
    END""",
    """CREATE TRIGGER content_replaced AFTER UPDATE OF row ON files WHEN old.row IS NOT new.row
    BEGIN
        INSERT INTO discarded (hash)
        SELECT hash FROM contents WHERE row = old.row ON CONFLICT DO NOTHING;
    END""",
    """CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
        UPDATE library SET reclaimable = reclaimable + 1;
    END""",
    # By location, the identity of the source's folder and of each drive mounted in it.
    "ALTER TABLE sources ADD COLUMN identities TEXT NOT NULL DEFAULT '{}'",
    """CREATE TABLE absent (                 -- pictures on a drive whose place another has taken
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        drive BLOB NOT NULL,                 -- its name, such as /media/card/(offline 1)
        identity TEXT,
        home BLOB NOT NULL                   -- the file's location while that drive is mounted
    )""",
    """CREATE TABLE originals (              -- where a picture was before an assumed move
        file INTEGER REFERENCES files ON DELETE CASCADE,
        source INTEGER REFERENCES sources ON DELETE CASCADE,
        location BLOB NOT NULL,
        UNIQUE (file, source)
    )""",
    "CREATE INDEX originals_by_source ON originals (source)",
    """CREATE TABLE feeds (
        source INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
        ends_line INTEGER NOT NULL           -- whether it last ended with a line break
    )""",
    """CREATE TABLE fed (                    -- the items that feeds have put
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        picture BLOB NOT NULL,               -- the location that it was fetched from
        stamp TEXT NOT NULL
    )""",
)


_ROWS_AT_ONCE = 4096
_NEVER_MET = 0xFFFF_FFFF


def format_of(db: sqlite3.Connection, folder: Path) -> int:
    """The catalogue's format, or 0 if it has no tables yet. A newer format is refused."""
    found, application, tables = db.execute(
        """SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)
        FROM pragma_user_version, pragma_application_id"""
    ).fetchone()
    if tables and application != catalogue.APPLICATION:
        raise LibraryError(
            f"{folder / catalogue.FILE_NAME} is another program's: name another folder"
        )
    if found > FORMAT:
        raise LibraryError(
            f"the library {folder} has format {found}, newer than this cisbop's {FORMAT}: "
            "upgrade cisbop"
        )
    return int(found)


def migrate(db: sqlite3.Connection, folder: Path, display: Display | None = None) -> None:
    """Take the steps that the catalogue lacks, all or none. `display` is for a new library."""
    if format_of(db, folder) == FORMAT:
        return
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    # Another process may have taken some steps while this one waited.
    found = format_of(db, folder)
    for step in _STEPS[found:]:
        step(db, folder)
    if not found:
        db.execute(
            "INSERT INTO library (display, revision, identity) VALUES (?, 0, random())",
            (json.dumps(asdict(display or LINEARISED)),),
        )
    db.execute("UPDATE library SET revision = random()")
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("COMMIT")


def _to_format_1(db: sqlite3.Connection, folder: Path) -> None:
    for statement in FORMAT_1:
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {catalogue.APPLICATION}")


def _to_format_2(db: sqlite3.Connection, folder: Path) -> None:
    """Files gain details, and some pictures decode differently, so every picture is read again."""
    for statement in FORMAT_2:
        db.execute(statement)
    db.execute(
        "INSERT INTO details (file, captured) "
        "SELECT id, captured FROM files JOIN contents USING (row)"
    )
    # Format 1 kept some passing failures for good, so skipped files get another try too.
    db.execute("INSERT INTO rereads (file) SELECT id FROM files")
    db.execute("INSERT INTO outdated (row) SELECT row FROM contents")
    # These now see a picture without its margins, which leaves most pictures' vectors as they are.
    db.execute(
        """UPDATE cues SET version = '2' WHERE version = '1'
        AND name IN ('tones', 'centre', 'layout', 'texture', 'lines', 'variety', 'fingerprint')"""
    )
    db.execute("INSERT INTO discarded (hash) SELECT hash FROM contents WHERE files = 0")
    for cue in catalogue.stored_cues(db).values():
        _checksum_vectors(db, folder, cue)
        _checksum_bounds(db, folder, cue)


def _to_format_3(db: sqlite3.Connection, folder: Path) -> None:
    """Details follow new rules, and so do the extra channels of PSD and TIFF files."""
    db.execute("ALTER TABLE library ADD identity INTEGER")
    # The revision is random, yet the same each time that a read-only library is migrated in memory.
    db.execute("UPDATE library SET identity = revision")
    _reread_all(db)
    db.execute(
        """INSERT OR IGNORE INTO outdated (row)
        SELECT row FROM files JOIN details ON details.file = id JOIN rereads ON rereads.file = id
        WHERE format IN ('PSD', 'TIFF') AND row NOT NULL"""
    )


def _to_format_4(db: sqlite3.Connection, folder: Path) -> None:
    # The details that a file has yet to be read for, each in double quotes.
    db.execute("ALTER TABLE rereads ADD unread TEXT NOT NULL DEFAULT ''")
    _add_details(db, caption="TEXT", iso="INTEGER")
    # These repeated, as a sentence, what the table `absent` holds.
    db.execute("DELETE FROM offline WHERE reason LIKE 'it shows other files than before,%'")


def _to_format_5(db: sqlite3.Connection, folder: Path) -> None:
    """Metadata may hold lists, so a field has a row for each element, and one if it has none."""
    rows = """INSERT INTO item_fields (name, file, place, value, is_truth)
        SELECT field.key, file, coalesce(element.key, 0), coalesce(element.atom, field.atom),
            coalesce(element.type, field.type) IN ('true', 'false')
        FROM items, json_each(metadata) AS field
        LEFT JOIN json_each(CASE field.type WHEN 'array' THEN field.value END) AS element"""
    for statement in (
        "DROP TRIGGER item_added",
        "DROP TRIGGER item_changed",
        "DROP TABLE item_fields",
        """CREATE TABLE item_fields (
            name TEXT,
            file INTEGER REFERENCES items ON DELETE CASCADE,
            place INTEGER,
            value,
            is_truth INTEGER,
            PRIMARY KEY (name, file, place)
        ) WITHOUT ROWID""",
        "CREATE INDEX item_fields_by_file ON item_fields (file)",
        f"CREATE TRIGGER item_added AFTER INSERT ON items BEGIN {rows} WHERE file = new.file; END",
        f"""CREATE TRIGGER item_changed AFTER UPDATE OF metadata ON items BEGIN
            DELETE FROM item_fields WHERE file = new.file;
            {rows} WHERE file = new.file;
        END""",
        rows,
    ):
        db.execute(statement)


def _to_format_6(db: sqlite3.Connection, folder: Path) -> None:
    """A log of the files whose fields have changed, so that readers need not read all again."""
    # The models' bounds take another form, which the next run of `index` computes.
    for cue in map(catalogue.stored_cues(db).get, ("subject", "words")):
        for path in array_files.bounds_paths(folder, cue) if cue else ():
            checksums.drop(db, path.name)
    db.execute("UPDATE cues SET bounds = NULL, coded = 0 WHERE name IN ('subject', 'words')")
    db.execute("CREATE TABLE changes (serial INTEGER PRIMARY KEY, file, mark DEFAULT (random()))")
    db.execute("INSERT INTO changes (file) VALUES (0)")
    events = {"INSERT": "(new.{0})", "DELETE": "(old.{0})", "UPDATE": "(old.{0}), (new.{0})"}
    for table, file in {
        "files": "id",
        "details": "file",
        "keywords": "file",
        "items": "file",
    }.items():
        for event, values in events.items():
            db.execute(
                f"""CREATE TRIGGER {table}_{event.lower()}_logged AFTER {event} ON {table}
                BEGIN INSERT INTO changes (file) VALUES {values.format(file)}; END"""
            )


def _add_details(db: sqlite3.Connection, **types: str) -> None:
    """Give the table `details` these columns, which the next `index` fills."""
    _reread_all(db)
    for name, kind in types.items():
        db.execute(f"ALTER TABLE details ADD {name} {kind}")
        db.execute("UPDATE rereads SET unread = unread || json_quote(?)", (name,))


def _reread_all(db: sqlite3.Connection) -> None:
    """Of an item that was put, only a copy without metadata is left."""
    db.execute(
        "INSERT OR IGNORE INTO rereads (file) "
        "SELECT id FROM files WHERE id NOT IN (SELECT file FROM items)"
    )
    db.execute("UPDATE fed SET stamp = ''")


def _checksum_vectors(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> None:
    """Give a vector file checksums. Rows that are plainly lost get one that they cannot meet."""
    path, rows = cue.path(folder), catalogue.count_rows(db)
    modified = array_files.modified(path)
    present = min(rows, path.stat().st_size // cue.row_bytes) if modified else 0
    vectors, sums = cue.mapped(folder, present), np.full(rows, _NEVER_MET, np.uint32)
    for start in range(0, present, _ROWS_AT_ONCE):
        some = vectors[start : start + _ROWS_AT_ONCE]
        found = checksums.compute(some, cue.row_bytes)
        sums[start : start + len(some)] = np.where(np.isfinite(some).all(1), found, _NEVER_MET)
    gaps = db.execute("SELECT row FROM gaps WHERE cue = ?", (cue.name,))
    sums[[row for (row,) in gaps]] = checksums.NO_CHECKSUM
    checksums.write(db, cue.file, np.arange(rows), sums)
    if _NEVER_MET not in sums:
        db.execute("UPDATE cues SET modified = ? WHERE name = ?", (modified, cue.name))


def _checksum_bounds(db: sqlite3.Connection, folder: Path, cue: StoredCue) -> None:
    coder, codes = array_files.bounds_paths(folder, cue)
    blocks = -(-cue.coded // array_files.BLOCK_ROWS)
    try:
        data = coder.read_bytes()
        _, numbers = array_files.parse_coder(data)
        sums = checksums.of_file(codes, numbers * array_files.BLOCK_ROWS, range(blocks))
    # NumPy raises many kinds of exception on a damaged header. Bounds are only a cache.
    except Exception:
        db.execute("UPDATE cues SET bounds = NULL, coded = 0 WHERE name = ?", (cue.name,))
        return
    checksums.write(db, coder.name, np.arange(1), checksums.compute(data, len(data)))
    checksums.write(db, codes.name, np.arange(blocks), np.where(sums, sums, _NEVER_MET))


_STEPS = (_to_format_1, _to_format_2, _to_format_3, _to_format_4, _to_format_5, _to_format_6)
"""The step at index n leads from format n to the next."""
FORMAT = len(_STEPS)
