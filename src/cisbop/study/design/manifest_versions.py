"""The formats of study.json, and the steps from each to the next.

A file is upgraded in memory whenever it is read. It is never rewritten, so nothing can interrupt
an upgrade, and what a researcher has edited in it stays as it is.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cisbop.errors import StudyError

Fields = dict[str, Any]


def _to_format_2(fields: Fields) -> Fields:
    """In format 1, every stimulus was a JPEG of the design's size, and every metric a cue."""
    return fields | {
        "stimuli": [f"{number:05}.jpg" for number in range(len(fields["pictures"]))],
        "long_side": fields["design"]["size"],
        "metrics": {},
    }


_STEPS: list[Callable[[Fields], Fields]] = [_to_format_2]
FORMAT = 1 + len(_STEPS)


def upgraded(fields: Fields, folder: Path) -> Fields:
    """A manifest's fields as the present format has them, without the format's number."""
    found = fields.pop("format")
    if not isinstance(found, int) or found < 1:
        raise ValueError(f"there is no format {found!r}")
    if found > FORMAT:
        raise StudyError(f"the study {folder} has format {found}: upgrade cisbop to read it")
    for step in _STEPS[found - 1 :]:
        fields = step(fields)
    return fields
