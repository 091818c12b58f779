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
from cisbop.descriptors import file_or_image
from cisbop.errors import PictureError, StimulusError
from cisbop.query.example_forms import Picture, several
from cisbop.search.collection import Collection
from cisbop.sources.folder_walk import is_passed_over
from cisbop.stimuli.statistics import STATISTICS, image_statistics
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress

Pictures: TypeAlias = "Picture | Iterable[Picture]"
"""A folder or any form of picture, several of those, or a batch as one array."""


class NamedPicture(NamedTuple):
    """A picture's name in results, where it is, and whether it was found in a folder.

    One that is in memory is named by its place, and is its own location.
    """

    name: str
    location: "Picture"
    in_folder: bool = False


def list_pictures(pictures: Pictures) -> list[NamedPicture]:
    """As `each_picture`, but a file comes only once."""
    found: dict[object, NamedPicture] = {}
    for place, each in enumerate(each_picture(pictures)):
        found.setdefault(each.location if isinstance(each.location, str) else place, each)
    return list(found.values())


def each_picture(pictures: Pictures) -> list[NamedPicture]:
    """In order. Those of a single folder are named within it, and other files as given."""
    given, found = several(pictures), list[NamedPicture]()
    for each in given:
        if isinstance(each, str | os.PathLike):
            found += _at_path(os.fspath(each), is_alone=len(given) == 1)
            continue
        try:
            with file_or_image(each) as picture:
                found.append(NamedPicture(str(len(found)), picture))
        except PictureError as error:
            raise PictureError(f"picture {len(found)}: {error}") from error
    if not found:
        raise StimulusError("there are no pictures: name a folder or some files")
    return found


def _at_path(text: str, *, is_alone: bool) -> list[NamedPicture]:
    path = Path(text).expanduser().absolute()
    if not text or not path.is_dir():
        return [NamedPicture(text, text if "://" in text else str(path))]
    names = sorted(_picture_names(path))
    if not names:
        raise StimulusError(f"there is no picture in {text}: name a folder of pictures")
    return [
        NamedPicture(name if is_alone else (Path(text) / name).as_posix(), str(path / name), True)
        for name in names
    ]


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
    of_file = partial(_statistics, display) if statistics else None
    kept, notes = {}, []
    with examine_files(locations, cues, display, measure=of_file, workers=workers) as findings:
        for place, found in enumerate(findings):
            if not found.problem:
                kept[place] = found
            elif pictures[place].in_folder:
                notes.append(f"left out {pictures[place].name}: {found.problem}")
            else:
                which = "" if isinstance(locations[place], str) else "picture "
                raise PictureError(f"{which}{pictures[place].name}: {found.problem}")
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
