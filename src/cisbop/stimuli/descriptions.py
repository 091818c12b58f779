"""`describe` for many pictures: one row of statistics each, and cue vectors on request."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cisbop.arrays import Floats
from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.query.cue_tree import Cues
from cisbop.stimuli.cue_sets import cues_of, named_vectors
from cisbop.stimuli.output_files import csv_path, write_table
from cisbop.stimuli.pictures import Pictures, list_pictures, measure
from cisbop.stimuli.statistics import STATISTICS
from cisbop.workers.pool import OnProgress

_COLUMNS = ("picture", *STATISTICS)


@dataclass(frozen=True)
class Descriptions:
    """One row a picture.

    Attributes:
        names: The pictures.
        statistics: The values of each statistic, by its name. An undefined one is NaN.
        vectors: The vectors (pictures, length) of each cue that was asked for.
        bins: The names of each cue's numbers.
        notes: Which pictures were left out, and why.
    """

    names: Sequence[str]
    statistics: Mapping[str, Floats] = field(repr=False)
    vectors: Mapping[str, Floats] = field(repr=False)
    bins: Mapping[str, Sequence[str]] = field(repr=False)
    notes: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        """The names of the table's columns."""
        return [*_COLUMNS, *(f"{cue}_{name}" for cue in self.bins for name in self.bins[cue])]

    def rows(self) -> Iterator[list[str | float]]:
        """The table's rows."""
        for row, name in enumerate(self.names):
            statistics = [float(values[row]) for values in self.statistics.values()]
            numbers = [value for each in self.vectors.values() for value in each[row].tolist()]
            yield [name, *statistics, *numbers]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV."""
        write_table(table_path(path), self.header, self.rows())


def describe_all(
    pictures: Pictures,
    cues: Cues = None,
    *,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Descriptions:
    """Each picture's statistics, and its vectors in `cues` if any are named. See `matrix`."""
    screen = find_display(display)
    wanted = [] if cues is None else cues_of([cues], screen)
    found = measure(
        list_pictures(pictures),
        wanted,
        screen,
        statistics=True,
        workers=workers,
        on_progress=on_progress,
    )
    named = {} if cues is None else named_vectors(found.collection.vectors, cues)
    return Descriptions(
        [picture.name for picture in found.pictures],
        dict(zip(STATISTICS, found.statistics.T, strict=True)),
        {name: vectors for name, (vectors, _) in named.items()},
        {name: bins for name, (_, bins) in named.items()},
        found.notes,
    )


def table_path(path: str | os.PathLike[str]) -> Path:
    """`path`, if a table of descriptions may be saved there."""
    return csv_path(path, ",".join(_COLUMNS))
