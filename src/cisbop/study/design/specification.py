"""What a study asks: its series of conditions, its metrics, its length and its words."""

import re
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
from cisbop.query.cue_tree import Cues, Leaf

RANDOM: Literal["random"] = "random"
Rank: TypeAlias = int | Literal["random"]

CUSTOM = "custom"
TASKS = TWO_CHOICES, TRIPLETS, ODD_ONE_OUT = "2afc", "triplets", "odd-one-out"
OPTIONS = {TWO_CHOICES: 2, TRIPLETS: 2, ODD_ONE_OUT: 3}
"""By task, the pictures that an observer chooses among."""
_DEFAULT_CUES = "chroma"
"""What a series is ranked by, and what simulated observers go by, unless told otherwise."""
_RANK_SETTINGS = {"ranks", "distractor", "distractor_cues"}
MOST_TRIALS = 100_000


def cue_leaves(cues: Cues) -> list[Leaf]:
    """Those that count, with weights that sum to 1."""
    return cue_tree.flatten(cue_tree.parse(cues))


def brief_cues(cues: str) -> str:
    """For people to read: a fitted weight has three digits, not sixteen."""
    brief, fitted = re.subn(r"(?<==)\d*\.\d{6,}(e-\d+)?", lambda at: f"{float(at[0]):.3g}", cues)
    return brief.replace(",", ", ") if fitted else cues


def cue_weights(cues: Cues) -> dict[str, float]:
    """Each leaf's share, rounded, so that two ways to write one set of cues compare equal."""
    return {leaf.label: round(leaf.weight, 9) for leaf in cue_leaves(cues)}


def vector_key(number: int) -> str:
    """Under what name the vectors of a study's n-th own metric are kept."""
    return f"_metric_{number}"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Texts(_Section):
    """Plain text, never markup. An empty line separates paragraphs; {trials} is their number."""

    language: str = "en"
    title: str = "Which pictures look alike?"
    consent: str = (
        "This study is about how alike pictures look to people. You will make {trials} quick "
        "choices between two pictures, at your own pace.\n\n"
        "We record your participant id, each choice and its time, the size and resolution of "
        "this window, and whether you leave it. We do not record your name or IP address. "
        "A cookie lets you carry on where you stopped.\n\n"
        "Taking part is voluntary. You can stop at any time by closing this page; "
        "the choices that you have made until then are kept."
    )
    agree: str = "I agree to take part"
    decline: str = "No, thank you"
    declined_title: str = "You are not taking part"
    declined: str = "Nothing about you has been recorded. You can close this page."
    kept: str = (
        "Answers that were given earlier under this participant id are still kept, "
        "and will be analysed unless they are erased."
    )
    kept_elsewhere: str = "To have them erased, write to the researcher."
    erase: str = "Erase my answers"
    keep: str = "Keep them"
    erased: str = "Your answers and your participant id have been erased. You can close this page."
    anonymous: str = (
        "Your link has no participant id, so you would take part under an anonymous one. "
        "If you were given an id, check the link before you go on."
    )
    instructions_title: str = "What to do"
    instructions: str = (
        "You will see one picture at the top and two below it. "
        "Choose the lower picture that looks more like the one at the top.\n\n"
        "No answer is right or wrong, and there is no time limit. "
        "If you are unsure, go by your first impression."
    )
    how_to_answer: str = "Click or tap the picture, or press the ← or → key."
    how_to_answer_by_buttons: str = (
        "Press the left or right mouse button, or the ← or → key. On a touch screen, "
        "tap the picture."
    )
    start: str = "Start"
    practice: str = "Practice"
    question: str = "Which looks more like the top picture?"
    practised_title: str = "That was the practice"
    practised: str = "The {trials} choices of the study begin now."
    pause_title: str = "Time for a break"
    pause: str = "Rest your eyes for a moment. Your answers so far are saved."
    resumed_title: str = "Welcome back"
    resumed: str = "Your answers so far are saved, and you carry on where you stopped."
    carry_on: str = "Continue"
    offline: str = "No connection. Your answers are safe, and this page keeps trying."
    unsaved: str = (
        "The server cannot save just now. Your answers are safe, and this page keeps trying."
    )
    broken_title: str = "The study cannot go on"
    broken: str = (
        "One of its pictures is missing or damaged. Your answers so far are saved. "
        "Please tell the researcher, and reload this page when it has been repaired."
    )
    bad_id: str = (
        "The participant id in your link cannot be used. Ask the researcher for a new link."
    )
    refused_title: str = "This browser cannot continue"
    refused: str = (
        "This participant id was started in another browser or has been withdrawn, or this "
        "browser has not kept the study's cookie.\n\n"
        "Go back to the browser that you started in, or ask the researcher to reset your id."
    )
    thanks_title: str = "Thank you"
    thanks: str = "You have finished, and all your answers are saved."
    code: str = "Your completion code"
    leave: str = "Return to the recruiting site"
    next_observer: str = "Start again for another person"
    top_picture: str = "The picture to match"
    left_picture: str = "Left picture"
    right_picture: str = "Right picture"


