"""A study on disk. It holds all that it needs, so that no change to a library can alter it."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.colour.display import Display
from cisbop.cues.registry import is_known
from cisbop.errors import StudyError
from cisbop.query.cue_tree import Cues
from cisbop.search.collection import Collection
from cisbop.search.scales import EMBEDDING
from cisbop.search.terms import Term, cues_read, given_term, resolve
from cisbop.study.design.design_files import checked_design
from cisbop.study.design.specification import Design, RankCondition, cue_leaves, vector_key
from cisbop.text import decode_text

_MANIFEST, PLAN, VECTORS, STIMULI = "study.json", "plan.npz", "vectors.npz", "stimuli"
REPORT = "report.html"
FIGURE_KINDS = ("svg", "pdf")


class TrialPlan(NamedTuple):
    """What may be shown. A picture is a row of the study's vectors, and the name of a stimulus.

    Unless the design is ranked, a query and its one pair are a triplet, and there are no ranks.

    Attributes:
        queries: (queries,): the design's pool, then those for practice and for catch trials.
        pairs: (queries, conditions, 2): each target and distractor.
        ranks: (cue sets, queries, conditions, 2): their ranks in the whole library.
        randoms: (queries,): the picture that stands for "random".
        sample: The library's reference sample. Rows that are in nothing else come last.
        ranked: (rows,): False for one of the sample that lies outside the folder that was ranked.
    """

    queries: Ints
    pairs: Ints
    ranks: Ints
    randoms: Ints
    sample: Ints
    ranked: Mask


@dataclass(frozen=True)
class Study:
    """A study's folder, as `create` left it.

    Attributes:
        folder: Where it is.
        id: Tells its cookies from those of other studies on the same host.
        design: What it asks.
        display: What its vectors were computed for.
        cues: The version of each cue whose vectors it keeps.
        metrics: By its label, the distance of each embedding or script's cue in the design.
        cue_sets: The weights of each set of cues in `TrialPlan.ranks`.
        library_size: The pictures that were ranked.
        root: The folder or URL that held them.
        pictures: The name of each stimulus's original within `root`.
        stimuli: The name of each stimulus's file.
        long_side: That of the largest stimulus, in pixels.
        reduced: How many stimuli are smaller than their originals, if that was recorded.
    """

    folder: Path
    id: str
    design: Design
    display: Display
    cues: Mapping[str, str]
    metrics: Mapping[str, str]
    cue_sets: Sequence[Mapping[str, float]]
    library_size: int
    root: str
    pictures: Sequence[str]
    stimuli: Sequence[str]
    long_side: int
    reduced: int | None = None

    @cached_property
    def plan(self) -> TrialPlan:
        plan = TrialPlan(**self._arrays(PLAN, TrialPlan._fields))
        if plan.pairs.shape[:2] != (self.design.drawn, len(self.conditions) or 1):
            raise StudyError(
                f"the trials or series in {self.folder / _MANIFEST} were changed: "
                "change them back, or create a new study"
            )
        return plan

    @cached_property
    def conditions(self) -> list[RankCondition]:
        return self.design.conditions

    @cached_property
    def predictions(self) -> list[list[int]]:
        """Unless the design is ranked: which of a triplet's pictures each series would choose."""
        return list(self._arrays(PLAN, ["predictions"])["predictions"].tolist())

    @cached_property
    def collection(self) -> Collection:
        """The vectors of the stimuli and of the reference sample, for z-values on its scale."""
        names = [*self.cues, *map(vector_key, range(len(self.metrics)))]
        return Collection(self._arrays(VECTORS, names), self.plan.sample)

    def stimulus(self, picture: int) -> Path:
        return self.folder / STIMULI / self.stimuli[picture]

    def check(self) -> None:
        """Refuse a study that would fail halfway through an observer's session."""
        shown = np.concatenate([self.plan.queries, self.plan.pairs.ravel(), self.plan.randoms])
        for path in map(self.stimulus, np.unique(shown).tolist()):
            if not path.is_file():
                raise StudyError(f"{path} is missing: copy the whole of the study's folder")

    def terms(self, cues: Cues, *, given: Mapping[str, Term] | None = None) -> list[Term]:
        """`cues` in the study's own vectors. They serve whatever version of a cue made them."""
        vectors = self.collection.vectors
        own = {
            label: given_term(label, vector_key(number), vectors[vector_key(number)], metric)
            for number, (label, metric) in enumerate(self.metrics.items())
        }
        usable = dict.fromkeys([*own, *filter(is_known, self.cues)])
        own |= given or {}
        for leaf in (leaf for leaf in cue_leaves(cues) if leaf.label not in own):
            for name in (name for name in leaf.cues if name not in {*usable, EMBEDDING}):
                cause = "needs the script that registers" if name in self.cues else "keeps no"
                raise StudyError(
                    f"the study {self.folder} {cause} {name if leaf.learned else leaf.label}: "
                    f"choose from {', '.join(usable)}"
                )
        terms = resolve(cues, self.cues, self.display, own)
        for cue in (cue for cue in cues_read(terms) if cue.name in self.cues):
            if vectors[cue.name].shape[1] != cue.length:
                raise StudyError(
                    f"the study {self.folder} keeps version {self.cues[cue.name]} of {cue.name}, "
                    "which this cisbop cannot compare: choose another cue"
                )
        return terms

    def write_manifest(self, folder: Path) -> None:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields |= {"design": self.design.to_json(), "display": asdict(self.display)}
        del fields["folder"]
        text = json.dumps({"format": _FORMAT, **fields}, indent=2, ensure_ascii=False)
        # A file's name need not be valid text. The escape for its bytes is also JSON's.
        (folder / _MANIFEST).write_text(text + "\n", "utf-8", "backslashreplace")

    def _arrays(self, file: str, names: Sequence[str]) -> dict[str, Any]:
        try:
            with np.load(self.folder / file) as arrays:
                return {name: arrays[name] for name in names}
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise StudyError(
                f"{self.folder / file} is missing or damaged: restore it from a copy"
            ) from error


