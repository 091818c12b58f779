"""A library's vectors as Parquet, NumPy or CSV files, written a few thousand pictures at a time."""

import csv
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.errors import QueryError, import_extra
from cisbop.export.export_table import COLUMNS, ITEM_COLUMNS, ExportTable
from cisbop.files import output_path, replacing, starts_with
from cisbop.query import Filter
from cisbop.query.cue_tree import Cues
from cisbop.store.view import View
from cisbop.text import to_cell


def export(view: View, path: Path, cues: Cues, chosen: Filter) -> int:
    """Write the file that `path`'s suffix asks for, whole or not at all. Returns its pictures."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        # It is not quoted, since it may be a mistyped URL with a password.
        raise QueryError(
            f"export to a file that ends in {', '.join(_WRITERS)}, or to postgresql://"
        )
    output_path(path, [*_WRITERS], _is_replaceable, QueryError, "is no export of vectors")
    table = ExportTable(view, cues, chosen)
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
            columns: list[Any] = [*zip(*(table.fields(e).values() for e in chunk), strict=True)]
            for numbers in (column.numbers(chunk) for column in table.columns.values()):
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
                for chunk in table.chunks():
                    member.write(column.numbers(chunk).tobytes())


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
            numbers = np.hstack([column.numbers(chunk) for column in table.columns.values()])
            for fields, vector in zip(map(table.fields, chunk), numbers, strict=True):
                cells = (to_cell(v) if isinstance(v, str) else v for v in fields.values())
                writer.writerow([*cells, *vector.astype(str)])


_WRITERS: dict[str, Callable[[ExportTable, Path], None]] = {
    ".parquet": _write_parquet,
    ".npz": _write_npz,
    ".csv": _write_csv,
}
