"""A library's vectors as Parquet, NumPy or CSV files, written a few thousand pictures at a time."""

import csv
import json
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.arrays import Floats, Mask, Vectors
from cisbop.cues.registry import find_cue, is_known
from cisbop.errors import LibraryError, QueryError, import_extra
from cisbop.files import output_path, replacing, starts_with
from cisbop.query import Filter
from cisbop.query.cue_tree import Cues
from cisbop.query.fields import Entry
from cisbop.search.scales import EMBEDDING, embedding_term
from cisbop.search.terms import Term, resolve
from cisbop.store.view import View
from cisbop.text import to_cell

FORMAT = 1
COLUMNS = ("location", "hash", "width", "height", "captured")
ITEM_COLUMNS = ("key", "item_metadata")
_CHUNK = 8192


@dataclass(frozen=True)
class VectorColumn:
    """The stored vectors of some cues, and the term that they pass through, if any."""

    cues: Sequence[str]
    stored: Vectors
    bins: Sequence[str]
    term: Term | None = None

    def numbers(self, rows: Sequence[int]) -> Floats:
        vectors = self.stored[rows]
        return (self.term.view(vectors) if self.term else vectors).astype("<f4")


class ExportTable:
    """The pictures that pass a filter and have all the exported cues, in order of location."""

    def __init__(self, view: View, cues: Cues, chosen: Filter, embedding: bool) -> None:
        if not view.snapshot.rows:
            raise LibraryError(f"{view.snapshot.folder} holds no pictures yet: run `cisbop index`")
        self._view, self._chosen = view, chosen
        terms = resolve(cues, view.versions, view.snapshot.display)
        if embedding:
            self.columns = {EMBEDDING: _term_column(view, embedding_term(terms))}
        else:
            self.columns = _all_columns(view) if cues is None else _named_columns(view, terms)
        names = {cue for column in self.columns.values() for cue in column.cues}
        files = view.files_per_row(names, chosen)
        self._is_complete: Mask = files > 0
        found = [(entry.row, entry.key) for chunk in self.chunks() for entry in chunk]
        self.rows, self.pictures = [row for row, _ in found], len(found)
        # Programs find a CSV file's vectors by position, so only items bring further fields.
        has_items = any(key is not None for _, key in found)
        self.field_names = COLUMNS + ITEM_COLUMNS if has_items else COLUMNS
        if clashes := self.columns.keys() & {*self.field_names, "metadata"}:
            raise QueryError(f"the cue {min(clashes)} has the name of another column: rename it")

    def chunks(self) -> Iterator[list[Entry]]:
        passing = self._view.entries(self._chosen)
        entries = (entry for entry in passing if self._is_complete[entry.row])
        while chunk := list(islice(entries, _CHUNK)):
            yield chunk

    def fields(self, entry: Entry) -> dict[str, Any]:
        """These formats hold text only, so bytes of a name that are not UTF-8 become ``\\xe9``."""
        location = os.fsencode(entry.location).decode(errors="backslashreplace")
        metadata = None if entry.key is None else json.dumps(entry.metadata or {})
        values = (location, entry.hash.hex(), entry.width, entry.height, entry.captured)
        return dict(zip(self.field_names, (*values, entry.key, metadata), strict=False))

    def description(self) -> str:
        """JSON that says how the vectors were computed."""
        versions = self._view.versions
        cues = {
            name: {"versions": {cue: versions[cue] for cue in each.cues}}
            if each.cues[0] != name.partition(":")[0]
            else {"version": versions[each.cues[0]]}
            for name, each in self.columns.items()
        }
        display = asdict(self._view.snapshot.display)
        return json.dumps({"format": FORMAT, "display": display, "cues": cues})


def _all_columns(view: View) -> dict[str, VectorColumn]:
    names = sorted(name for name in view.snapshot.cues if _is_exported_by_default(view, name))
    return {name: _whole_column(view, name) for name in names}


def _is_exported_by_default(view: View, cue: str) -> bool:
    """Another script's cue is left out if it would exclude pictures indexed without it."""
    if is_known(cue):
        return find_cue(cue, view.versions[cue]).ranks
    return not view.files_per_row()[view.gaps(cue)].any()


def _whole_column(view: View, name: str) -> VectorColumn:
    stored = view.snapshot.cues[name]
    bins: Sequence[str] = [*map(str, range(stored.length))]
    if is_known(name) and stored.matches(cue := find_cue(name, stored.version)):
        bins = cue.bin_names
    return VectorColumn([name], view.stored_vectors(name), bins)


