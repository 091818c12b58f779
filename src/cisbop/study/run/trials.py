"""The tidy table of a study, with one row for each answered trial, and its CSV file."""

import csv
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, TextIO, TypeVar

import numpy as np

from cisbop.errors import CisbopError, StudyError
from cisbop.evaluation.loading import failing_observers
from cisbop.files import output_path, replacing
from cisbop.spreadsheets import Table, read_table, whole_digits
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.specification import CUSTOM, Rank, as_rank
from cisbop.study.run.answers import DETAILS, AnswerDetails, Answers
from cisbop.study.run.schedule import ARRANGEMENTS, PLACES, TARGET, Kind, Schedule, pictures_of
from cisbop.text import from_cell, printable, to_cell

MAIN, PRACTICE, CATCH = _KINDS = [kind.name.lower() for kind in Kind]

_WHO = ("participant", "simulated", "kind")
_RANK_NEEDS = (*_WHO, "series", "target_rank", "chose_target")
_ODD_NEEDS = (*_WHO, "a", "b", "c", "odd")
_PREDICTED = "odd_by_"


@dataclass(slots=True, kw_only=True)
class AnsweredTrial(AnswerDetails):
    """What is recorded in either task. The page on studies explains each column."""

    participant: str
    simulated: bool
    kind: str
    observer: int = 0
    trial: int | None = None
    chosen_side: str = ""
    answered: str | None = None
    finished: bool | None = None
    study_id: str = ""
    session_id: str = ""
    design: str = CUSTOM
    display: str = ""
    library_size: int | None = None
    simulation: str = ""

    @property
    def passed(self) -> bool:
        """Whether the target was chosen, or in a catch trial the right answer."""
        raise NotImplementedError

    @property
    def pictures(self) -> tuple[str, str, str]:
        raise NotImplementedError


@dataclass(slots=True, kw_only=True)
class Trial(AnsweredTrial):
    """A choice between a target and a distractor."""

    series: str
    target_rank: Rank | None
    chose_target: bool
    condition: int | None = None
    target_cues: str = ""
    distractor_cues: str = ""
    distractor_rank: Rank | None = None
    query: str = ""
    target: str = ""
    distractor: str = ""
    target_side: str = ""

    @property
    def passed(self) -> bool:
        return self.chose_target

    @property
    def pictures(self) -> tuple[str, str, str]:
        return self.query, self.target, self.distractor


@dataclass(slots=True, kw_only=True)
class OddTrial(AnsweredTrial):
    """The odd one of the top, left and right picture, and the one that each series `predicted`."""

    a: str
    b: str
    c: str
    odd: str
    predicted: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.pictures.count(self.odd) == 1

    @property
    def pictures(self) -> tuple[str, str, str]:
        return self.a, self.b, self.c


T = TypeVar("T", bound=AnsweredTrial)


def stored_trials(study: Study) -> list[AnsweredTrial]:
    """Every answer in a study's store, simulated or not."""
    with Answers(study) as answers:
        rows = answers.answered_trials()
    places = np.array([(row["kind"], row["query"], row["condition"]) for row in rows], dtype=int)
    shown = np.transpose(pictures_of(study.plan, *places.reshape(-1, 3).T)).tolist()
    named = ([study.pictures[picture] for picture in each] for each in shown)
    as_trial = _odd_trial if study.design.is_odd_one_out else _rank_trial
    return [as_trial(study, row, names) for row, names in zip(rows, named, strict=True)]


def real_or_simulated(trials: Sequence[T], simulated: bool) -> tuple[list[T], list[str]]:
    """People's trials, and notes. Simulated ones are taken instead if they are asked for, or if
    no person has answered a main trial yet."""
    origins = {trial.simulated for trial in trials if trial.kind == MAIN}
    of_people = not simulated and origins != {True}
    kept = [trial for trial in trials if trial.simulated != of_people]
    if of_people and len(kept) < len(trials):
        return kept, [f"The {len(trials) - len(kept):,} simulated answers are left out."]
    if simulated and not kept:
        raise StudyError("there are no simulated answers: run `cisbop study simulate`")
    return kept, []


