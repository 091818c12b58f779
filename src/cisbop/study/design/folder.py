"""A study on disk. It holds all that it needs, so that no change to a library can alter it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.errors import StudyError
from cisbop.search.collection import Collection
from cisbop.study.design.specification import Design, checked

FORMAT = 1
MANIFEST, PLAN, VECTORS, STIMULI = "study.json", "plan.npz", "vectors.npz", "stimuli"


class Plan(NamedTuple):
    """What may be shown. A picture is a row of the study's vectors, and the name of a stimulus.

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
        cue_sets: The weights of each set of cues in `Plan.ranks`.
        library_size: The pictures that were ranked.
        root: The folder or URL that held them.
        pictures: The name of each stimulus's original within `root`.
    """

    folder: Path
    id: str
    design: Design
    display: Display
    cues: Mapping[str, str]
    cue_sets: Sequence[Mapping[str, float]]
    library_size: int
    root: str
    pictures: Sequence[str]

    @cached_property
    def plan(self) -> Plan:
        plan, design = Plan(**self._arrays(PLAN, Plan._fields)), self.design
        queries = design.pool + design.practice + design.catch
        if plan.pairs.shape[:2] != (queries, len(design.conditions)):
            raise StudyError(
                f"the trials or series in {self.folder / MANIFEST} were changed: "
                "change them back, or create a new study"
            )
        return plan

    def stimulus(self, picture: int) -> Path:
        return stimulus_path(self.folder, picture)

    def check(self) -> None:
        """Refuse a study that would fail halfway through an observer's session."""
        shown = np.concatenate([self.plan.queries, self.plan.pairs.ravel(), self.plan.randoms])
        for path in map(self.stimulus, np.unique(shown).tolist()):
            if not path.is_file():
                raise StudyError(f"{path} is missing: copy the whole of the study's folder")

    def collection(self, cues: Sequence[Cue]) -> Collection:
        """The vectors of the stimuli and of the reference sample, for z-values on its scale."""
        for cue in cues:
            kept = self.cues.get(cue.name)
            if kept != str(cue.version):
                held = f"version {kept} of the cue" if kept else "no cue"
                raise StudyError(
                    f"the study {self.folder} keeps {held} {cue.name}: "
                    f"choose from {', '.join(self.cues)}, with the cisbop that created it"
                )
        return Collection(self._arrays(VECTORS, [cue.name for cue in cues]), self.plan.sample)

    def write_manifest(self, folder: Path) -> None:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields |= {"design": self.design.model_dump(mode="json"), "display": asdict(self.display)}
        del fields["folder"]
        text = json.dumps({"format": FORMAT, **fields}, indent=2, ensure_ascii=False)
        # A file's name need not be valid text. The escape for its bytes is also JSON's.
        (folder / MANIFEST).write_text(text + "\n", "utf-8", "backslashreplace")

    def _arrays(self, file: str, names: Sequence[str]) -> dict[str, Any]:
        try:
            with np.load(self.folder / file) as arrays:
                return {name: arrays[name] for name in names}
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise StudyError(
                f"{self.folder / file} is missing or damaged: restore it from a copy"
            ) from error


def stimulus_path(folder: Path, picture: int) -> Path:
    return folder / STIMULI / f"{picture:05}.jpg"


def is_study(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a study's folder."""
    return os.path.isfile(Path(path).expanduser() / MANIFEST)  # noqa: PTH113 (it never raises)


def open_study(study: "Study | str | os.PathLike[str]") -> Study:
    """The study in a folder. One of a newer format is refused."""
    if isinstance(study, Study):
        return study
    folder = Path(study).expanduser()
    if not is_study(folder):
        raise StudyError(f"{folder} is no study: make one with `cisbop study create`")
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise StudyError(f"the study {folder} has format {found}: upgrade cisbop to read it")
        design = checked(fields.pop("design"), str(folder / MANIFEST))
        display = Display.from_dict(fields.pop("display"))
        return Study(folder, design=design, display=display, **fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{folder / MANIFEST} is damaged: {error}") from error
