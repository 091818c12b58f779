"""A library's vectors as Parquet, NumPy or CSV files, written a few thousand pictures at a time."""

import csv
import json
import os
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.arrays import Floats, Mask
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import LibraryError, QueryError, import_extra
from cisbop.query import Filter
from cisbop.query.cue_tree import Cues
from cisbop.search.terms import resolve
from cisbop.store.array_files import replacing
from cisbop.store.view import Entry, View
from cisbop.text import to_cell

FORMAT = 1
_CHUNK = 8192
_COLUMNS = ("location", "hash", "width", "height", "captured")


@dataclass(frozen=True)
class Table:
    """The pictures in a folder that have all the exported cues, in order of location."""

    view: View
    vectors: dict[str, Floats]
    under: Filter
    is_complete: Mask

    def chunks(self) -> Iterator[list[Entry]]:
        entries = (entry for entry in self.view.entries(self.under) if self.is_complete[entry.row])
        while chunk := list(islice(entries, _CHUNK)):
            yield chunk

    def numbers(self, cue: str, chunk: list[Entry]) -> Floats:
        return self.vectors[cue][[entry.row for entry in chunk]].astype("<f4")

    def metadata(self) -> str:
        stored = self.view.snapshot.cues
        versions = {name: {"version": stored[name].version} for name in self.vectors}
        display = asdict(self.view.snapshot.display)
        return json.dumps({"format": FORMAT, "display": display, "cues": versions})


def export(view: View, path: Path, cues: Cues, under: Filter) -> int:
    """Write the file that `path`'s suffix asks for, whole or not at all. Returns its pictures."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise QueryError(f"cannot write {path}: end its name in {', '.join(_WRITERS)}")
    if write is _write_csv and _is_another_table(path):
        raise QueryError(f"{path} exists, and is no export of vectors: choose another name")
    if not view.snapshot.rows:
        raise LibraryError(f"{view.snapshot.folder} holds no pictures yet: run `cisbop index`")
    under = view.located(under)
    vectors = _chosen_vectors(view, cues)
    files = view.files_per_row(vectors, under)
    with replacing(path) as partial:
        write(Table(view, vectors, under, files > 0), partial)
    return int(files.sum())


def _is_another_table(path: Path) -> bool:
    """It may hold judgments or a study's answers, which no command can make again."""
    if not path.is_file():
        return False
    ours = ",".join(_COLUMNS).encode("utf-8-sig")
    with path.open("rb") as file:
        return file.read(len(ours)) not in (b"", ours)


def _chosen_vectors(view: View, cues: Cues) -> dict[str, Floats]:
    if cues is None:
        names = sorted(name for name in view.snapshot.cues if _goes_unasked(view, name))
        vectors = {name: view.stored_vectors(name) for name in names}
    else:
        vectors = {term.cue.name: view.vectors(term.cue) for term in resolve(cues)}
    if clashes := vectors.keys() & {*_COLUMNS, "metadata"}:
        raise QueryError(f"the cue {min(clashes)} has the name of another column: rename it")
    return vectors


def _goes_unasked(view: View, cue: str) -> bool:
    """Another script's cue must not cost the export the pictures that were indexed without it."""
    if is_known(cue):
        return find_cue(cue).ranks
    return not view.files_per_row()[view.gaps(cue)].any()


def _fields(entry: Entry) -> tuple[str, str, int, int, str | None]:
    """These formats hold text only, so bytes of a name that are not UTF-8 become ``\\xe9``."""
    location = os.fsencode(entry.location).decode(errors="backslashreplace")
    return location, entry.hash.hex(), entry.width, entry.height, entry.captured


def _write_parquet(table: Table, path: Path) -> None:
    arrow = import_extra("pyarrow", extra="parquet")
    parquet = import_extra("pyarrow.parquet", extra="parquet")
    types = [arrow.string(), arrow.string(), arrow.int32(), arrow.int32(), arrow.string()]
    types += [arrow.list_(arrow.float32(), each.shape[1]) for each in table.vectors.values()]
    names = [*_COLUMNS, *table.vectors]
    schema = arrow.schema(zip(names, types, strict=True), {"cisbop": table.metadata()})
    with path.open("wb") as file, parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for chunk in table.chunks():
            columns: list[Any] = list(zip(*map(_fields, chunk), strict=True))
            for numbers in (table.numbers(cue, chunk) for cue in table.vectors):
                flat = arrow.array(numbers.ravel())
                columns.append(arrow.FixedSizeListArray.from_arrays(flat, numbers.shape[1]))
            writer.write_batch(arrow.record_batch(columns, schema=schema))


def _write_npz(table: Table, path: Path) -> None:
    """What `numpy.savez` would write, had it the memory for every vector at once."""
    identities = [_fields(entry)[:2] for chunk in table.chunks() for entry in chunk]
    texts = {
        "location": np.array([location for location, _ in identities], dtype=str),
        "hash": np.array([content_hash for _, content_hash in identities], dtype=str),
        "metadata": np.array(table.metadata()),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in texts.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
        for cue, vectors in table.vectors.items():
            shape = (len(identities), vectors.shape[1])
            with archive.open(f"{cue}.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for chunk in table.chunks():
                    member.write(table.numbers(cue, chunk).tobytes())


def _write_csv(table: Table, path: Path) -> None:
    bins = [f"{cue}_{name}" for cue in table.vectors for name in _bin_names(table, cue)]
    # Without the byte-order mark, Excel takes names for its local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*_COLUMNS, *bins])
        for chunk in table.chunks():
            numbers = np.hstack([table.numbers(cue, chunk) for cue in table.vectors])
            for (location, *fields), vector in zip(map(_fields, chunk), numbers, strict=True):
                writer.writerow([to_cell(location), *fields, *vector.astype(str)])


def _bin_names(table: Table, cue: str) -> list[str]:
    stored = table.view.snapshot.cues[cue]
    is_current = is_known(cue) and stored.matches(find_cue(cue))
    return list(find_cue(cue).bin_names if is_current else map(str, range(stored.length)))


_WRITERS: dict[str, Callable[[Table, Path], None]] = {
    ".parquet": _write_parquet,
    ".npz": _write_npz,
    ".csv": _write_csv,
}
