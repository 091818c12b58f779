"""What format 2 adds to the catalogue's record of sources."""

STATEMENTS = (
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
