"""Reading many pictures on all cores, for their cue vectors and statistics. No library is used."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.decoding.decode import decode
from cisbop.descriptors import read_picture
from cisbop.errors import CisbopError, PictureError
from cisbop.indexing.dispatch import batch_size, examined
from cisbop.indexing.extraction import Task
from cisbop.indexing.pipeline import choose_workers
from cisbop.indexing.report import OnProgress
from cisbop.indexing.workers import Workers, map_batches
from cisbop.search.collection import Collection
from cisbop.stimuli.image_statistics import STATISTICS, image_statistics
from cisbop.stimuli.picture_sets import NamedPicture

T = TypeVar("T")

# Fewer pictures are read sooner than processes start.
_WORKERS_PAY_FROM = 32


class Reading(NamedTuple):
    """One file's content hash and numbers, or else why it cannot be read."""

    hash: bytes
    numbers: dict[str, Floats]
    problem: str = ""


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
    passes = [read_vectors(locations, cues, display, workers)] if cues else []
    if statistics:
        passes.append(_read_statistics(locations, display, workers))
    kept, hashes, numbers, notes = [], [], [], []
    for done, (picture, *readings) in enumerate(zip(pictures, *passes, strict=True), 1):
        if problem := next((each.problem for each in readings if each.problem), ""):
            if not picture.in_folder:
                raise PictureError(f"{picture.name}: {problem}")
            notes.append(f"left out {picture.name}: {problem}")
        else:
            kept.append(done - 1)
            hashes.append(readings[0].hash)
            numbers.append({key: value for each in readings for key, value in each.numbers.items()})
        on_progress(done, len(pictures))
    if not kept:
        raise PictureError(f"no picture can be read: {notes[0].removeprefix('left out ')}")
    vectors = {cue.name: np.array([each[cue.name] for each in numbers]) for cue in cues}
    table = np.array([[each.get(name, np.nan) for name in STATISTICS] for each in numbers])
    read = [pictures[place] for place in kept]
    return Measurements(read, kept, hashes, Collection.of(vectors, hashes), table, notes)


def read_vectors(
    locations: Sequence[str], cues: Sequence[Cue], display: Display, workers: int | None
) -> Iterator[Reading]:
    """Each file's vectors, by the cue's name, just as a library would store them."""
    types = {cue.name: np.dtype(cue.dtype).newbyteorder("<") for cue in cues}
    with closing(_workers(workers, len(locations))) as pool:
        batches = _batches([Task(location) for location in locations], pool)
        for found in chain.from_iterable(examined(batches, cues, display, pool)):
            if found.hash:
                vectors = {name: np.frombuffer(found.vectors[name], types[name]) for name in types}
                yield Reading(found.hash, vectors)
            else:
                yield Reading(
                    b"", {}, found.skipped or "not a picture in a format that cisbop reads"
                )


def _read_statistics(
    locations: Sequence[str], display: Display, workers: int | None
) -> Iterator[Reading]:
    crashed = partial(Reading, b"", {}, "it crashed the process that read it")
    with closing(_workers(workers, len(locations))) as pool:
        job = partial(_statistics_of_batch, display)
        for readings in map_batches(pool, job, _batches(list(locations), pool), crashed):
            yield from readings


def _statistics_of_batch(display: Display, locations: list[str]) -> list[Reading]:
    return [_statistics_of(location, display) for location in locations]


def _statistics_of(location: str, display: Display) -> Reading:
    try:
        data = read_picture(location)
        pixels = np.asarray(decode(data, at_least=limits.PIXELS).image)
    except CisbopError as error:
        return Reading(b"", {}, str(error).removeprefix(f"{location}: "))
    values = dict(zip(STATISTICS, image_statistics(pixels, display), strict=True))
    return Reading(hashlib.sha256(data).digest(), values)


def _workers(count: int | None, pictures: int) -> Workers:
    return choose_workers(0 if count is None and pictures < _WORKERS_PAY_FROM else count, None)


def _batches(items: list[T], workers: Workers) -> Iterator[list[T]]:
    step = batch_size(len(items), workers)
    return (items[start : start + step] for start in range(0, len(items), step))
