"""The preference for a target against its rank: the thesis's Figures 9 to 11."""

from collections.abc import Sequence
from itertools import cycle
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cisbop.charts.figures import COLOURS, GRID, INK, MUTED, PAPER
from cisbop.charts.fonts import set_fonts
from cisbop.charts.labels import add_legend, add_title

Rank: TypeAlias = int | Literal["random"]

# Shapes tell the series apart in print, as colours do on a screen.
_SHAPES = "sD^vPXp<>"
_DASHES = (0, (4, 3))


class Curve(NamedTuple):
    """One series. Each line is (a, b) of p = a + b·ln(rank).

    Attributes:
        name: For the legend.
        points: Each condition's target rank, rate and standard error.
        line: The fitted line.
        published: The thesis's.
        equal_at: The rank at which target and distractor are equally near in theory.
    """

    name: str
    points: Sequence[tuple[Rank, float, float | None]]
    line: tuple[float, float] | None = None
    published: tuple[float, float] | None = None
    equal_at: Rank | None = None


def draw_preferences(curves: Sequence[Curve], title: str, note: str = "") -> Figure:
    """Rates with their standard errors on a logarithmic axis, and "random" apart from it."""
    ranks = {point[0] for curve in curves for point in curve.points}
    ranks |= {curve.equal_at for curve in curves if curve.equal_at}
    numeric = sorted(rank for rank in ranks if rank != "random") or [1]
    figure = Figure(figsize=(8, 5.2), layout="constrained", facecolor=PAPER)
    axes, apart = figure.subplots(1, 2, sharey=True, width_ratios=(8, 1))
    _frame(axes, apart, numeric)
    apart.set_visible("random" in ranks)
    keys = []
    for at, (curve, colour, shape) in enumerate(zip(curves, cycle(COLOURS), cycle(_SHAPES))):
        _draw_curve(axes, apart, curve, colour, shape, aside=(at + 0.5) / len(curves) - 0.5)
        keys.append(Line2D([], [], color=colour, marker=shape, mfc=PAPER, label=curve.name))
    _set_rate_limits(axes, apart)
    add_title(axes, title, note, inches=6.3)
    add_legend(figure, keys, _explanations(curves))
    return set_fonts(figure)


def _frame(axes: Axes, apart: Axes, ranks: Sequence[int]) -> None:
    axes.set(xscale="log", xlim=(ranks[0] / 1.35, ranks[-1] * 1.35))
    labelled = [ranks[0]]
    for rank in ranks:
        if rank / labelled[-1] > (ranks[-1] / ranks[0]) ** 0.07:
            labelled.append(rank)
    axes.set_xticks(ranks, [f"{rank:,}" if rank in labelled else "" for rank in ranks])
    axes.minorticks_off()
    axes.set_xlabel("Rank of the target", color=INK)
    axes.set_ylabel("Share of trials in which the target was preferred", color=INK)
    apart.set(xlim=(-0.7, 0.7), xticks=[0], xticklabels=["random"])
    apart.tick_params(left=False)
    apart.spines["left"].set_visible(False)
    for each in (axes, apart):
        each.spines[["top", "right"]].set_visible(False)
        each.spines[["left", "bottom"]].set_color(MUTED)
        each.tick_params(color=MUTED, labelcolor=INK)
        each.grid(axis="y", color=GRID, linewidth=0.7)
        each.axhline(0.5, color=MUTED, linewidth=0.7, zorder=1.6)
        each.set_axisbelow(True)


def _draw_curve(
    axes: Axes, apart: Axes, curve: Curve, colour: str, shape: str, aside: float
) -> None:
    """`aside` shifts the series's marks sideways, so that they do not cover the others'."""
    left, right = axes.get_xlim()

    def place(rank: Rank) -> tuple[Axes, float]:
        return (apart, aside) if rank == "random" else (axes, rank * (right / left) ** (aside / 32))

    if span := [rank for rank, _, _ in curve.points if rank != "random"]:
        ends = np.array([min(span), max(span)])
        if curve.published:
            a, b = curve.published
            axes.plot(ends, a + b * np.log(ends), color=colour, lw=1.1, ls=_DASHES, alpha=0.75)
        if curve.line:
            a, b = curve.line
            axes.plot(ends, a + b * np.log(ends), color=colour, lw=1.7)
    for rank, rate, se in curve.points:
        on, x = place(rank)
        on.errorbar(x, rate, se, color=colour, lw=1.1, capsize=3, zorder=4)
        on.plot(x, rate, shape, color=colour, mfc=PAPER, mew=1.4, ms=5.5, zorder=5)
    if curve.equal_at:
        on, x = place(curve.equal_at)
        on.plot(x, 0.5, "o", color=colour, ms=7.5, zorder=3)


def _set_rate_limits(axes: Axes, apart: Axes) -> None:
    """Room for all that both axes hold, and never so little that noise looks like an effect."""
    drawn = [*axes.dataLim.intervaly, *apart.dataLim.intervaly]
    axes.set_yticks(np.arange(11) / 10)
    axes.set_ylim(min(*drawn, 0.32) - 0.03, max(*drawn, 0.68) + 0.03)


def _explanations(curves: Sequence[Curve]) -> list[Line2D]:
    """The legend's keys for the kinds of line and mark."""
    keys = [Line2D([], [], color=MUTED, lw=1.7, label="fitted line")]
    if any(curve.published for curve in curves):
        keys.append(Line2D([], [], color=MUTED, lw=1.1, ls=_DASHES, label="the thesis's line"))
    if any(curve.equal_at for curve in curves):
        keys.append(Line2D([], [], color=MUTED, marker="o", ls="", label="0.5 in theory"))
    return keys
