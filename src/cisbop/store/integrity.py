"""Finding damage, and marking it so that the next `index` mends it. Findings come as sentences."""

import os

from cisbop.errors import LibraryError
from cisbop.store import array_files, checksums, jpeg_files
from cisbop.store.array_files import StoredCue
from cisbop.store.writer import Writer
from cisbop.text import counted

SMALL_BYTES = 1_000_000


def check_catalogue(writer: Writer) -> list[str]:
    with writer.idle():
        (verdict,) = writer.db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise LibraryError(
            f"the catalogue of {writer.folder} is damaged ({' '.join(verdict.split())}): "
            "restore it from a backup, or index into a new library"
        )
    true_count = "(SELECT count(*) FROM files WHERE files.row = contents.row)"
    recount = f"UPDATE contents SET files = {true_count} WHERE files != {true_count}"
    miscounted = writer.db.execute(recount).rowcount
    return [f"{_subject(miscounted, 'picture')} miscounted"] if miscounted else []


def check_vectors(writer: Writer, *, thorough: bool) -> list[str]:
    """Turn damaged rows into gaps. Unless `thorough`, a large file that looks untouched passes."""
    problems = []
    for name in list(writer.cues):
        cue = writer.cues[name]
        path = cue.path(writer.folder)
        pad(writer, cue)
        is_untouched = array_files.modified(path) == cue.modified
        if is_untouched and not thorough and path.stat().st_size > SMALL_BYTES:
            continue
        damaged = checksums.damaged_rows(writer.db, path, cue.row_bytes, range(writer.rows))
        if not is_untouched:
            writer.update(cue._replace(modified=array_files.modified(path)))
        if len(damaged):
            writer.open_gaps(name, damaged.tolist())
            problems.append(f"{_subject(len(damaged), 'vector', f' of {name}')} lost or damaged")
        writer.commit()
    return problems


def check_bounds(writer: Writer) -> list[str]:
    """Drop the bounds that are damaged or missing."""
    problems = []
    for cue in [cue for cue in writer.cues.values() if cue.bounds]:
        try:
            array_files.load_bounds(writer.db, writer.folder, cue)
        except FileNotFoundError:
            writer.drop_bounds(cue.name)
        except array_files.DamagedBoundsError:
            writer.drop_bounds(cue.name)
            problems.append(f"the search bounds of {cue.name} were damaged")
    return problems


def check_previews(writer: Writer) -> list[str]:
    """Delete the previews that are damaged, or of no picture that the library holds."""
    held, damaged = "SELECT 1 FROM contents WHERE hash = ? AND files > 0", 0
    with writer.idle():
        for content_hash, path in jpeg_files.listed(writer.folder, array_files.PREVIEWS):
            if path.suffix != ".jpg" or not writer.db.execute(held, (content_hash,)).fetchone():
                array_files.delete([path])
            elif not jpeg_files.read(path):
                array_files.delete([path])
                damaged += 1
    return [f"{_subject(damaged, 'preview')} damaged"] if damaged else []


def check_copies(writer: Writer) -> list[str]:
    """Name the items whose copy is lost, and delete the copies that a failed `put` left."""
    query = "SELECT location, hash FROM items JOIN files ON id = file JOIN contents USING (row)"

    def is_lost(content_hash: bytes) -> bool:
        return not jpeg_files.read(jpeg_files.copy_path(writer.folder, content_hash))

    with writer.idle():
        found = list(jpeg_files.listed(writer.folder, array_files.COPIES))
        lost = {content for _, content in writer.db.execute(query).fetchall() if is_lost(content)}
    # Items may have come and gone meanwhile.
    items = writer.db.execute(f"{query} ORDER BY location").fetchall()
    held = {content_hash for _, content_hash in items}
    array_files.delete([path for content_hash, path in found if content_hash not in held])
    return [
        f"the copy of {os.fsdecode(location)} is lost or damaged: put that item again"
        for location, content_hash in items
        if content_hash in lost and is_lost(content_hash)
    ]


def pad(writer: Writer, cue: StoredCue) -> None:
    """Bring a cut or deleted vector file to its length. Checksums show the zeros to be damage."""
    path, size = cue.path(writer.folder), writer.rows * cue.row_bytes
    if not path.exists() or path.stat().st_size < size:
        array_files.write_at(path, {}, size)


def _subject(count: int, noun: str, qualifier: str = "") -> str:
    """The start of a sentence, such as "2 vectors of tones were"."""
    return f"{counted(count, noun)}{qualifier} {'was' if count == 1 else 'were'}"
