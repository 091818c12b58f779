"""From a folder of pictures and a judgment file, whose header tells its kind, to a dataset.

A study's exported table is such a file too, so the rule for excluding observers is here.
"""

import operator
import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.colour.display import LINEARISED, Display, DisplayLike, find_display
from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import JudgmentError
from cisbop.evaluation.judgments import Dataset, Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.search.collection import SAMPLE_SIZE, Collection
from cisbop.search.terms import resolve
from cisbop.spreadsheets import Header, Table, read_table, table_of, whole_digits
from cisbop.stimuli.cue_sets import CueSets, cues_of
from cisbop.stimuli.pictures import list_pictures
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress

MIN_CATCH = 0.75
"""The share of catch trials that an observer has to pass."""

GivenJudgments: TypeAlias = str | os.PathLike[str] | Iterable[Any]
"""A CSV file; or its table as a data frame, a mapping of columns, or rows."""

_LINES_SHOWN = 3


class Names:
    """Some names, found despite another case, accent encoding or slash, or a missing extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._stems: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._whole[normalised_name(name)].append(name)
            self._stems[posixpath.splitext(normalised_name(name))[0]].append(name)

    def find(self, written: str) -> list[str]:
        """The names that `written` fits best. More than one means that it is ambiguous."""
        found = self._whole.get(normalised_name(written)) or self._stems.get(
            normalised_name(written), []
        )
        return [written] if written in found else found


class PictureFolder:
    """A folder of pictures. Only the subfolders that are asked for get listed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_dir():
            raise JudgmentError(f"{self.path} is not a folder: name the folder of the pictures")
        self._listings: dict[tuple[str, bool], Names] = {}

    def find(self, written: str) -> list[str]:
        """The files that `written` fits best, relative to the folder unless it is absolute."""
        if os.path.isfile(self.path / written) and os.path.isabs(written):  # noqa: PTH113, PTH117
            return [written]
        *folders, file = posixpath.normpath(written.replace("\\", "/")).split("/")
        found = [""]
        for part, is_file in [*((folder, False) for folder in folders), (file, True)]:
            found = [
                posixpath.join(parent, name)
                for parent in found
                for name in self._listing(parent, is_file).find(part)
            ]
        # Without its extension, a picture's name also fits its sidecar.
        return [*filter(is_named_as_picture, found)] or found

    def _listing(self, relative: str, of_files: bool) -> Names:
        if (relative, of_files) not in self._listings:
            with os.scandir(self.path / relative) as entries:
                names = [e.name for e in entries if (e.is_file() if of_files else e.is_dir())]
            self._listings[relative, of_files] = Names(names if of_files else ["..", *names])
        return self._listings[relative, of_files]


def normalised_name(name: str) -> str:
    """A name without the differences that file systems and spreadsheets bring in."""
    return unicodedata.normalize("NFKC", posixpath.normpath(name.replace("\\", "/"))).casefold()


def fails_catch_trials(passed: Sequence[bool], min_catch: float = MIN_CATCH) -> bool:
    return bool(passed) and sum(passed) / len(passed) < min_catch


def failing_observers(catch_trials: Iterable[tuple[Hashable, bool]]) -> set[Hashable]:
    """The observers to exclude, from each catch trial's observer and whether it was passed."""
    passed = defaultdict(list)
    for observer, is_right in catch_trials:
        passed[observer].append(is_right)
    return {observer for observer, own in passed.items() if fails_catch_trials(own)}


def _rows_of_kind(table: Table, kind: str) -> Mask:
    return np.array([cell.lower() == kind for cell in table.texts("kind")])


