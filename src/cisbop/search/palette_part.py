"""The part of a query that asks for colours."""

from functools import partial

from cisbop.arrays import Floats
from cisbop.colour.swatches import parse_palette
from cisbop.cues.palette import PALETTE
from cisbop.search.bounded_part import BoundedPart
from cisbop.search.calibration import in_chunks
from cisbop.search.collection import Collection
from cisbop.search.palette_distance import PaletteTarget, palette_distance

# From this many rows times swatches, NumPy takes longer than loading Numba for one search does.
_KERNEL_PAYS = 3_000_000


class PalettePart(BoundedPart):
    """How far each picture's main colours are from a palette such as ``teal=60,red=0``."""

    cue = PALETTE.name

    def __init__(self, collection: Collection, palette: str, weight: float, compiled: bool) -> None:
        swatches = parse_palette(palette)
        self._target = PaletteTarget.of(swatches)
        self.is_compiled = compiled or len(swatches) * len(collection) >= _KERNEL_PAYS
        measure = in_chunks(partial(palette_distance, self._target))
        super().__init__("palette", collection, self.cue, measure, weight)

    def bound_distances(self, vectors: Floats, out: Floats) -> None:
        from cisbop.search.palette_kernel import bound_distances

        bound_distances(self._target, vectors, out)
