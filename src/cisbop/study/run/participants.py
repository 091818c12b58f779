"""What a researcher does about single participants."""

import os
import unicodedata
from html import escape

from cisbop.study.design.folder import REPORT, Study, open_study
from cisbop.study.run.answers import Answers, ObserverProgress


def plain_id(given: str) -> str:
    """An id without the spaces and invisible marks that copying and pasting bring along."""
    return "".join(each for each in given if unicodedata.category(each) != "Cf").strip()


def status(study: Study | str | os.PathLike[str]) -> list[ObserverProgress]:
    """How far each observer has come, in order of arrival."""
    with Answers(open_study(study)) as answers:
        return answers.progress()


def reset(study: Study | str | os.PathLike[str], participant: str) -> None:
    """Let a participant carry on in another browser. Their answers are kept."""
    with Answers(open_study(study)) as answers:
        answers.reset(plain_id(participant))


def withdraw(study: Study | str | os.PathLike[str], participant: str) -> int:
    """Erase a participant, and the study's reports that list them. Returns their answers' number.

    The server may be running. Files that were exported or copied elsewhere are not changed.
    """
    study, participant = open_study(study), plain_id(participant)
    with Answers(study) as answers:
        answered = answers.erase(participant)
    for report in study.folder.rglob(REPORT):
        if f">{escape(participant)}<".encode() in report.read_bytes():
            report.unlink()
    return answered