def _rank_trial(study: Study, row: dict[str, Any], names: list[str]) -> AnsweredTrial:
    target_place = ARRANGEMENTS[row["arrangement"]].index(TARGET)
    condition: dict[str, Any] = {"series": "", "target_rank": None}
    if row["kind"] != Kind.CATCH:
        condition = study.conditions[row["condition"]]._asdict() | {
            "condition": row["condition"] + 1
        }
    return Trial(
        chose_target=row["chosen"] == target_place,
        query=names[0],
        target=names[1],
        distractor=names[2],
        target_side=PLACES[target_place],
        **condition,
        **_shared_fields(study, row),
    )


def _odd_trial(study: Study, row: dict[str, Any], names: list[str]) -> AnsweredTrial:
    a, b, c = shown = [names[role] for role in ARRANGEMENTS[row["arrangement"]]]
    predicted = {
        series.label: "" if row["kind"] == Kind.CATCH else names[roles[row["query"]]]
        for series, roles in zip(study.design.series, study.predictions, strict=True)
    }
    odd = shown[row["chosen"]]
    return OddTrial(a=a, b=b, c=c, odd=odd, predicted=predicted, **_shared_fields(study, row))


def _shared_fields(study: Study, row: dict[str, Any]) -> dict[str, Any]:
    coded = (*Schedule._fields, "chosen")
    return {name: value for name, value in row.items() if name not in coded} | {
        "simulated": bool(row["simulated"]),
        "finished": bool(row["finished"]),
        "kind": _KINDS[row["kind"]],
        "chosen_side": PLACES[row["chosen"]],
        "design": study.design.base,
        "display": study.display.name,
        "library_size": study.library_size,
    }


def _own_fields(kind: type[AnsweredTrial], *but: str) -> list[str]:
    return [each.name for each in fields(kind) if each.name not in but]


_SHARED = ["chosen_side", *DETAILS]
_SHARED += _own_fields(AnsweredTrial, *_WHO, "observer", "trial", *_SHARED)
_RANK_COLUMNS = [*_RANK_NEEDS, "observer", "trial"]
_RANK_COLUMNS += [*_own_fields(Trial, *_RANK_COLUMNS, *_SHARED), *_SHARED]
_ODD_COLUMNS = [*_ODD_NEEDS, "observer", "trial", *_SHARED]


def export(
    study: Study | str | os.PathLike[str],
    to: str | os.PathLike[str] | TextIO,
    *,
    simulated: bool = False,
) -> list[str]:
    """Write people's trials as CSV, or else the simulated ones. Returns notes for the user."""
    study = open_study(study)
    trials, notes = real_or_simulated(stored_trials(study), simulated)
    series = [each.label for each in study.design.series if study.design.is_odd_one_out]
    if isinstance(to, str | os.PathLike):
        has_people = not all(trial.simulated for trial in trials)
        risk = "may hold people's answers, while this export has none"
        path = output_path(
            to, [".csv"], lambda at: has_people or _is_expendable(at), StudyError, risk
        )
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(trials, file, series)
    else:
        write_csv(trials, to, series)
    if not trials:
        return ["No trial has been answered yet."]
    return ["These answers are simulated."] if trials[0].simulated else notes


def _is_expendable(path: Path) -> bool:
    """Whether a file holds no more than a header or simulated answers."""
    lines = path.read_bytes().strip().splitlines()
    if not lines or (len(lines) == 1 and lines[0].startswith(",".join(_WHO).encode())):
        return True
    try:
        return all(trial.simulated for trial in read_csv(path))
    except CisbopError:
        return False


def write_csv(
    trials: Iterable[AnsweredTrial], file: TextIO, predicting: Sequence[str] = ()
) -> None:
    """True and false are 1 and 0. Odd one out has a column for each series that is `predicting`."""
    columns = _ODD_COLUMNS if predicting else _RANK_COLUMNS
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*columns, "excluded", *(_cell(_PREDICTED + series) for series in predicting)])
    trials = list(trials)
    excluded = failing_observers(
        (each.observer, each.passed) for each in trials if each.kind == CATCH
    )
    for trial in trials:
        own = [getattr(trial, name) for name in columns]
        predicted = trial.predicted.values() if isinstance(trial, OddTrial) else ()
        writer.writerow(map(_cell, [*own, trial.observer in excluded, *predicted]))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return to_cell(printable(value))
    return int(value) if isinstance(value, bool) else value


