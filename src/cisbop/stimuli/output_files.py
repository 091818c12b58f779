"""Writing results, without replacing a file of another kind."""

import csv
import math
import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.errors import StimulusError
from cisbop.files import output_path, replacing, starts_with
from cisbop.text import printable, to_cell

_MARK = b"cisbop"


def csv_path(path: str | os.PathLike[str], start: str) -> Path:
    """`path`, unless a file is there that does not `start` as the new one will."""
    return output_path(path, [".csv"], partial(starts_with, start.encode()), StimulusError)


def npz_path(path: str | os.PathLike[str]) -> Path:
    """`path`, unless a file is there that `write_npz` did not write."""
    return output_path(path, [".npz"], lambda file: _comment(file) == _MARK, StimulusError)


def write_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV in UTF-8. NaN is an empty cell, and no text can be taken for a formula."""
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as opened:
        writer = csv.writer(opened, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def write_npz(file: Path, arrays: Mapping[str, Any]) -> None:
    """An archive that `numpy.load` reads. Any text may name an array."""
    with replacing(file) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = _MARK
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return to_cell(printable(value)) if isinstance(value, str) else value


def _comment(file: Path) -> bytes:
    if not zipfile.is_zipfile(file):
        return b""
    with zipfile.ZipFile(file) as archive:
        return archive.comment
