"""From the name of one of the thesis's experiments, or from a TOML file, to a checked design."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pydantic import BaseModel, ValidationError

from cisbop.cues.registry import is_known
from cisbop.errors import StudyError
from cisbop.evaluation import outside_metrics
from cisbop.query import cue_tree, learned
from cisbop.query.learned import LearnedMetric
from cisbop.spreadsheets import Table, read_table
from cisbop.study.design.specification import (
    ODD_ONE_OUT,
    ODD_ONE_OUT_TEXTS,
    TASKS,
    TRIPLETS,
    TWO_CHOICES,
    Design,
    Series,
    Texts,
)
from cisbop.text import decode_text

LIBRARY_SIZE = 60_000
"""The pictures that the thesis ranked."""

_EMBEDDINGS = 'to rank by embeddings, write cues = "FILE.npz" in a [[series]]'
_BY_FILE = 'a series takes a learned metric as its own file: write cues = "NAME.metric"'

DesignLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""The name of a built-in design, a TOML file, or what such a file would hold."""


class Line(NamedTuple):
    """A published regression p = a + b·ln(rank), with its |r| over condition means."""

    b: float
    a: float
    r: float


class Experiment(NamedTuple):
    """`series` as a design file would give them, and `lines` in the same order."""

    title: str
    figure: str
    table: str
    series: list[dict[str, Any]]
    lines: tuple[Line, ...] = ()
    remark: str = ""


def _against_200(*cue_sets: str) -> list[dict[str, Any]]:
    return [{"cues": cues, "ranks": [1, 2, 20, 2000, "random"]} for cues in cue_sets]


EXPERIMENTS = {
    "poster": Experiment(
        "The poster's experiment: rank against the best match",
        "",
        "",
        [{"ranks": [2, 20, 200, 2000, "random"], "distractor": 1}],
        remark="The poster gives no line. It reports r = 0.99, and that a random picture was "
        "preferred to the best match in 14% of the trials.",
    ),
    "exp1": Experiment(
        "Experiment 1: the influence of the distractor",
        "Figure 9",
        "Table 1",
        [{"name": f"distractor {rank}", "distractor": rank} for rank in (1, 200, "random")],
        (Line(-0.022, 0.49, 0.985), Line(-0.032, 0.68, 0.999), Line(-0.027, 0.80, 0.965)),
    ),
    "exp2": Experiment(
        "Experiment 2: the cues compared",
        "Figure 10",
        "Table 2",
        _against_200("chroma", "luminance", "fourier"),
        (Line(-0.034, 0.66, 0.976), Line(-0.025, 0.52, 0.978), Line(-0.019, 0.47, 0.989)),
    ),
    "exp3": Experiment(
        "Experiment 3: the cues combined",
        "Figure 11",
        "Table 3",
        _against_200("chroma", "chroma,fourier", "chroma,fourier,luminance"),
        (Line(-0.021, 0.60, 0.967), Line(-0.028, 0.65, 0.959), Line(-0.031, 0.69, 0.998)),
    ),
}


def find_design(design: DesignLike, **changes: Any) -> Design:
    """The design that `design` stands for, with those `changes` that are not None."""
    source, folder = "the design", Path()
    if isinstance(design, Mapping):
        fields = dict(design)
    elif design in (TRIPLETS, ODD_ONE_OUT):
        fields = {"task": design}
    elif design in EXPERIMENTS:
        fields = {"base": design}
    else:
        path = Path(design).expanduser()
        fields, source, folder = _read(path), str(path), path.parent
    fields |= {name: value for name, value in changes.items() if value is not None}
    base = fields.pop("base", None)
    if base is not None and str(base) not in EXPERIMENTS:
        raise StudyError(f"{source}: base is one of {', '.join(EXPERIMENTS)}, not {base!r}")
    if (task := fields.get("task", TWO_CHOICES)) not in TASKS:
        raise StudyError(f"{source}: task is one of {', '.join(TASKS)}, not {task!r:.60}")
    if task != TWO_CHOICES:
        fields = _with_triplet_defaults(fields, folder, source)
    if "embeddings" in fields:
        raise StudyError(f"{source}: {_EMBEDDINGS}")
    if isinstance(fields.get("series"), list):
        files = fields["embeddings"] = {}
        fields["series"] = [_with_files_read(each, folder, files) for each in fields["series"]]
    elif "series" not in fields:
        if base is None:
            raise StudyError(f'{source} needs a [[series]], or a base such as base = "exp1"')
        fields |= {"base": base, "series": EXPERIMENTS[base].series}
    return checked_design(fields, source)


