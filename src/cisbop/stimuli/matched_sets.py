"""`match`: two sets of unaltered pictures that agree in chosen statistics and cues."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cisbop import limits
from cisbop.arrays import Ints
from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.descriptors import open_picture
from cisbop.errors import StimulusError
from cisbop.stimuli.balance import Balance, standardised_differences
from cisbop.stimuli.covariates import Covariate, covariates, pair_costs, parse_request
from cisbop.stimuli.image_statistics import STATISTICS
from cisbop.stimuli.measurements import measure
from cisbop.stimuli.output_files import csv_path, write_table
from cisbop.stimuli.pairing import choose_pairs
from cisbop.stimuli.picture_sets import Pictures, list_pictures
from cisbop.stimuli.pools import divide
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_ON = ("mean-luminance", "contrast")
TOLERANCE = 0.1
# The search goes on to this share of the tolerance, so that a match is not a narrow one.
_GOAL = 0.25
_MOST_DRAWN = 100


@dataclass(frozen=True)
class MatchedSets:
    """The chosen pairs, closest first.

    Attributes:
        pairs: The names of each pair's pictures, within their folders.
        balance: Each variable before and after matching.
        locations: Where each pair's pictures are.
        notes: Which pictures were left out, and why.
    """

    pairs: Sequence[tuple[str, str]]
    balance: Sequence[Balance]
    locations: Sequence[tuple[str, str]] = field(repr=False)
    notes: Sequence[str] = ()

    def save(self, path: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
        """Write the pairs as CSV, and the balance table and the sheet beside them."""
        from cisbop.charts import figures

        files = pairs, balance, sheet = result_paths(path)
        figures.save(self.sheet(), sheet)
        write_table(balance, Balance._fields, self.balance)
        write_table(pairs, ("a", "b"), self.pairs)
        return files

    def sheet(self) -> "Figure":
        """The first hundred pairs, side by side."""
        from cisbop.charts.sheet import Tile, draw_tiles

        tiles = []
        for at in range(min(len(self.pairs), _MOST_DRAWN)):
            for side, name, location in zip("ab", self.pairs[at], self.locations[at], strict=True):
                image = open_picture(location)
                image.thumbnail((480, 480))
                tiles.append(Tile(image, f"{at + 1} {side}", name))
        return draw_tiles(tiles)


def match(
    a: Pictures,
    b: Pictures,
    n: int,
    on: str | Sequence[str] = DEFAULT_ON,
    *,
    tolerance: float = TOLERANCE,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> MatchedSets:
    """Choose `n` pairs from the pools `a` and `b`, or say why they allow no match.

    `on` names statistics and sets of cues. In each, the means of the two sets differ by less than
    `tolerance` standard deviations. The other arguments are those of `matrix`.
    """
    if n < 2 or not tolerance > 0:
        raise StimulusError("a match needs 2 pairs or more, and a tolerance above 0")
    request, screen = parse_request(on), find_display(display)
    first_pool = list_pictures(a)
    listed = first_pool + list_pictures(b)
    limits.check(len(listed), limits.MATRIX_PICTURES, "pictures in two pools")
    found = measure(
        listed,
        request.cues,
        screen,
        statistics=bool(request.statistics),
        workers=workers,
        on_progress=on_progress,
    )
    columns = [STATISTICS.index(name) for name in request.statistics]
    rows_a, rows_b, notes = divide(found, len(first_pool), columns)
    if n > min(len(rows_a), len(rows_b)):
        raise StimulusError(
            f"{n:,} pairs need as many different pictures in each pool, "
            f"and the pools have {len(rows_a):,} and {len(rows_b):,}"
        )
    variables = covariates(request, found, rows_a, rows_b)
    first, second = balanced_pairs(variables, n, tolerance)
    chosen = [
        (found.pictures[x], found.pictures[y])
        for x, y in zip(rows_a[first].tolist(), rows_b[second].tolist(), strict=True)
    ]
    return MatchedSets(
        [(x.name, y.name) for x, y in chosen],
        [row for variable in variables for row in variable.balance(first, second)],
        [(x.location, y.location) for x, y in chosen],
        found.notes + notes,
    )


def result_paths(path: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
    """Those of the pairs, the balance table and the sheet, if they may be saved there."""
    from cisbop.charts import figures

    pairs = csv_path(path, "a,b\n")
    balance = csv_path(pairs.with_stem(f"{pairs.stem}-balance"), ",".join(Balance._fields))
    sheet = pairs.with_name(f"{pairs.stem}-sheet.png")
    figures.figure_path(sheet)
    return pairs, balance, sheet


def balanced_pairs(
    variables: Sequence[Covariate], count: int, tolerance: float = TOLERANCE
) -> tuple[Ints, Ints]:
    """The places of `count` pairs in the two pools, or an error that says how many there can be."""
    cost = pair_costs(variables)
    a = np.column_stack([(each.a - each.a.mean()) / each.deviation for each in variables])
    b = np.column_stack([(each.b - each.a.mean()) / each.deviation for each in variables])

    def attempt(count: int) -> tuple[Ints, Ints, list[str]]:
        """The best pairs, and the variables in which they still differ."""
        first, second = choose_pairs(cost, a, b, count, _GOAL * tolerance)
        gaps = np.abs(standardised_differences(a[first], b[second]))
        pairs = zip(variables, gaps.tolist(), strict=True)
        return first, second, [f"{gap:.2f} in {v.name}" for v, gap in pairs if gap >= tolerance]

    first, second, left = attempt(count)
    if not left:
        return first, second
    most = 1 + bisect_left(range(2, count), True, key=lambda fewer: bool(attempt(fewer)[2]))
    remedy = f"ask for {most:,} pairs, " if most > 1 else ""
    raise StimulusError(
        f"these pools do not allow {count:,} matched pairs: the best sets found differ, in "
        f"standard deviations, by {' and '.join(left)}: {remedy}add pictures, or match on less"
    )
