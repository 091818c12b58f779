"""The thesis's central claim: choice follows the logarithm of rank."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cisbop.arrays import Floats, Ints
from cisbop.charts.figures import ACCENT, INK, MUTED
from cisbop.charts.fonts import set_fonts
from cisbop.charts.labels import add_legend, shortened

_BINS_A_SIDE = 10
_VOTES_A_BIN = 30
_COLOURS = (ACCENT, "#0369a1", "#15803d", "#7e22ce", "#a16207", INK)
_MARKERS = "osD^v"


class Law(NamedTuple):
    """One metric's ln(rank of chosen / rank of other) for each triplet, and the fitted slope."""

    name: str
    log_ratios: Floats
    votes: Ints
    slope: float
    low: float | None
    high: float | None


def draw_rank_law(laws: Sequence[Law], *, simulated: bool = False) -> Figure:
    """Each metric's binned choices, with its line through (0, 0.5) and that line's interval."""
    figure = Figure(figsize=(7.5, 5.2), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0.5, color=MUTED, lw=0.6, ls=":")
    axes.axvline(0, color=MUTED, lw=0.6, ls=":")
    keys = [_draw_law(axes, *each) for each in zip(laws, cycle(_COLOURS), cycle(_MARKERS))]
    votes = f"{laws[0].votes.sum():,} {'simulated ' * simulated}votes"
    axes.set_title(f"Choice against the log ratio of ranks: {votes}", color=INK, fontsize=12)
    axes.set_xlabel("ranked nearer  ←  ln(its rank / the other's rank)  →  ranked further")
    axes.set(ylabel="probability that a picture is chosen", ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    add_legend(figure, keys)
    return set_fonts(figure)


def binned_choices(log_ratios: Floats, votes: Ints) -> tuple[Floats, Floats]:
    """Mean x and the share chosen, in bins of about equally many votes, from left to right.

    A vote counts as (x, 1) and as (−x, 0), so the two halves mirror each other.
    """
    sizes, level = np.unique(np.abs(log_ratios), return_inverse=True)
    counts = np.bincount(level, votes)
    to_further = np.bincount(level, votes * (1 + np.sign(log_ratios)) / 2)
    wanted = np.clip(counts.sum() // _VOTES_A_BIN, 1, _BINS_A_SIDE)
    bins = ((np.cumsum(counts) - counts / 2) / counts.sum() * wanted).astype(np.intp)
    sums = np.array([np.bincount(bins, each) for each in (counts, counts * sizes, to_further)])
    totals, *filled = sums[:, sums[0] > 0]
    x, share = filled / totals
    return np.r_[-x[::-1], x], np.r_[1 - share[::-1], share]


def _draw_law(axes: Axes, law: Law, colour: str, marker: str) -> Line2D:
    """Returns the key for the legend."""
    x, share = binned_choices(law.log_ratios, law.votes)
    span = np.linspace(-1.08, 1.08, 201) * x[-1]

    def line(slope: float) -> Floats:
        return np.asarray(0.5 + slope * span).clip(0, 1)

    axes.plot(x, share, marker, color=colour, ms=5, mec="white", mew=0.6, zorder=3)
    axes.plot(span, line(law.slope), color=colour, lw=1.3)
    if law.low is not None and law.high is not None:
        axes.fill_between(span, line(law.low), line(law.high), color=colour, alpha=0.13, lw=0)
    return Line2D([], [], color=colour, marker=marker, ms=5, lw=1.3, label=_caption(law))


def _caption(law: Law) -> str:
    name = shortened(law.name, 3.8, 9.5)
    interval = "" if law.low is None else f" ({law.low:.3f} to {law.high:.3f})"
    return f"{name}: slope " + f"{law.slope:.3f}{interval}".replace("-", "−")
