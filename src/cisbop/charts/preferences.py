"""The preference for a target against its rank: the thesis's Figures 9 to 11."""

from collections.abc import Sequence
from itertools import cycle
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cisbop.charts.figures import INK, MUTED, PAPER

Rank: TypeAlias = int | Literal["random"]

# Okabe and Ito's colours, which stay apart for colour-blind readers. The shapes do so in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_SHAPES = "sD^vPXp<>"
_GRID, _DASHES = "#e6e6e6", (0, (4, 3))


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
    figure = Figure(figsize=(8, 5.6), layout="constrained", facecolor=PAPER)
    axes, apart = figure.subplots(1, 2, sharey=True, width_ratios=(8, 1))
    _frame(axes, apart, numeric)
    apart.set_visible("random" in ranks)
    keys = []
    for at, (curve, colour, shape) in enumerate(zip(curves, cycle(COLOURS), cycle(_SHAPES))):
        _draw(axes, apart, curve, colour, shape, aside=(at + 0.5) / len(curves) - 0.5)
        keys.append(Line2D([], [], color=colour, marker=shape, mfc=PAPER, label=curve.name))
    _reach(axes)
    _legend(figure, keys, curves)
    axes.set_title(title, loc="left", color=INK, fontsize=12, pad=24, parse_math=False)
    axes.text(0, 1.03, note, transform=axes.transAxes, color=MUTED, fontsize=9, parse_math=False)
    return figure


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
        each.grid(axis="y", color=_GRID, linewidth=0.7)
        each.axhline(0.5, color=MUTED, linewidth=0.7, zorder=1.6)
        each.set_axisbelow(True)


def _draw(axes: Axes, apart: Axes, curve: Curve, colour: str, shape: str, aside: float) -> None:
    """Each series's marks stand `aside` a little, or they would cover the others'."""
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


def _reach(axes: Axes) -> None:
    """Whole tenths, and never so few that noise looks like an effect."""
    low, high = axes.dataLim.intervaly
    bottom = max(np.floor(min(low, 0.32) * 10 - 0.1) / 10, -0.03)
    top = min(np.ceil(max(high, 0.68) * 10 + 0.1) / 10, 1.03)
    axes.set_yticks(np.arange(11) / 10)
    axes.set_ylim(bottom, top)


def _legend(figure: Figure, series: list[Line2D], curves: Sequence[Curve]) -> None:
    """The series in the first rows, and what the marks mean under them."""
    marks = [Line2D([], [], color=MUTED, lw=1.7, label="fitted line")]
    if any(curve.published for curve in curves):
        marks.append(Line2D([], [], color=MUTED, lw=1.1, ls=_DASHES, label="the thesis's line"))
    if any(curve.equal_at for curve in curves):
        marks.append(Line2D([], [], color=MUTED, marker="o", ls="", label="0.5 in theory"))
    blank = Line2D([], [], ls="", label=" ")
    keys = [*series, *[blank] * (-len(series) % 3), *marks, *[blank] * (3 - len(marks))]
    by_column = [key for column in range(3) for key in keys[column::3]]
    legend = figure.legend(
        by_column,
        [str(key.get_label()) for key in by_column],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=9.5,
        handlelength=2.6,
        columnspacing=2.4,
    )
    for text in legend.get_texts():
        text.set(color=INK, parse_math=False)
