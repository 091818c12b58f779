"""`matrix`: labelled dissimilarity matrices of some pictures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.descriptors import open_picture
from cisbop.errors import StimulusError
from cisbop.search.terms import resolve
from cisbop.stimuli.cue_sets import CueSets, cues_of, named_cue_sets
from cisbop.stimuli.dissimilarity import dissimilarities
from cisbop.stimuli.measurements import measure
from cisbop.stimuli.output_files import npz_path, write_npz
from cisbop.stimuli.picture_sets import Pictures, list_pictures
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Matrices:
    """One square matrix for each set of cues: ``found["look"]``.

    Attributes:
        names: The picture in each row and column.
        matrices: By the text that named each set of cues.
        locations: Where each picture is.
        notes: Which pictures were left out, and why.
    """

    names: Sequence[str]
    matrices: Mapping[str, Floats] = field(repr=False)
    locations: Sequence[str] = field(repr=False)
    notes: Sequence[str] = ()

    def __getitem__(self, cues: str) -> Floats:
        return self.matrices[cues]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file with the array ``names`` and the matrices."""
        write_npz(npz_path(path), {"names": np.array(self.names, str), **self.matrices})

    def heat_map(self) -> "Figure":
        """The matrices in colour."""
        from cisbop.charts.matrices import draw_heat_maps

        return draw_heat_maps(self.names, self.matrices)

    def map(self) -> "Figure":
        """The pictures on a plane, with similar ones near each other."""
        from cisbop.charts.matrices import draw_maps

        return draw_maps(self.matrices, lambda row: open_picture(self.locations[row]))


def matrix(
    pictures: Pictures,
    cues: CueSets = None,
    *,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Matrices:
    """The dissimilarity of every two pictures, in each set of cues.

    Args:
        pictures: A folder, or some files and folders.
        cues: One set of cues or a list of them. By default, the default preset.
        display: The screen that the pictures are seen on.
        workers: The processes that read pictures: by default one a core, and with 0 none.
        on_progress: Called with the number of pictures read and their total.
    """
    sets = named_cue_sets(None if cues in ([], ()) else cues)
    wanted, screen, listed = (
        cues_of([*sets.values()]),
        find_display(display),
        list_pictures(pictures),
    )
    limits.check(len(listed), limits.MATRIX_PICTURES, "pictures in a matrix")
    found = measure(
        listed, wanted, screen, statistics=False, workers=workers, on_progress=on_progress
    )
    if len(set(found.hashes)) < 2:
        raise StimulusError("a matrix needs two different pictures or more")
    return Matrices(
        [picture.name for picture in found.pictures],
        {name: dissimilarities(found.collection, resolve(tree)) for name, tree in sets.items()},
        [picture.location for picture in found.pictures],
        found.notes,
    )
