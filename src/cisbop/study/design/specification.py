"""What a study asks: its series of conditions, its length and its words."""

from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PlainValidator,
    model_validator,
)

from cisbop.errors import CisbopError
from cisbop.query import cue_tree
from cisbop.study.design.study_terms import weights
from cisbop.study.design.texts import Texts

RANDOM: Literal["random"] = "random"
Rank: TypeAlias = int | Literal["random"]

CUSTOM = "custom"
TWO_CHOICES, ODD_ONE_OUT = "2afc", "odd-one-out"
DEFAULT_CUES = "chroma"
"""What a series is ranked by, and what simulated observers go by, unless told otherwise."""
_RANK_SETTINGS = {"ranks", "distractor", "distractor_cues"}
_MOST_TRIALS = 100_000


def as_rank(value: object) -> Rank:
    """A rank from 1 up, or ``random``."""
    text = str(value).strip().lower()
    if text == RANDOM:
        return RANDOM
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ValueError(f'a rank is a whole number from 1 up or "random", not {value!r}')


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
    """Targets at several ranks against one kind of distractor; for odd one out, just a metric."""

    name: str = ""
    cues: _Cues = DEFAULT_CUES
    ranks: tuple[_Rank, ...] = (1, 2, 20, 200, 2000, RANDOM)
    distractor: _Rank = 200
    distractor_cues: _Cues = DEFAULT_CUES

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
    """A whole study. The page on studies explains each field.

    `embeddings` has the file behind each name that stands for embeddings in a series.
    """

    task: Literal["2afc", "odd-one-out"] = "2afc"
    base: str = CUSTOM
    series: tuple[Series, ...] = Field(min_length=1)
    embeddings: dict[str, str] = {}
    trials: _Positive = 900
    queries: _Positive | None = None
    practice: _Count = 3
    catch: _Count = 0
    break_every: _Count = 100
    gap_ms: int = Field(300, ge=0, le=10_000)
    size: int | None = Field(None, ge=16, le=4096)
    seed: int = Field(0, ge=0)
    mouse_buttons: bool = False
    id_parameter: str = "participant"
    completion_code: str | None = None
    completion_url: HttpUrl | None = None
    decline_url: HttpUrl | None = None
    texts: Texts = Texts()

    @property
    def is_odd_one_out(self) -> bool:
        return self.task == ODD_ONE_OUT

    @property
    def conditions(self) -> list[RankCondition]:
        """Odd one out has none."""
        ranked = () if self.is_odd_one_out else self.series
        return [condition for series in ranked for condition in series.conditions()]

    @property
    def cue_sets(self) -> list[str]:
        """All that rank or predict. Simulated observers go by the first, unless told otherwise."""
        if self.is_odd_one_out:
            return list(dict.fromkeys(series.cues for series in self.series))
        used = (cues for c in self.conditions for cues in (c.target_cues, c.distractor_cues))
        return list(dict.fromkeys([DEFAULT_CUES, *used]))

    @property
    def pool(self) -> int:
        """The queries or triplets from which each observer's trials are drawn."""
        return self.queries or self.trials

    @property
    def drawn(self) -> int:
        """The pool, and the queries for practice and catch trials."""
        return self.pool + self.practice + self.catch

    def to_json(self) -> dict[str, Any]:
        """Every setting that applies to the task."""
        unused = _RANK_SETTINGS if self.is_odd_one_out else set()
        return self.model_dump(mode="json", exclude={"series": {"__all__": unused}})

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        labels = [series.label for series in self.series]
        for series in self.series:
            if labels.count(series.label) > 1:
                raise ValueError(f"two series are called {series.label!r}: give each a name")
            if self.is_odd_one_out and (unused := series.model_fields_set & _RANK_SETTINGS):
                raise ValueError(f"odd one out shows random triplets: remove {min(unused)}")
            if not series.conditions():
                raise ValueError(f"{series.label} needs a rank other than its distractor's")
        if self.is_odd_one_out and self.mouse_buttons:
            raise ValueError("two mouse buttons cannot choose among three: remove mouse_buttons")
        if self.trials < len(self.conditions):
            raise ValueError(f"{len(self.conditions)} conditions need at least as many trials")
        if self.pool < self.trials:
            raise ValueError(f"{self.trials} trials need at least as many queries")
        return self
