"""The part of a query that asks for colours."""

from functools import partial

from cisbop.colour.swatches import parse_palette
from cisbop.cues.palette import PALETTE, palette_distance
from cisbop.search.calibration import in_chunks
from cisbop.search.collection import Collection
from cisbop.search.parts import DistancePart


class PalettePart(DistancePart):
    """How far each picture's main colours are from a palette such as ``teal=60,red=0``."""

    cue = PALETTE.name

    def __init__(self, collection: Collection, palette: str, weight: float, compiled: bool) -> None:
        measure = in_chunks(partial(palette_distance, parse_palette(palette)))
        super().__init__("palette", collection, self.cue, measure, weight)
