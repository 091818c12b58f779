"""The tidy table of a study: one row for each answered trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from cisbop.errors import StudyError
from cisbop.study.design.folder import Study
from cisbop.study.design.specification import CUSTOM, Rank
from cisbop.study.run.answers import Answers, StoredTrial
from cisbop.study.run.schedule import ARRANGEMENTS, PLACES, TARGET, Kind, pictures_of

MAIN, PRACTICE, CATCH = KINDS = [kind.name.lower() for kind in Kind]


@dataclass(slots=True, kw_only=True)
class AnsweredTrial:
    """What is recorded in either task. The page on studies explains each column."""

    participant: str
    simulated: bool
    kind: str
    observer: int = 0
    trial: int | None = None
    chosen_side: str = ""
    reaction_ms: float | None = None
    input: str | None = None
    viewport_width: int | None = None
    viewport_height: int | None = None
    pixel_ratio: float | None = None
    shown_px: int | None = None
    focus_lost: int | None = None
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
    places = np.array([(row.kind, row.query, row.condition) for row in rows], dtype=int)
    shown = np.transpose(pictures_of(study.plan, *places.reshape(-1, 3).T)).tolist()
    named = ([study.pictures[picture] for picture in each] for each in shown)
    as_trial = _odd_trial if study.design.is_odd_one_out else _rank_trial
    return [as_trial(study, row, names) for row, names in zip(rows, named, strict=True)]


def of_one_origin(trials: Sequence[T], simulated: bool) -> tuple[list[T], list[str]]:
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


def _rank_trial(study: Study, row: StoredTrial, names: list[str]) -> AnsweredTrial:
    target_place = ARRANGEMENTS[row.arrangement].index(TARGET)
    condition: dict[str, Any] = {"series": "", "target_rank": None}
    if row.kind != Kind.CATCH:
        condition = study.conditions[row.condition]._asdict() | {"condition": row.condition + 1}
    return Trial(
        chose_target=row.chosen == target_place,
        query=names[0],
        target=names[1],
        distractor=names[2],
        target_side=PLACES[target_place],
        **condition,
        **_shared_fields(study, row),
    )


def _odd_trial(study: Study, row: StoredTrial, names: list[str]) -> AnsweredTrial:
    a, b, c = shown = [names[role] for role in ARRANGEMENTS[row.arrangement]]
    predicted = {
        series.label: "" if row.kind == Kind.CATCH else names[roles[row.query]]
        for series, roles in zip(study.design.series, study.predictions, strict=True)
    }
    odd = shown[row.chosen]
    return OddTrial(a=a, b=b, c=c, odd=odd, predicted=predicted, **_shared_fields(study, row))


def _shared_fields(study: Study, row: StoredTrial) -> dict[str, Any]:
    return row.details | {
        "kind": KINDS[row.kind],
        "chosen_side": PLACES[row.chosen],
        "design": study.design.base,
        "display": study.display.name,
        "library_size": study.library_size,
    }
