"""`matrix`: the dissimilarity of every two pictures, as labelled matrices."""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints
from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.descriptors import open_picture
from cisbop.errors import StimulusError
from cisbop.query.example_forms import Picture
from cisbop.search.collection import Collection
from cisbop.search.terms import Term, resolve
from cisbop.stimuli.cue_sets import CueSets, cues_of, named_cue_sets
from cisbop.stimuli.output_files import npz_path, write_npz
from cisbop.stimuli.pictures import Pictures, list_pictures, measure
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Square tiles of this side stay in the cache.
_TILE = 384
# A square distance below this share of the vectors' squares is lost in rounding.
_ROUNDING = 1e-13
_NO_SPREAD = 1e-4

_Rows: TypeAlias = slice | Ints
_Distances: TypeAlias = Callable[[_Rows, _Rows], Floats]
"""From some pictures and some others to the float32 table of their distances."""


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
    locations: Sequence["Picture"] = field(repr=False)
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
        pictures: A folder, a list of pictures and folders, or a batch as one array.
        cues: One set of cues or a list of them. By default, the default preset.
        display: The screen that the pictures are seen on.
        workers: The processes that read pictures: by default one a core, and with 0 none.
        on_progress: Called with the number of pictures read and their total.
    """
    sets = named_cue_sets(None if cues in ([], ()) else cues)
    screen = find_display(display)
    wanted = cues_of([*sets.values()], screen)
    listed = list_pictures(pictures)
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


def dissimilarities(collection: Collection, terms: Sequence[Term]) -> Floats:
    """A symmetric float32 matrix with zeros on its diagonal.

    One term gives its own distances. Several are put on one scale, and summed by weight.
    """
    measures = [_distances(term, collection) for term in terms]
    if len(terms) > 1:
        pairs = zip(measures, terms, strict=True)
        measures = [_scaled(distances, term.weight, collection) for distances, term in pairs]
    size = len(collection)
    matrix = np.empty((size, size), np.float32)
    tiles = _tiles(size)
    for at, rows in enumerate(tiles):
        for columns in tiles[at:]:
            tile = reduce(operator.iadd, (distances(rows, columns) for distances in measures))
            if rows == columns:
                tile = np.triu(tile, 1) + np.triu(tile, 1).T
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T
    return matrix


def _scaled(distances: _Distances, weight: float, collection: Collection) -> _Distances:
    """The nearest thing to a search's z-values that is symmetric and starts from 0.

    Distances are in standard deviations. Each is also divided by the geometric mean of how
    unusual its two pictures are, as in the local scaling of Zelnik-Manor and Perona (2004).
    """
    size, sample = len(collection), collection.reference()
    sums, squares = np.empty(size), 0.0
    for rows in _tiles(size):
        found = distances(rows, sample).astype(np.float64)
        sums[rows], squares = found.sum(axis=1), squares + float(np.vdot(found, found))
    others = len(sample) - np.isin(np.arange(size), sample)
    mean = sums.sum() / others.sum()
    # Among very few pictures, distances may all be equal. Their mean is then the unit.
    deviation = max(squares / others.sum() - mean**2, 0) ** 0.5
    unit = deviation if deviation > _NO_SPREAD * mean else mean
    typical = np.where(sums > 0, sums / np.maximum(others, 1), np.inf)
    factors = np.sqrt(weight * mean / (unit or 1) / typical).astype(np.float32)
    return lambda rows, columns: distances(rows, columns) * factors[rows, None] * factors[columns]


def _tiles(size: int) -> list[slice]:
    return [slice(start, start + _TILE) for start in range(0, size, _TILE)]


def _distances(term: Term, collection: Collection) -> _Distances:
    return _BY_METRIC[term.metric](np.asarray(term.viewed(collection.vectors), dtype=np.float64))


def _euclidean(vectors: Floats) -> _Distances:
    """|x − y|² = |x|² + |y|² − 2 x·y, which is one matrix product."""
    centred = vectors - vectors.mean(axis=0)
    squares, ones = (centred**2).sum(axis=1) * (1 - _ROUNDING), np.ones(len(vectors))
    left = np.column_stack([-2 * centred, squares, ones])
    right = np.column_stack([centred, ones, squares])

    def distances(rows: _Rows, columns: _Rows) -> Floats:
        squared = (left[rows] @ right[columns].T).astype(np.float32)
        return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)

    return distances


def _intersection(vectors: Floats) -> _Distances:
    from scipy.spatial.distance import cdist

    halved = vectors / 2
    return lambda rows, columns: np.minimum(
        cdist(halved[rows], halved[columns], "cityblock"), 1, dtype=np.float32
    )


_BY_METRIC = {"euclidean": _euclidean, "intersection": _intersection}
