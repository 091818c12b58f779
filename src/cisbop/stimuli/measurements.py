"""Reading many pictures on all cores, for their cue vectors and statistics. No library is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.decoding.decode import decode
from cisbop.errors import PictureError
from cisbop.search.collection import Collection
from cisbop.stimuli.image_statistics import STATISTICS, image_statistics
from cisbop.stimuli.picture_sets import NamedPicture
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress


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
    for place, found in enumerate(
        examine_files(locations, cues, display, measure=measure, workers=workers)
    ):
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
