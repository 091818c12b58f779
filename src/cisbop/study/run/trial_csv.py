"""The table of trials as CSV, and back again after a spreadsheet has saved it."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from cisbop.errors import CisbopError, StudyError
from cisbop.spreadsheets import Table, read_table
from cisbop.store.array_files import replacing
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.specification import Rank, as_rank
from cisbop.study.run.trials import KINDS, MAIN, Trial, of_one_origin, stored_trials
from cisbop.text import printable, to_cell


def export(
    study: Study | str | os.PathLike[str],
    to: str | os.PathLike[str] | TextIO,
    *,
    simulated: bool = False,
) -> list[str]:
    """Write people's trials as CSV, or else the simulated ones. Returns notes for the user."""
    trials, notes = of_one_origin(stored_trials(open_study(study)), simulated)
    if isinstance(to, str | os.PathLike):
        path = Path(to).expanduser()
        # A slip of the keyboard must not cost a picture, or the answers themselves.
        if path.suffix.lower() != ".csv":
            raise StudyError(f"cannot export to {path}: end its name in .csv")
        if all(trial.simulated for trial in trials) and not _is_expendable(path):
            raise StudyError(
                f"{path} may hold people's answers, and this export has none: choose another name"
            )
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(trials, file)
    else:
        write_csv(trials, to)
    if not trials:
        return ["No trial has been answered yet."]
    return ["These answers are simulated."] if trials[0].simulated else notes


def _is_expendable(path: Path) -> bool:
    """People's answers may have no other copy here, if this study has had just a rehearsal."""
    if not path.exists() or path.read_bytes().strip() in (b"", ",".join(Trial._fields).encode()):
        return True
    try:
        return all(trial.simulated for trial in read_csv(path))
    except CisbopError:
        return False


def write_csv(trials: Iterable[Trial], file: TextIO) -> None:
    """True and false are 1 and 0. No cell can be taken for a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(Trial._fields)
    writer.writerows(map(_cell, trial) for trial in trials)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return to_cell(printable(value))
    return int(value) if isinstance(value, bool) else value


def read_csv(path: str | os.PathLike[str]) -> list[Trial]:
    """The trials in an exported file, as far as an analysis uses them."""
    needed = tuple(name for name in Trial._fields if name not in Trial._field_defaults)
    table = read_table(path, needed)
    columns = {name: read(table, name) for name, read in _READERS.items() if name in table}
    trials = [
        Trial(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]
    seen = set()
    for row, trial in enumerate(trials):
        if trial.kind not in KINDS:
            raise table.error(row, f"kind is {', '.join(KINDS)}, not {trial.kind!r}")
        if trial.kind == MAIN and not (trial.series and trial.target_rank):
            raise table.error(row, "a main trial needs its series and its target_rank")
        key = (trial.observer, trial.participant, trial.simulated, trial.trial)
        if trial.trial is not None and key in seen:
            raise table.error(row, f"trial {trial.trial} of {trial.participant} is there twice")
        seen.add(key)
    return trials


def _words(table: Table, column: str) -> list[str]:
    return [cell.lower() for cell in table.texts(column)]


def _flags(table: Table, column: str) -> list[bool]:
    return list(map(bool, table.flags(column)))


def _numbers(table: Table, column: str) -> list[float | None]:
    return [None if math.isnan(value) else value for value in table.numbers(column).tolist()]


def _flags_if_any(table: Table, column: str) -> Sequence[bool | None]:
    return [None] * len(table) if table.missing(column).all() else _flags(table, column)


def _wholes(table: Table, column: str, parse: Callable[[str], Rank] = int) -> list[Rank | None]:
    """These cannot be fractions, so a spreadsheet's 2,000 and 2.000 are 2000, and 20.00 is 20."""
    cells, missing = table.texts(column), table.missing(column).tolist()
    value_of: dict[str, Rank | None] = {}
    for row, cell in enumerate(cells):
        if cell not in value_of:
            digits = re.sub(r"(?<=\d)\W(?=\d{3}\b)", "", re.sub(r"[.,]00?$", "", cell))
            try:
                value_of[cell] = None if missing[row] else parse(digits)
            except ValueError:
                kind = "whole number" if parse is int else "rank"
                raise table.error(row, f"{column} {cell!r} is no {kind}") from None
    return [value_of[cell] for cell in cells]


_READERS: dict[str, Callable[[Table, str], Sequence[Any]]] = {
    **dict.fromkeys(("participant", "series", "query", "display", "simulation"), Table.texts),
    **dict.fromkeys(("target_cues", "distractor_cues"), Table.texts),
    **dict.fromkeys(("kind", "chosen_side", "design"), _words),
    **dict.fromkeys(("simulated", "chose_target"), _flags),
    **dict.fromkeys(("observer", "trial", "condition", "focus_lost", "library_size"), _wholes),
    **dict.fromkeys(("target_rank", "distractor_rank"), partial(_wholes, parse=as_rank)),
    "finished": _flags_if_any,
    "reaction_ms": _numbers,
}
