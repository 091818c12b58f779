"""The kinds of judgment file. The header tells which one it is."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.errors import JudgmentError
from cisbop.evaluation import study_tables
from cisbop.evaluation.judgments import Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.names import PictureFolder
from cisbop.spreadsheets import Header, Table, read_table

_LINES_SHOWN = 3


@dataclass
class JudgmentFile:
    """A judgment file as it is being read.

    Attributes:
        table: The rows that still count.
        names: The pictures that they name, sorted.
        first_rows: For each picture, the first of those rows that names it.
        notes: Which rows were left out, and why.
        is_of_study: Whether it is a study's exported table.
        simulated: Whether its votes come from simulated observers.
    """

    table: Table
    folder: PictureFolder
    names: list[str] = field(default_factory=list)
    first_rows: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_of_study: bool = False
    simulated: bool = False

    def leave_out(self, rows: Mask, why: str) -> None:
        if rows.all():
            raise JudgmentError(f"{self.table.path}: every row {why}")
        if lines := [self.table.lines[row] for row in np.flatnonzero(rows).tolist()]:
            shown = ", ".join(map(str, lines[:_LINES_SHOWN]))
            more = f" and {len(lines) - _LINES_SHOWN:,} more" if lines[_LINES_SHOWN:] else ""
            which = f"lines {shown}{more}, as each" if lines[1:] else f"line {shown}, as it"
            self.notes.append(f"{self.table.path}: left out {which} {why}")
            self.table = self.table.only(~rows)

    def pictures(self, columns: Sequence[str]) -> Ints:
        """Places in `names`, as (columns, rows). Rows that name a picture twice are left out."""
        named = self._number(columns)
        repeats = (np.diff(np.sort(named, axis=0), axis=0) == 0).any(axis=0)
        self.leave_out(repeats, "compares a picture with itself")
        return self._number(columns) if repeats.any() else named

    def _number(self, columns: Sequence[str]) -> Ints:
        rows = list(zip(*map(self.table.texts, columns), strict=True))
        file_of: dict[str, str] = {}
        first_row: dict[str, int] = {}
        for row, cells in enumerate(rows):
            for cell in cells:
                if cell not in file_of:
                    file_of[cell] = self._file(cell, row)
                    first_row.setdefault(file_of[cell], row)
        # Sorting keeps the bootstrap's draws the same for a file whose rows are shuffled.
        self.names = sorted(first_row)
        self.first_rows = [first_row[name] for name in self.names]
        place = {name: at for at, name in enumerate(self.names)}
        return np.array([[place[file_of[cell]] for cell in cells] for cells in rows]).T

    def _file(self, written: str, row: int) -> str:
        found = self.folder.find(written)
        if not found:
            raise self.table.error(row, f"there is no picture {written!r} in {self.folder.path}")
        if len(found) > 1:
            raise self.table.error(row, f"{written!r} may be {' or '.join(sorted(found))}")
        return found[0]


def read_judgments(
    path: str | os.PathLike[str], folder: PictureFolder
) -> tuple[Judgments, JudgmentFile]:
    """A file's judgments, which name pictures by their places in the file's `names`."""
    table = read_table(path, *_READERS)
    file = JudgmentFile(table, folder)
    if study_tables.is_study_table(table):
        _keep_votes_of_study(file)
    for column in table.header:
        file.leave_out(file.table.missing(column), f"has no value for {column}")
    return _READERS[table.header](file), file


def _keep_votes_of_study(file: JudgmentFile) -> None:
    """The rows that count in the study's own folder."""
    excluded_lines = np.compress(study_tables.excluded(file.table), file.table.lines)
    file.leave_out(~study_tables.of_kind(file.table, "main"), "is a practice or catch trial")
    is_simulated = file.table.flags("simulated")
    file.is_of_study, file.simulated = True, bool(is_simulated.all())
    if not file.simulated:
        file.leave_out(is_simulated, "is simulated")
    file.leave_out(np.isin(file.table.lines, excluded_lines), "is of an excluded observer")


