"""What a researcher does about single participants."""

import os
import re
import unicodedata
from html import escape
from pathlib import Path

from cisbop.errors import StudyError
from cisbop.study.design.folder import FIGURE_KINDS, REPORT, Study, figure_stem, open_study
from cisbop.study.design.thesis import EXPERIMENTS
from cisbop.study.run.answers import Answers, ObserverProgress
from cisbop.text import printable

_FIGURES = [
    f"{figure_stem(figure)}.{kind}"
    for figure in ("", *(experiment.figure for experiment in EXPERIMENTS.values()))
    for kind in FIGURE_KINDS
]


def plain_id(given: str) -> str:
    """An id without the spaces and invisible marks that copying and pasting bring along."""
    return "".join(each for each in given if unicodedata.category(each) != "Cf").strip()


def is_placeholder(given: str) -> bool:
    """Whether an id is a recruiting site's template, which every observer would share."""
    return bool(re.fullmatch(r"\$?\{.*\}|%\w+%", given))


def status(study: Study | str | os.PathLike[str]) -> list[ObserverProgress]:
    """How far each observer has come, in order of arrival."""
    with Answers(open_study(study)) as answers:
        return answers.progress()


def reset(study: Study | str | os.PathLike[str], participant: str) -> None:
    """Let a participant carry on in another browser. Their answers are kept."""
    with Answers(open_study(study)) as answers:
        answers.reset(plain_id(participant))


def withdraw(study: Study | str | os.PathLike[str], participant: str) -> int:
    """Erase a participant, and each report and figure of theirs. Returns their answers' number.

    The server may be running. Files that were exported or copied elsewhere are not changed.
    """
    study, participant = open_study(study), plain_id(participant)
    # The reports go first, so that whatever is left after a failure can still be withdrawn.
    try:
        for report in list(study.folder.rglob(REPORT)):
            if _lists(report, participant):
                for name in (*_FIGURES, REPORT):
                    report.with_name(name).unlink(missing_ok=True)
        with Answers(study) as answers:
            return answers.erase(participant)
    except OSError as error:
        raise StudyError(f"cannot erase {error.filename}: {error.strerror}") from error


def _lists(report: Path, participant: str) -> bool:
    """Whether a report's table of observers has a row for `participant`."""
    _, _, observers = report.read_bytes().partition(b"<summary>Each observer</summary>")
    return f'<th scope="row">{escape(printable(participant))}</th>'.encode() in observers