def figure_stem(in_thesis: str) -> str:
    """The name of a report's figure, which may have the number of one in the thesis."""
    return (in_thesis or "figure").lower().replace(" ", "-")


def is_study(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a study's folder."""
    return os.path.isfile(Path(path).expanduser() / _MANIFEST)  # noqa: PTH113 (it never raises)


def open_study(study: "Study | str | os.PathLike[str]") -> Study:
    """The study in a folder. One of an older format opens as it is; a newer one is refused."""
    if isinstance(study, Study):
        return study
    folder = Path(study).expanduser()
    if not is_study(folder):
        raise StudyError(f"{folder} is no study: make one with `cisbop study create`")
    try:
        fields = _upgraded(json.loads(decode_text((folder / _MANIFEST).read_bytes())), folder)
        design = checked_design(fields.pop("design"), str(folder / _MANIFEST))
        display = Display.from_dict(fields.pop("display"))
        return Study(folder, design=design, display=display, **fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{folder / _MANIFEST} is damaged: {error}") from error


# The formats of study.json, and the steps from each to the next. A file is upgraded in memory
# whenever it is read. It is never rewritten, so nothing can interrupt an upgrade, and what a
# researcher has edited in it stays as it is.

_Fields = dict[str, Any]


def _to_format_2(fields: _Fields) -> _Fields:
    """In format 1, every stimulus was a JPEG of the design's size, and every metric a cue."""
    return fields | {
        "stimuli": [f"{number:05}.jpg" for number in range(len(fields["pictures"]))],
        "long_side": fields["design"]["size"],
        "metrics": {},
    }


def _to_format_3(fields: _Fields) -> _Fields:
    """Its designs gained a task and settings, which have defaults."""
    return fields


_STEPS: list[Callable[[_Fields], _Fields]] = [_to_format_2, _to_format_3]
_FORMAT = 1 + len(_STEPS)


def _upgraded(fields: _Fields, folder: Path) -> _Fields:
    """A manifest's fields as the present format has them, without the format's number."""
    found = fields.pop("format")
    if not isinstance(found, int) or found < 1:
        raise ValueError(f"there is no format {found!r}")
    if found > _FORMAT:
        raise StudyError(f"the study {folder} has format {found}: upgrade cisbop to read it")
    for step in _STEPS[found - 1 :]:
        fields = step(fields)
    return fields
