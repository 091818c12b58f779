"""The tidy table of a study: one row for each answered trial."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cisbop.errors import StudyError
from cisbop.study.design.folder import Study
from cisbop.study.design.specification import CUSTOM, Rank
from cisbop.study.run.answers import Answer, Answers
from cisbop.study.run.schedule import Kind, Schedule, pictures_of

MAIN, PRACTICE, CATCH = KINDS = [kind.name.lower() for kind in Kind]


class Trial(NamedTuple):
    """A row of the table. The fields without a default are those that an analysis needs."""

    participant: str
    simulated: bool
    kind: str
    series: str
    target_rank: Rank | None
    chose_target: bool
    observer: int = 0
    trial: int | None = None
    condition: int | None = None
    target_cues: str = ""
    distractor_cues: str = ""
    distractor_rank: Rank | None = None
    query: str = ""
    target: str = ""
    distractor: str = ""
    target_side: str = ""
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


def stored_trials(study: Study) -> list[Trial]:
    """Every answer in a study's store, simulated or not."""
    columns = ", ".join([*Schedule._fields, *Answer._fields, "answered"])
    with Answers(study) as answers:
        rows = answers.select(
            f"""SELECT id, trial, {columns}, finished,
                participant, simulated, simulation, study_id, session_id
            FROM observers JOIN trials ON trials.observer = id JOIN (
                SELECT observer, count(chose_left) = count(*) AS finished
                FROM trials GROUP BY observer
            ) AS progress ON progress.observer = id
            WHERE chose_left NOT NULL ORDER BY id, trial"""
        )
    places = np.array([row[2:5] for row in rows], dtype=int).reshape(-1, 3)
    shown = np.transpose(pictures_of(study.plan, *places.T)).tolist()
    return list(_as_trials(study, rows, shown))


def _as_trials(study: Study, rows: Sequence[Any], shown: list[list[int]]) -> Iterator[Trial]:
    conditions = [
        {"condition": number, **condition._asdict()}
        for number, condition in enumerate(study.design.conditions, 1)
    ]
    no_condition: dict[str, Any] = {"series": "", "target_rank": None}
    for row, (query, target, distractor) in zip(rows, shown, strict=True):
        observer, trial, kind, _, condition, target_left, chose_left, *measured = row[:-6]
        finished, participant, simulated, simulation, study_id, session_id = row[-6:]
        yield Trial(
            participant=participant,
            simulated=bool(simulated),
            kind=KINDS[kind],
            chose_target=chose_left == target_left,
            observer=observer,
            trial=trial,
            query=study.pictures[query],
            target=study.pictures[target],
            distractor=study.pictures[distractor],
            target_side="left" if target_left else "right",
            chosen_side="left" if chose_left else "right",
            finished=bool(finished),
            study_id=study_id,
            session_id=session_id,
            design=study.design.base,
            display=study.display.name,
            library_size=study.library_size,
            simulation=simulation,
            **(no_condition if kind == Kind.CATCH else conditions[condition]),
            **dict(zip([*Answer._fields[1:], "answered"], measured, strict=True)),
        )


def of_one_origin(trials: Sequence[Trial], simulated: bool) -> tuple[list[Trial], list[str]]:
    """People's trials, or simulated ones if asked for or if only they can be analysed; and notes.

    A researcher who has tried the practice is no reason to set a rehearsal aside.
    """
    origins = {trial.simulated for trial in trials if trial.kind == MAIN}
    of_people = not simulated and origins != {True}
    kept = [trial for trial in trials if trial.simulated != of_people]
    if of_people and len(kept) < len(trials):
        return kept, [f"The {len(trials) - len(kept):,} simulated answers are left out."]
    if simulated and not kept:
        raise StudyError("there are no simulated answers: run `cisbop study simulate`")
    return kept, []