def _named_columns(view: View, terms: Sequence[Term]) -> dict[str, VectorColumn]:
    """A cue that is named without a filter is whole."""
    columns = {}
    for term in terms:
        if term.name == term.cues[0].name:
            stored = view.vectors(term.cue)
            columns[term.name] = VectorColumn([term.name], stored, term.cue.bin_names)
        else:
            columns[term.name] = _term_column(view, term)
    return columns


def _term_column(view: View, term: Term) -> VectorColumn:
    stored = {cue.name: view.vectors(cue) for cue in term.cues}
    return VectorColumn([*stored], term.read(stored), term.bin_names, term)


def export(view: View, path: Path, cues: Cues, chosen: Filter, *, embedding: bool) -> int:
    """Write the file that `path`'s suffix asks for, whole or not at all. Returns its pictures."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        # It is not quoted, since it may be a mistyped URL with a password.
        raise QueryError(
            f"export to a file that ends in {', '.join(_WRITERS)}, or to postgresql://"
        )
    output_path(path, [*_WRITERS], _is_replaceable, QueryError, "is no export of vectors")
    table = ExportTable(view, cues, chosen, embedding)
    with replacing(path) as draft:
        write(table, draft)
    return table.pictures


def _is_replaceable(path: Path) -> bool:
    """A CSV file may hold judgments or a study's answers, which no command can make again."""
    return path.suffix.lower() != ".csv" or starts_with(",".join(COLUMNS).encode("utf-8-sig"), path)


def _write_parquet(table: ExportTable, path: Path) -> None:
    arrow = import_extra("pyarrow", extra="parquet")
    parquet = import_extra("pyarrow.parquet", extra="parquet")
    types = dict.fromkeys(table.field_names, arrow.string())
    types |= dict.fromkeys(("width", "height"), arrow.int32())
    types |= {name: arrow.list_(arrow.float32(), len(c.bins)) for name, c in table.columns.items()}
    schema = arrow.schema(types, {"cisbop": table.description()})
    with path.open("wb") as file, parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for chunk in table.chunks():
            rows = [entry.row for entry in chunk]
            columns: list[Any] = [*zip(*(table.fields(e).values() for e in chunk), strict=True)]
            for numbers in (column.numbers(rows) for column in table.columns.values()):
                flat = arrow.array(numbers.ravel())
                columns.append(arrow.FixedSizeListArray.from_arrays(flat, numbers.shape[1]))
            writer.write_batch(arrow.record_batch(columns, schema=schema))


def _write_npz(table: ExportTable, path: Path) -> None:
    """The same file as `numpy.savez` writes, without holding all vectors in memory."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in _text_arrays(table).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
        for name, column in table.columns.items():
            shape = (table.pictures, len(column.bins))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for start in range(0, table.pictures, _CHUNK):
                    member.write(column.numbers(table.rows[start : start + _CHUNK]).tobytes())


def _text_arrays(table: ExportTable) -> dict[str, Any]:
    wanted = ("location", "hash", *ITEM_COLUMNS)
    texts: dict[str, list[str]] = {name: [] for name in table.field_names if name in wanted}
    for chunk in table.chunks():
        for fields in map(table.fields, chunk):
            for name, values in texts.items():
                values.append(fields[name] or "")
    arrays = {name: np.array(values, dtype=str) for name, values in texts.items()}
    return arrays | {"metadata": np.array(table.description())}


def _write_csv(table: ExportTable, path: Path) -> None:
    bins = [f"{name}_{each}" for name, column in table.columns.items() for each in column.bins]
    # Without the byte-order mark, Excel reads the file in its local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*table.field_names, *bins])
        for chunk in table.chunks():
            rows = [entry.row for entry in chunk]
            numbers = np.hstack([column.numbers(rows) for column in table.columns.values()])
            for fields, vector in zip(map(table.fields, chunk), numbers, strict=True):
                cells = (to_cell(v) if isinstance(v, str) else v for v in fields.values())
                writer.writerow([*cells, *vector.astype(str)])


_WRITERS: dict[str, Callable[[ExportTable, Path], None]] = {
    ".parquet": _write_parquet,
    ".npz": _write_npz,
    ".csv": _write_csv,
}