def read_csv(path: str | os.PathLike[str]) -> list[AnsweredTrial]:
    """The trials in an exported file, as far as an analysis uses them."""
    table = read_table(path, _RANK_NEEDS, _ODD_NEEDS)
    kind, known = (
        (Trial, _RANK_COLUMNS) if table.header == _RANK_NEEDS else (OddTrial, _ODD_COLUMNS)
    )
    columns = {
        name: read(table, name)
        for name, read in _READERS.items()
        if name in table and name in known
    }
    if kind is OddTrial:
        columns["predicted"] = _predictions(table)
    trials: list[AnsweredTrial] = [
        kind(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]
    seen = set()
    for row, trial in enumerate(trials):
        if trial.kind not in _KINDS:
            raise table.error(row, f"kind is {', '.join(_KINDS)}, not {trial.kind!r}")
        if isinstance(trial, OddTrial) and trial.odd not in trial.pictures:
            raise table.error(row, f"odd {trial.odd!r} is none of this row's pictures a, b and c")
        if (
            isinstance(trial, Trial)
            and trial.kind == MAIN
            and not (trial.series and trial.target_rank)
        ):
            raise table.error(row, "a main trial needs its series and its target_rank")
        key = (trial.observer, trial.participant, trial.simulated, trial.trial)
        if trial.trial is not None and key in seen:
            raise table.error(row, f"trial {trial.trial} of {trial.participant} is there twice")
        seen.add(key)
    return trials


def _predictions(table: Table) -> list[dict[str, str]]:
    columns = {
        from_cell(title)[len(_PREDICTED) :]: table.texts(name)
        for name, title in table.titles.items()
        if name.startswith(_PREDICTED)
    }
    if not columns:
        raise StudyError(f"{table.path} has lost its columns {_PREDICTED}SERIES: export it again")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _words(table: Table, column: str) -> list[str]:
    return [cell.lower() for cell in table.texts(column)]


def _flags(table: Table, column: str) -> list[bool]:
    return list(map(bool, table.flags(column)))


def _numbers(table: Table, column: str) -> list[float | None]:
    return [None if math.isnan(value) else value for value in table.numbers(column).tolist()]


def _flags_if_any(table: Table, column: str) -> Sequence[bool | None]:
    return [None] * len(table) if table.missing(column).all() else _flags(table, column)


def _wholes(table: Table, column: str, parse: Callable[[str], Rank] = int) -> list[Rank | None]:
    cells, missing = table.texts(column), table.missing(column).tolist()
    value_of: dict[str, Rank | None] = {}
    for row, cell in enumerate(cells):
        if cell not in value_of:
            try:
                value_of[cell] = None if missing[row] else parse(whole_digits(cell))
            except ValueError:
                kind = "whole number" if parse is int else "rank"
                raise table.error(row, f"{column} {cell!r} is no {kind}") from None
    return [value_of[cell] for cell in cells]


_READERS: dict[str, Callable[[Table, str], Sequence[Any]]] = {
    **dict.fromkeys(("participant", "series", "query", "display", "simulation"), Table.texts),
    **dict.fromkeys(("target_cues", "distractor_cues", "target", "distractor"), Table.texts),
    **dict.fromkeys(("a", "b", "c", "odd"), Table.texts),
    **dict.fromkeys(("kind", "chosen_side", "design"), _words),
    **dict.fromkeys(("simulated", "chose_target"), _flags),
    **dict.fromkeys(("observer", "trial", "condition", "focus_lost", "library_size"), _wholes),
    "shown_px": _wholes,
    **dict.fromkeys(("target_rank", "distractor_rank"), partial(_wholes, parse=as_rank)),
    "finished": _flags_if_any,
    "reaction_ms": _numbers,
}
