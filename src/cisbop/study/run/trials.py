"""The tidy table of a study, with one row for each answered trial, and its CSV file."""

import csv
import math
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TextIO, TypeVar

import numpy as np

from cisbop.errors import CisbopError, StudyError
from cisbop.evaluation.loading import failing_observers
from cisbop.files import output_path, replacing
from cisbop.spreadsheets import Table, read_table, whole_digits
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.specification import (
    CUSTOM,
    ODD_ONE_OUT,
    TRIPLETS,
    TWO_CHOICES,
    Design,
    Rank,
    as_rank,
)
from cisbop.study.run.answers import DETAILS, AnswerDetails, Answers
from cisbop.study.run.schedule import ARRANGEMENTS, PLACES, TARGET, Kind, Schedule, pictures_of
from cisbop.text import from_cell, printable, to_cell

MAIN, PRACTICE, CATCH = _KINDS = [kind.name.lower() for kind in Kind]

_WHO = ("participant", "simulated", "kind")
_RANK_NEEDS = (*_WHO, "series", "target_rank", "chose_target")
_ODD_NEEDS = (*_WHO, "a", "b", "c", "odd")
_TRIPLET_NEEDS = (*_WHO, "query", "chosen", "other")


@dataclass(slots=True, kw_only=True)
class AnsweredTrial(AnswerDetails):
    """What is recorded in any task. The page on studies explains each column."""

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
class PredictedTrial(AnsweredTrial):
    """A choice in a triplet, and the one that each series `predicted`."""

    predicted: dict[str, str] = field(default_factory=dict)

    TASK: ClassVar[str]
    PREFIX: ClassVar[str]
    """Of the columns that hold the predictions."""

    @property
    def choice(self) -> str:
        raise NotImplementedError

    @property
    def question(self) -> Hashable:
        """The same for the same pictures in any arrangement."""
        raise NotImplementedError


@dataclass(slots=True, kw_only=True)
class TripletTrial(PredictedTrial):
    """Which of two pictures is more like the query."""

    TASK, PREFIX = TRIPLETS, "chosen_by_"
    query: str
    chosen: str
    other: str

    @property
    def passed(self) -> bool:
        return self.chosen == self.query

    @property
    def pictures(self) -> tuple[str, str, str]:
        return self.query, self.chosen, self.other

    @property
    def choice(self) -> str:
        return self.chosen

    @property
    def question(self) -> Hashable:
        return self.query, frozenset(self.pictures)


@dataclass(slots=True, kw_only=True)
class OddTrial(PredictedTrial):
    """The odd one of the top, left and right picture."""

    TASK, PREFIX = ODD_ONE_OUT, "odd_by_"
    a: str
    b: str
    c: str
    odd: str

    @property
    def passed(self) -> bool:
        return self.pictures.count(self.odd) == 1

    @property
    def pictures(self) -> tuple[str, str, str]:
        return self.a, self.b, self.c

    @property
    def choice(self) -> str:
        return self.odd

    @property
    def question(self) -> Hashable:
        return frozenset(self.pictures)


T = TypeVar("T", bound=AnsweredTrial)


def stored_trials(study: Study) -> list[AnsweredTrial]:
    """Every answer in a study's store, simulated or not."""
    with Answers(study) as answers:
        rows = answers.answered_trials()
    places = np.array([(row["kind"], row["query"], row["condition"]) for row in rows], dtype=int)
    shown = np.transpose(pictures_of(study.plan, *places.reshape(-1, 3).T)).tolist()
    named = ([study.pictures[picture] for picture in each] for each in shown)
    as_trial = _rank_trial if study.design.is_ranked else _predicted_trial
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


def _predicted_trial(study: Study, row: dict[str, Any], names: list[str]) -> AnsweredTrial:
    a, b, c = shown = [names[role] for role in ARRANGEMENTS[row["arrangement"]]]
    predicted = {
        series.label: "" if row["kind"] == Kind.CATCH else names[roles[row["query"]]]
        for series, roles in zip(study.design.series, study.predictions, strict=True)
    }
    chosen, shared = shown[row["chosen"]], _shared_fields(study, row)
    if study.design.is_odd_one_out:
        return OddTrial(a=a, b=b, c=c, odd=chosen, predicted=predicted, **shared)
    other = c if chosen == b else b
    return TripletTrial(query=a, chosen=chosen, other=other, predicted=predicted, **shared)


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


