"""The pictures that a user names, with their cue vectors and statistics. No library is used."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.decoding.decode import decode
from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import PictureError, StimulusError
from cisbop.search.collection import Collection
from cisbop.sources.folder_walk import is_passed_over
from cisbop.stimuli.statistics import STATISTICS, image_statistics
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress

Pictures: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""A folder, a file or a URL, or several."""


class NamedPicture(NamedTuple):
    """A picture's name in results, where it is, and whether it was found in a folder."""

    name: str
    location: str
    in_folder: bool


def list_pictures(pictures: Pictures) -> list[NamedPicture]:
    """Each picture once. Those of a single folder are named within it, and others as given."""
    given = [pictures] if isinstance(pictures, str | os.PathLike) else list(pictures)
    found: dict[str, NamedPicture] = {}
    for text in (os.fspath(each) for each in given):
        path = Path(text).expanduser().absolute()
        if not text or not path.is_dir():
            location = text if "://" in text else str(path)
            found.setdefault(location, NamedPicture(text, location, in_folder=False))
            continue
        names = sorted(_picture_names(path))
        if not names:
            raise StimulusError(f"there is no picture in {text}: name a folder of pictures")
        for name in names:
            shown = name if len(given) == 1 else (Path(text) / name).as_posix()
            found.setdefault(str(path / name), NamedPicture(shown, str(path / name), True))
    if not found:
        raise StimulusError("there are no pictures: name a folder or some files")
    return list(found.values())


def _picture_names(folder: Path) -> Iterator[str]:
    """In all subfolders, except those that indexing passes over. A link keeps its own name."""

    def refuse(error: OSError) -> None:
        raise StimulusError(f"cannot list {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_passed_over(str(Path(parent, name)))]
        for name in files:
            if is_named_as_picture(name) and not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()


@dataclass(frozen=True)
class Measurements:
    """The pictures that could be read, in order, and a note on each of the others.

    `places` has their places among all that were listed.
    `statistics` has the shape (pictures, statistics), and is NaN unless they were asked for.
    """

    pictures: list[NamedPicture]
    places: list[int]
    hashes: list[bytes]
    collection: Collection
    statistics: Floats
    notes: list[str]


def measure(
    pictures: Sequence[NamedPicture],
    cues: Sequence[Cue],
    display: Display,
    *,
    statistics: bool,
    workers: int | None,
    on_progress: OnProgress,
) -> Measurements:
    """A broken picture is an error if the user named it, and is left out if it is in a folder."""
    locations = [picture.location for picture in pictures]
    measure = partial(_statistics, display) if statistics else None
    kept, notes = {}, []
    with examine_files(locations, cues, display, measure=measure, workers=workers) as findings:
        for place, found in enumerate(findings):
            if not found.problem:
                kept[place] = found
            elif pictures[place].in_folder:
                notes.append(f"left out {pictures[place].name}: {found.problem}")
            else:
                raise PictureError(f"{pictures[place].name}: {found.problem}")
            on_progress(place + 1, len(pictures))
    if not kept:
        raise PictureError(f"no picture can be read: {notes[0].removeprefix('left out ')}")
    hashes = [each.hash for each in kept.values() if each.hash]
    vectors = {cue.name: np.array([each.vector(cue) for each in kept.values()]) for cue in cues}
    table = np.full((len(kept), len(STATISTICS)), np.nan)
    if statistics:
        table[:] = [each.measured for each in kept.values()]
    read = [pictures[place] for place in kept]
    return Measurements(read, [*kept], hashes, Collection.of(vectors, hashes), table, notes)


def _statistics(display: Display, data: bytes) -> Floats:
    return image_statistics(np.asarray(decode(data, at_least=limits.PIXELS).image), display)