def _excluded_rows(table: Table) -> Mask:
    """The rows of excluded observers. Without that column, the catch trials tell."""
    if "excluded" in table:
        return table.flags("excluded")
    columns = [name for name in ("observer", "participant", "simulated") if name in table]
    observers = list(zip(*map(table.texts, columns), strict=True))
    if "chose_target" in table:
        right = table.flags("chose_target").tolist()
    elif "chosen" in table:
        right = [*map(operator.eq, table.texts("query"), table.texts("chosen"))]
    else:
        trials = zip(*map(table.texts, ("odd", "a", "b", "c")), strict=True)
        right = [shown.count(odd) == 1 for odd, *shown in trials]
    left_out = failing_observers(
        compress(zip(observers, right, strict=True), _rows_of_kind(table, "catch"))
    )
    return np.array([observer in left_out for observer in observers])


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
            unit = self.table.unit
            which = f"{unit}s {shown}{more}, as each" if lines[1:] else f"{unit} {shown}, as it"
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


def read_judgments(given: GivenJudgments, folder: PictureFolder) -> tuple[Judgments, JudgmentFile]:
    """A table's judgments, which name pictures by their places in the file's `names`."""
    if isinstance(given, str | os.PathLike):
        table = read_table(given, *_READERS)
    else:
        table = table_of(given, "the judgments", *_READERS)
    file = JudgmentFile(table, folder)
    if all(column in table for column in ("participant", "simulated", "kind")):
        _keep_votes_of_study(file)
    for column in table.header:
        file.leave_out(file.table.missing(column), f"has no value for {column}")
    return _READERS[table.header](file), file


def _keep_votes_of_study(file: JudgmentFile) -> None:
    """The rows that count in the study's own folder."""
    excluded_lines = np.compress(_excluded_rows(file.table), file.table.lines)
    file.leave_out(~_rows_of_kind(file.table, "main"), "is a practice or catch trial")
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
            f"{written[earlier]!r} on {table.unit} {table.lines[earlier]}: "
            "give each picture one label",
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


def load_dataset(
    pictures: str | os.PathLike[str],
    judgments: GivenJudgments,
    cues: CueSets = None,
    *,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Dataset:
    """Read a judgment file, and describe the pictures that it names by every cue in `cues`.

    `workers` is the number of processes: by default one a core, and with 0 none.
    """
    screen = find_display(display)
    wanted = cues_of(cues, screen)
    folder = PictureFolder(pictures)
    judged, file = read_judgments(judgments, folder)
    population = _library_of_study(file, screen) if file.is_of_study else None
    names = [*file.names, *_rest_of_library(file, population)]
    total, hashes = len(names), []
    vectors = {cue.name: np.empty((total, cue.length), cue.dtype) for cue in wanted}
    locations = [str(folder.path.absolute() / name) for name in names]
    with examine_files(locations, wanted, screen, workers=workers) as findings:
        for row, found in enumerate(findings):
            if not found.hash:
                problem = f"{names[row]}: {found.problem}"
                if row < len(file.names):
                    raise file.table.error(file.first_rows[row], problem)
                raise JudgmentError(problem)
            hashes.append(found.hash)
            for cue in wanted:
                vectors[cue.name][row] = found.vector(cue)
            on_progress(row + 1, total)
    return Dataset(
        Collection.of(vectors, hashes),
        names,
        judged,
        screen,
        by_query=file.is_of_study,
        simulated=file.simulated,
        population=population,
        notes=file.notes,
        terms_of=partial(
            resolve, versions={c.name: str(c.version) for c in wanted}, display=screen
        ),
    )


def _library_of_study(file: JudgmentFile, screen: Display) -> int | None:
    """The number of pictures that the study was drawn from. Its display has to be `screen`."""
    table = file.table
    if "display" in table and (name := table.texts("display")[0]) not in ("", screen.name):
        raise table.error(0, f"the study's display is {name}: name it with --display")
    digits = whole_digits(table.texts("library_size")[0]) if "library_size" in table else ""
    return int(digits) or None if digits.isdecimal() else None


def _rest_of_library(file: JudgmentFile, size: int | None) -> list[str]:
    """The pictures that nobody judged, if with them the reference sample is the study's own."""
    if size is None:
        return []
    if size <= SAMPLE_SIZE and len(found := list_pictures(file.folder.path)) == size:
        return sorted({each.name for each in found} - set(file.names))
    file.notes.append(
        "The reference sample is the judged pictures, not the study's library, so figures may "
        "differ a little from those of the study's folder."
    )
    return []