ODD_ONE_OUT_TEXTS = {
    "title": "Which picture is the odd one out?",
    "consent": Texts().consent.replace("between two pictures", "among three pictures"),
    "instructions": (
        "You will see three pictures. Choose the one that looks least like the other two.\n\n"
        + Texts().instructions.split("\n\n")[1]
    ),
    "how_to_answer": "Click or tap the picture, or press the ↑, ← or → key.",
    "question": "Which is the odd one out?",
    "top_picture": "Top picture",
}
"""The defaults that differ in that task."""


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
_Count: TypeAlias = Annotated[int, Field(ge=0, le=MOST_TRIALS)]
_Positive: TypeAlias = Annotated[int, Field(ge=1, le=MOST_TRIALS)]


class RankCondition(NamedTuple):
    """One pairing of a target with a distractor, each at a rank in a set of cues."""

    series: str
    target_cues: str
    target_rank: Rank
    distractor_cues: str
    distractor_rank: Rank


class Series(_Section):
    """Targets at several ranks against one kind of distractor; in other tasks, just a metric."""

    name: str = ""
    cues: _Cues = _DEFAULT_CUES
    ranks: tuple[_Rank, ...] = (1, 2, 20, 200, 2000, RANDOM)
    distractor: _Rank = 200
    distractor_cues: _Cues = _DEFAULT_CUES

    @property
    def label(self) -> str:
        return self.name or self.cues.replace(",", "+")

    def conditions(self) -> list[RankCondition]:
        """One for each rank but that at which target and distractor are the same thing."""
        same_cues = cue_weights(self.cues) == cue_weights(self.distractor_cues)
        other = self.cues if same_cues else self.distractor_cues
        return [
            RankCondition(self.label, self.cues, rank, other, self.distractor)
            for rank in dict.fromkeys(self.ranks)
            if not (rank == self.distractor and (same_cues or rank == RANDOM))
        ]


class Design(_Section):
    """A whole study. The page on studies explains each field.

    `embeddings` has the file behind each name that stands for embeddings or a learned metric.
    """

    task: Literal["2afc", "triplets", "odd-one-out"] = "2afc"
    base: str = CUSTOM
    series: tuple[Series, ...] = Field(min_length=1)
    embeddings: dict[str, str] = {}
    trials: _Positive = 900
    queries: _Positive | None = None
    triplets: str | None = None
    shared: _Count = 0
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
    def is_ranked(self) -> bool:
        """Whether its pictures are chosen by their ranks, and not in triplets."""
        return self.task == TWO_CHOICES

    @property
    def is_odd_one_out(self) -> bool:
        return self.task == ODD_ONE_OUT

    @property
    def conditions(self) -> list[RankCondition]:
        """Triplets have none."""
        ranked = self.series if self.is_ranked else ()
        return [condition for series in ranked for condition in series.conditions()]

    @property
    def cue_sets(self) -> list[str]:
        """All that rank or predict. Simulated observers go by the first, unless told otherwise."""
        if not self.is_ranked:
            return list(dict.fromkeys(series.cues for series in self.series))
        used = (cues for c in self.conditions for cues in (c.target_cues, c.distractor_cues))
        return list(dict.fromkeys([_DEFAULT_CUES, *used]))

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
        unused = set() if self.is_ranked else _RANK_SETTINGS
        return self.model_dump(mode="json", exclude={"series": {"__all__": unused}})

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        labels = [series.label for series in self.series]
        for series in self.series:
            if labels.count(series.label) > 1:
                raise ValueError(f"two series are called {series.label!r}: give each a name")
            if not self.is_ranked and (unused := series.model_fields_set & _RANK_SETTINGS):
                raise ValueError(f"the task {self.task} shows no ranks: remove {min(unused)}")
            if not series.conditions():
                raise ValueError(f"{series.label} needs a rank other than its distractor's")
        if self.is_odd_one_out and self.mouse_buttons:
            raise ValueError("two mouse buttons cannot choose among three: remove mouse_buttons")
        if self.trials < len(self.conditions):
            raise ValueError(f"{len(self.conditions)} conditions need at least as many trials")
        if self.is_ranked and (self.shared or self.triplets):
            raise ValueError(f'a shared block or a list of triplets needs task = "{TRIPLETS}"')
        if self.pool < self.trials:
            what = "triplets in the list" if self.triplets else "queries"
            raise ValueError(f"{self.trials} trials need at least as many {what}")
        if self.shared > self.trials:
            raise ValueError(f"{self.shared} shared trials are more than all {self.trials}")
        return self