def _labels(file: JudgmentFile) -> Labels:
    (pictures,), table = file.pictures(["picture"]), file.table
    written = table.texts("label")
    _, classes = np.unique([_label(text) for text in written], return_inverse=True)
    first = np.array(file.first_rows)
    for row in np.flatnonzero(classes != classes[first[pictures]])[:1]:
        earlier = first[pictures[row]]
        raise table.error(
            row,
            f"{file.names[pictures[row]]} is labelled {written[row]!r}, but "
            f"{written[earlier]!r} on line {table.lines[earlier]}: give each picture one label",
        )
    labels = Labels(classes[first])
    if not classes.any() or not len(labels.queries):
        raise JudgmentError(f"{table.path} needs two labels or more, and two pictures with one")
    return labels


def _label(text: str) -> str:
    """Beach and beach are one class, as are 3 and the 3.0 that a data frame makes of it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().removesuffix(".0").split())


def _pairs(file: JudgmentFile) -> Pairs:
    a, b = file.pictures(["a", "b"])
    similarity = file.table.numbers("similarity")
    if not np.ptp(similarity):
        raise JudgmentError(f"{file.table.path}: a correlation needs similarities that differ")
    return Pairs(a, b, similarity)


def _triplets(file: JudgmentFile) -> Triplets:
    (query, chosen, other), votes = _votes(file, ["query", "chosen", "other"])
    return Triplets(query, chosen, other, votes)


def _targets(file: JudgmentFile) -> Triplets:
    (query, target, distractor), votes = _votes(file, ["query", "target", "distractor"])
    chosen, other = np.where(
        file.table.flags("chose_target"), (target, distractor), (distractor, target)
    )
    return Triplets(query, chosen, other, votes)


def _odd_ones_out(file: JudgmentFile) -> OddOnesOut:
    shown, votes = _votes(file, ["a", "b", "c"])
    places = (_odd_places(file, shown) + np.arange(3)[:, None]) % 3
    odd, a, b = np.take_along_axis(shown, places, axis=0)
    return OddOnesOut(odd, a, b, votes)


def _votes(file: JudgmentFile, columns: Sequence[str]) -> tuple[Ints, Ints]:
    """The pictures in these columns, and each row's count."""
    counted = "count" in file.table
    if counted:
        file.leave_out(file.table.missing("count"), "has no value for count")
    pictures = file.pictures(columns)
    votes = file.table.counts("count") if counted else np.ones_like(pictures[0])
    if not votes.any():
        raise JudgmentError(f"{file.table.path}: every count is 0")
    return pictures, votes


def _odd_places(file: JudgmentFile, shown: Ints) -> Ints:
    """Which of a row's three pictures is odd. The whole column names pictures, or else columns."""
    cells, place = file.table.texts("odd"), {name: at for at, name in enumerate(file.names)}
    found = {cell: file.folder.find(cell) for cell in set(cells)}
    odd = [place.get(found[cell][0], -1) if len(found[cell]) == 1 else -1 for cell in cells]
    is_odd = shown == odd
    if is_odd.any(axis=0).all():
        return np.asarray(is_odd.argmax(axis=0))
    for columns in (["a", "b", "c"], ["1", "2", "3"]):
        if all(cell.lower() in columns for cell in found):
            return np.array([columns.index(cell.lower()) for cell in cells])
    row = int(is_odd.any(axis=0).argmin())
    raise file.table.error(row, f"odd {cells[row]!r} is none of this row's pictures a, b and c")


_READERS: dict[Header, Callable[[JudgmentFile], Judgments]] = {
    ("picture", "label"): _labels,
    ("a", "b", "similarity"): _pairs,
    ("query", "chosen", "other"): _triplets,
    ("query", "target", "distractor", "chose_target"): _targets,
    ("a", "b", "c", "odd"): _odd_ones_out,
}
