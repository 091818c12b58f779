"""The part of a query that asks for colours in places: a sketch, compared with `layout`."""

import numpy as np
from PIL import Image

from cisbop.arrays import Floats, Pixels
from cisbop.colour.display import Display, to_dkl
from cisbop.cues import layout
from cisbop.cues.pooling import grid
from cisbop.cues.tones import compressed
from cisbop.decoding.resizing import read_sketch
from cisbop.errors import QueryError
from cisbop.search.collection import Collection
from cisbop.search.parts import BoundedPart, in_chunks

# How much the maps of lum, rg and yb count. Painted hues are far stronger than a photograph's.
_GAINS = np.array([1, 0.7, 0.7])[:, None, None]


class SketchPart(BoundedPart):
    """How far each picture's colours are from a sketch's, in the places where that is painted."""

    def __init__(
        self,
        collection: Collection,
        sketch: bytes | Image.Image | Pixels,
        weight: float,
        compiled: bool,
    ) -> None:
        self._wanted, self._weights = _painted_maps(read_sketch(sketch), collection.display)
        self.is_compiled = compiled
        super().__init__(
            "sketch", collection, layout.LAYOUT.name, in_chunks(self._distances), weight
        )

    def _distances(self, vectors: Floats) -> Floats:
        maps = layout.unnormalised(vectors)[:, : len(self._wanted)]
        distances: Floats = np.sqrt((np.square(maps - self._wanted) * self._weights).sum(axis=1))
        return distances

    def bound_distances(self, vectors: Floats, out: Floats) -> None:
        from cisbop.search.kernels import bound_sketch

        bound_sketch(self._wanted, self._weights, vectors, out)


def _painted_maps(sketch: Pixels, display: Display) -> tuple[Floats, Floats]:
    """The colour maps of `layout` for the paint alone, and how much each number counts: (48,)."""
    paint = sketch[..., 3] / 255
    if not paint.any():
        raise QueryError("the sketch is empty: paint at least one patch of colour")
    planes = compressed(np.moveaxis(to_dkl(sketch[..., :3], display), -1, 0))
    coverage = grid(paint, layout.CELLS)
    maps = layout.colour_maps(grid(planes * paint, layout.CELLS) / coverage)
    # Cells overlap. Squaring keeps a patch from deciding much in those that it only grazes.
    weights = np.square(_GAINS * coverage) / np.square(coverage).sum()
    return maps.ravel(), weights.ravel()


PART = SketchPart
