"""Replacing the model-free vectors that a migration marked as outdated."""

from collections.abc import Iterable, Mapping

import numpy as np

from cisbop.store import checksums, jpeg_files
from cisbop.store.writer import Content, Writer


def renew_outdated(
    writer: Writer, described: Iterable[tuple[Content, Mapping[str, bytes]]]
) -> set[bytes]:
    """Take the new vectors of the contents that are outdated. Returns those that differ, by hash.

    It may commit what came before.
    """
    db, renewed = writer.db, {}
    if not db.execute("SELECT 1 FROM outdated").fetchone():
        return set()
    for content, vectors in described:
        query = "SELECT row FROM contents JOIN outdated USING (row) WHERE hash = ?"
        for (row,) in db.execute(query, (content.hash,)).fetchall():
            renewed[row] = content, vectors
    differing = {
        name: by_row for name in writer.cues if (by_row := _differing(writer, name, renewed))
    }
    if differing:
        writer.overwrite(differing)
    for row, (content, _) in renewed.items():
        # A decoder that now applies a crop gives another size.
        size = (content.width, content.height, row)
        db.execute("UPDATE contents SET width = ?, height = ? WHERE row = ?", size)
        db.execute("UPDATE files SET width = ?, height = ? WHERE row = ?", size)
        db.execute("DELETE FROM outdated WHERE row = ?", (row,))
    hashes = {renewed[row][0].hash for by_row in differing.values() for row in by_row}
    jpeg_files.erase_previews(writer.folder, hashes)
    return hashes


def _differing(
    writer: Writer, name: str, renewed: Mapping[int, tuple[Content, Mapping[str, bytes]]]
) -> dict[int, bytes]:
    cue = writer.cues[name]
    new = {row: vectors[name] for row, (_, vectors) in renewed.items() if name in vectors}
    rows = np.array([*new], np.intp)
    stored = checksums.read_some(writer.db, cue.file, rows)
    differs = stored != checksums.compute(b"".join(new.values()), cue.row_bytes)
    return {row: new[row] for row in rows[differs].tolist()}