def _with_triplet_defaults(given: dict[str, Any], folder: Path, source: str) -> dict[str, Any]:
    fields = {"series": [{"cues": cue_tree.DEFAULT_PRESET}], **given}
    if fields["task"] == ODD_ONE_OUT and isinstance(texts := fields.get("texts", {}), Mapping):
        fields["texts"] = {**ODD_ONE_OUT_TEXTS, **texts}
    if isinstance(listed := fields.get("triplets"), str | os.PathLike):
        if "queries" in fields:
            raise StudyError(f"{source}: the list of triplets is the whole pool: remove queries")
        path = str(folder / Path(listed).expanduser())
        count = len(read_triplets(path, fields["task"]))
        return {"trials": count, **fields, "triplets": path, "queries": count}
    if fields["task"] == TRIPLETS and isinstance(trials := fields.setdefault("trials", 300), int):
        return {"shared": trials // 10, **fields}
    return fields


def read_triplets(path: str, task: str) -> Table:
    """A researcher's own list. Its header's columns are in the order of `Drawn`."""
    return read_table(path, ("a", "b", "c") if task == ODD_ONE_OUT else ("query", "a", "b"))


def checked_design(fields: Mapping[str, Any], source: str) -> Design:
    """The design with these fields, or an error that names the first wrong one."""
    try:
        return Design.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = [str(part + 1) if isinstance(part, int) else part for part in first["loc"]]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = _unknown(place)
        elif first["type"] == "tuple_type":
            problem = "write [[series]]" if place == ["series"] else "write a list, as [1, 20]"
        raise StudyError(": ".join(filter(None, [source, " ".join(place), problem]))) from None


def _unknown(place: list[str]) -> str:
    if place[-1].startswith("embedding"):
        return _EMBEDDINGS
    sections: dict[str, type[BaseModel]] = {"series": Series, "texts": Texts}
    section = sections.get(place[0], Design)
    if section is not Design and place[-1] in Design.model_fields:
        return "this setting belongs at the top, above the first [heading]"
    close = difflib.get_close_matches(place[-1].lower(), section.model_fields, 1)
    return f"no such setting: did you mean {close[0]}?" if close else "no such setting"


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except OSError as error:
        known = ", ".join([*EXPERIMENTS, TRIPLETS, ODD_ONE_OUT])
        raise StudyError(f"no design {str(path)!r}: give {known} or a TOML file") from error
    except tomllib.TOMLDecodeError as error:
        raise StudyError(f"{path} is not TOML: {error}") from error


def _with_files_read(series: Any, folder: Path, files: dict[str, str]) -> Any:
    """The series with names in place of its files, so that the study does not depend on them.

    A query file becomes a list of cues. A file of embeddings, or a learned metric, gets a name,
    which joins `files`.
    """
    if not isinstance(series, Mapping):
        return series
    series = dict(series)
    for key in ("distractor_cues", "cues"):
        if isinstance(series.get(key), LearnedMetric):
            raise StudyError(_BY_FILE)
        path = folder / Path(str(series.get(key))).expanduser()
        if path.suffix.lower() == ".json":
            leaves = cue_tree.flatten(cue_tree.read(path))
            if any(leaf.learned for leaf in leaves):
                raise StudyError(f"{path}: {_BY_FILE}")
            series[key] = ",".join(f"{leaf.label}={leaf.weight!r}" for leaf in leaves)
        elif path.suffix.lower() in (*outside_metrics.SUFFIXES, learned.SUFFIX):
            series[key] = _embedding_name(path, files)
        else:
            continue
        if key == "cues":
            series.setdefault("name", path.stem)
    return series


def _embedding_name(path: Path, files: dict[str, str]) -> str:
    """The file's stem, made into a name that `--cues` can take and that nothing else has."""
    stem = name = re.sub(r"\W+", "_", path.stem)
    number = 1
    while is_known(name) or name in cue_tree.PRESETS or files.get(name, str(path)) != str(path):
        number += 1
        name = f"{stem}_{number}"
    files[name] = str(path)
    return name
