"""What a study asks: its series of conditions, its length and its words."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PlainValidator,
    ValidationError,
    model_validator,
)

from cisbop.errors import CisbopError, StudyError
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues
from cisbop.study.design.texts import Texts
from cisbop.study.design.thesis import EXPERIMENTS

RANDOM: Literal["random"] = "random"
Rank: TypeAlias = int | Literal["random"]

CUSTOM = "custom"
_MOST_TRIALS = 100_000


def as_rank(value: object) -> Rank:
    """A rank from 1 up, or ``random``."""
    text = str(value).strip().lower()
    if text == RANDOM:
        return RANDOM
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ValueError(f'a rank is a whole number from 1 up or "random", not {value!r}')


def weights(cues: Cues) -> dict[str, float]:
    """Each leaf's share, rounded, so that two ways to write one set of cues compare equal."""
    return {leaf.label: round(leaf.weight, 9) for leaf in cue_tree.flatten(cue_tree.parse(cues))}


def _cue_list(cues: str) -> str:
    try:
        cue_tree.from_text(cues)
    except CisbopError as error:
        raise ValueError(str(error)) from error
    return cues


_Rank: TypeAlias = Annotated[Rank, PlainValidator(as_rank)]
_Cues: TypeAlias = Annotated[str, AfterValidator(_cue_list)]
_Count: TypeAlias = Annotated[int, Field(ge=0, le=_MOST_TRIALS)]
_Positive: TypeAlias = Annotated[int, Field(ge=1, le=_MOST_TRIALS)]


class RankCondition(NamedTuple):
    """One pairing of a target with a distractor, each at a rank in a set of cues."""

    series: str
    target_cues: str
    target_rank: Rank
    distractor_cues: str
    distractor_rank: Rank


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Series(_Section):
    """One line of a figure: targets at several ranks against one kind of distractor."""

    name: str = ""
    cues: _Cues = "chroma"
    ranks: tuple[_Rank, ...] = (1, 2, 20, 200, 2000, RANDOM)
    distractor: _Rank = 200
    distractor_cues: _Cues = "chroma"

    @property
    def label(self) -> str:
        return self.name or self.cues.replace(",", "+")

    def conditions(self) -> list[RankCondition]:
        """One for each rank but that at which target and distractor are the same thing."""
        same_cues = weights(self.cues) == weights(self.distractor_cues)
        other = self.cues if same_cues else self.distractor_cues
        return [
            RankCondition(self.label, self.cues, rank, other, self.distractor)
            for rank in dict.fromkeys(self.ranks)
            if not (rank == self.distractor and (same_cues or rank == RANDOM))
        ]


class Design(_Section):
    """A whole study. The page on studies explains each field."""

    base: str = CUSTOM
    series: tuple[Series, ...] = Field(min_length=1)
    trials: _Positive = 900
    queries: _Positive | None = None
    practice: _Count = 3
    catch: _Count = 0
    break_every: _Count = 100
    gap_ms: int = Field(300, ge=0, le=10_000)
    size: int = Field(512, ge=16, le=4096)
    seed: int = Field(0, ge=0)
    mouse_buttons: bool = False
    id_parameter: str = "participant"
    completion_code: str | None = None
    completion_url: HttpUrl | None = None
    decline_url: HttpUrl | None = None
    texts: Texts = Texts()

    @property
    def conditions(self) -> list[RankCondition]:
        return [condition for series in self.series for condition in series.conditions()]

    @property
    def pool(self) -> int:
        """The queries from which each observer's trials are drawn."""
        return self.queries or self.trials

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        labels = [series.label for series in self.series]
        for series in self.series:
            if labels.count(series.label) > 1:
                raise ValueError(f"two series are called {series.label!r}: give each a name")
            if not series.conditions():
                raise ValueError(f"{series.label} needs a rank other than its distractor's")
        if self.trials < len(self.conditions):
            raise ValueError(f"{len(self.conditions)} conditions need at least as many trials")
        if self.pool < self.trials:
            raise ValueError(f"{self.trials} trials need at least as many queries")
        return self


DesignLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""The name of one of the thesis's designs, a TOML file, or what such a file would hold."""


def find_design(design: DesignLike, **changes: Any) -> Design:
    """The design that `design` stands for, with those `changes` that are not None."""
    source, folder = "the design", Path()
    if isinstance(design, Mapping):
        fields = dict(design)
    elif design in EXPERIMENTS:
        fields = {"base": design}
    else:
        path = Path(design).expanduser()
        fields, source, folder = _read(path), str(path), path.parent
    fields |= {name: value for name, value in changes.items() if value is not None}
    base = fields.pop("base", None)
    if base is not None and str(base) not in EXPERIMENTS:
        raise StudyError(f"{source}: base is one of {', '.join(EXPERIMENTS)}, not {base!r}")
    if isinstance(fields.get("series"), list):
        fields["series"] = [_with_files_read(series, folder) for series in fields["series"]]
    elif "series" not in fields:
        if base is None:
            raise StudyError(f'{source} needs a [[series]], or a base such as base = "exp1"')
        fields |= {"base": base, "series": EXPERIMENTS[base].series}
    return checked(fields, source)


def checked(fields: Mapping[str, Any], source: str) -> Design:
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
    sections: dict[str, type[BaseModel]] = {"series": Series, "texts": Texts}
    section = sections.get(place[0], Design)
    if section is not Design and place[-1] in Design.model_fields:
        return "this setting belongs at the top, above the first [heading]"
    close = difflib.get_close_matches(place[-1].lower(), section.model_fields, 1)
    return f"no such setting: did you mean {close[0]}?" if close else "no such setting"


def _read(path: Path) -> dict[str, Any]:
    """TOML is UTF-8. A guess at any other encoding could garble the consent text unnoticed."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        known = ", ".join(EXPERIMENTS)
        raise StudyError(f"no design {str(path)!r}: give {known} or a TOML file") from error
    except UnicodeError as error:
        raise StudyError(f"{path} is not in UTF-8, as TOML must be: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise StudyError(f"{path} is not TOML: {error}") from error


def _with_files_read(series: Any, folder: Path) -> Any:
    """A query file is written out as a list of cues, so that the study does not depend on it."""
    if not isinstance(series, Mapping):
        return series
    series = dict(series)
    for key in ("distractor_cues", "cues"):
        if str(series.get(key)).lower().endswith(".json"):
            path = folder / Path(series[key]).expanduser()
            leaves = cue_tree.flatten(cue_tree.read(path))
            series[key] = ",".join(f"{leaf.label}={leaf.weight!r}" for leaf in leaves)
            if key == "cues":
                series.setdefault("name", path.stem)
    return series