class _Layout(NamedTuple):
    """A task's table: its kind of row, the columns that it `needs`, and all its `columns`."""

    kind: type[Any]
    needs: tuple[str, ...]
    columns: list[str]


_LAYOUTS = {
    TWO_CHOICES: _Layout(Trial, _RANK_NEEDS, _RANK_COLUMNS),
    TRIPLETS: _Layout(
        TripletTrial, _TRIPLET_NEEDS, [*_TRIPLET_NEEDS, "observer", "trial", *_SHARED]
    ),
    ODD_ONE_OUT: _Layout(OddTrial, _ODD_NEEDS, [*_ODD_NEEDS, "observer", "trial", *_SHARED]),
}


def export(
    study: Study | str | os.PathLike[str],
    to: str | os.PathLike[str] | TextIO,
    *,
    simulated: bool = False,
) -> list[str]:
    """Write people's trials as CSV, or else the simulated ones. Returns notes for the user."""
    study = open_study(study)
    trials, notes = real_or_simulated(stored_trials(study), simulated)
    if isinstance(to, str | os.PathLike):
        risk = "may hold people's answers that are not in this export, or something else"
        path = output_path(to, [".csv"], partial(_is_superseded, trials), StudyError, risk)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_csv(trials, file, study.design)
    else:
        write_csv(trials, to, study.design)
    if not trials:
        return ["No trial has been answered yet."]
    return ["These answers are simulated."] if trials[0].simulated else notes


def _is_superseded(trials: Sequence[AnsweredTrial], path: Path) -> bool:
    """Whether a file is an export without people's answers, or an earlier one of this study's.

    One answer in common shows that, since others may have been withdrawn meanwhile.
    """
    lines = path.read_bytes().strip().splitlines()
    if not lines or (len(lines) == 1 and lines[0].startswith(",".join(_WHO).encode())):
        return True
    try:
        earlier = _peoples_answers(read_csv(path))
    except CisbopError:
        return False
    return not earlier or not earlier.isdisjoint(_peoples_answers(trials))


def _peoples_answers(trials: Iterable[AnsweredTrial]) -> set[Hashable]:
    return {(t.participant, t.pictures, t.reaction_ms) for t in trials if not t.simulated}


def write_csv(trials: Iterable[AnsweredTrial], file: TextIO, design: Design) -> None:
    """True and false are 1 and 0. Triplets have a column for each series's predictions."""
    kind, _, columns = _LAYOUTS[design.task]
    predictions = [kind.PREFIX + each.label for each in design.series if not design.is_ranked]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*columns, "excluded", *map(_cell, predictions)])
    trials = list(trials)
    excluded = failing_observers(
        (each.observer, each.passed) for each in trials if each.kind == CATCH
    )
    for trial in trials:
        own = [getattr(trial, name) for name in columns]
        predicted = trial.predicted.values() if isinstance(trial, PredictedTrial) else ()
        writer.writerow(map(_cell, [*own, trial.observer in excluded, *predicted]))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return to_cell(printable(value))
    return int(value) if isinstance(value, bool) else value


def read_csv(path: str | os.PathLike[str]) -> list[AnsweredTrial]:
    """The trials in an exported file, as far as an analysis uses them."""
    layouts = {layout.needs: layout for layout in _LAYOUTS.values()}
    table = read_table(path, *layouts)
    kind, _, known = layouts[table.header]
    columns = {
        name: read(table, name)
        for name, read in _READERS.items()
        if name in table and name in known
    }
    if issubclass(kind, PredictedTrial):
        columns["predicted"] = _predictions(table, kind.PREFIX)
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


def _predictions(table: Table, prefix: str) -> list[dict[str, str]]:
    columns = {
        from_cell(title)[len(prefix) :]: table.texts(name)
        for name, title in table.titles.items()
        if name.startswith(prefix)
    }
    if not columns:
        raise StudyError(f"{table.path} has lost its columns {prefix}SERIES: export it again")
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
    **dict.fromkeys(("a", "b", "c", "odd", "chosen", "other"), Table.texts),
    **dict.fromkeys(("kind", "chosen_side", "design"), _words),
    **dict.fromkeys(("simulated", "chose_target"), _flags),
    **dict.fromkeys(("observer", "trial", "condition", "focus_lost", "library_size"), _wholes),
    "shown_px": _wholes,
    **dict.fromkeys(("target_rank", "distractor_rank"), partial(_wholes, parse=as_rank)),
    "finished": _flags_if_any,
    "reaction_ms": _numbers,
}
