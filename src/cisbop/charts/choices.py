"""People's choices: metrics' agreement, the rank law, and the thesis's Figures 9 to 11."""

from collections.abc import Sequence
from itertools import cycle
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cisbop.arrays import Floats, Ints
from cisbop.charts.figures import (
    ACCENT,
    COLOURS,
    GRID,
    INK,
    MUTED,
    PAPER,
    add_legend,
    add_title,
    set_fonts,
    shortened,
    wrapped,
)

_BINS_A_SIDE = 10
_VOTES_A_BIN = 30
_LAW_COLOURS = (ACCENT, "#0369a1", "#15803d", "#7e22ce", "#a16207", INK)
_LAW_MARKERS = "osD^v"
# Shapes tell the series apart in print, as colours do on a screen.
_CURVE_MARKERS = "sD^vPXp<>"
_TITLE_INCHES, _LAW_INCHES = 5.2, 4.8
_DASHES = (0, (4, 3))

Rank: TypeAlias = int | Literal["random"]


class Law(NamedTuple):
    """One metric's ln(rank of chosen / rank of other) for each triplet, and the fitted slope."""

    name: str
    log_ratios: Floats
    votes: Ints
    slope: float
    low: float | None
    high: float | None


def _draw_rank_law(axes: Axes, laws: Sequence[Law], *, simulated: bool) -> list[Line2D]:
    """Each metric's binned choices, with its line through (0, 0.5) and that line's interval."""
    axes.axhline(0.5, color=MUTED, lw=0.6, ls=":")
    axes.axvline(0, color=MUTED, lw=0.6, ls=":")
    keys = [_draw_law(axes, *each) for each in zip(laws, cycle(_LAW_COLOURS), cycle(_LAW_MARKERS))]
    votes = f"{laws[0].votes.sum():,} {'simulated ' * simulated}votes"
    title = f"Choice against the log ratio of ranks: {votes}"
    axes.set_title(wrapped(title, _TITLE_INCHES, 12), loc="left", color=INK, fontsize=12)
    axes.set_xlabel("ranked nearer  ←  ln(its rank / the other's rank)  →  ranked further")
    axes.set(ylabel="probability that a picture is chosen", ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    return keys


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
    return Line2D([], [], color=colour, marker=marker, ms=5, lw=1.3, label=_law_caption(law))


def _law_caption(law: Law) -> str:
    name = shortened(law.name, 3.8, 9.5)
    interval = "" if law.low is None else f" ({law.low:.3f} to {law.high:.3f})"
    return f"{name}: slope " + f"{law.slope:.3f}{interval}".replace("-", "−")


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
    _frame_preferences(axes, apart, numeric)
    apart.set_visible("random" in ranks)
    keys = []
    for at, (curve, colour, shape) in enumerate(zip(curves, cycle(COLOURS), cycle(_CURVE_MARKERS))):
        _draw_curve(axes, apart, curve, colour, shape, aside=(at + 0.5) / len(curves) - 0.5)
        keys.append(Line2D([], [], color=colour, marker=shape, mfc=PAPER, label=curve.name))
    _set_rate_limits(axes, apart)
    add_title(axes, title, note, inches=6.3)
    add_legend(figure, keys, _line_keys(curves))
    return set_fonts(figure)


def _frame_preferences(axes: Axes, apart: Axes, ranks: Sequence[int]) -> None:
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


def _line_keys(curves: Sequence[Curve]) -> list[Line2D]:
    """The legend's keys for the kinds of line and mark."""
    keys = [Line2D([], [], color=MUTED, lw=1.7, label="fitted line")]
    if any(curve.published for curve in curves):
        keys.append(Line2D([], [], color=MUTED, lw=1.1, ls=_DASHES, label="Neumann (2001)"))
    if any(curve.equal_at for curve in curves):
        keys.append(Line2D([], [], color=MUTED, marker="o", ls="", label="0.5 in theory"))
    return keys


class Share(NamedTuple):
    """A metric's figure, such as its share of the choices, and its interval if it has one."""

    name: str
    value: float
    low: float | None
    high: float | None


class Scale(NamedTuple):
    """What the metrics' figures are, and the marks that they are read against."""

    measure: str
    chance: float | None = None
    ceiling: tuple[float, float] | None = None
    between_observers: float | None = None


def draw_agreement(shares: Sequence[Share], scale: Scale, title: str, note: str = "") -> Figure:
    """One row a metric."""
    figure = Figure(figsize=(8, _height(shares)), layout="constrained", facecolor=PAPER)
    add_legend(figure, _draw_shares(figure.subplots(), shares, scale, title, note))
    return set_fonts(figure)


def draw_evaluation(
    shares: Sequence[Share], scale: Scale, laws: Sequence[Law], *, simulated: bool = False
) -> Figure:
    """`draw_agreement`, and below it the rank law if there is one."""
    title = f"Agreement with {'simulated observers' if simulated else 'people'}"
    note = "" if scale.ceiling else "No noise ceiling: it needs questions with several answers."
    if not laws:
        return draw_agreement(shares, scale, title, note)
    heights = _height(shares), _LAW_INCHES
    figure = Figure(figsize=(8, sum(heights)), layout="constrained", facecolor=PAPER)
    grid = figure.add_gridspec(2, height_ratios=(heights[0] - 1, heights[1]), hspace=0.06)
    law_keys = _draw_rank_law(figure.add_subplot(grid[1]), laws, simulated=simulated)
    add_legend(
        figure, _draw_shares(figure.add_subplot(grid[0]), shares, scale, title, note), law_keys
    )
    return set_fonts(figure)


def _height(shares: Sequence[Share]) -> float:
    return 1.7 + 0.55 * len(shares)


def _draw_shares(
    axes: Axes, shares: Sequence[Share], scale: Scale, title: str, note: str
) -> list[Line2D]:
    """Returns the keys for the legend."""
    for row, (_, value, low, high) in enumerate(shares):
        axes.plot(value, row, "o", color=INK, zorder=3)
        if low is not None and high is not None:
            axes.plot([low, high], [row, row], "|-", color=INK, ms=8, zorder=3)
    keys = [Line2D([], [], color=INK, marker="o", label="score and 95% interval")]
    if scale.chance is not None:
        keys.append(axes.axvline(scale.chance, color=MUTED, lw=1, ls=":", label="chance"))
    if (agree := scale.between_observers) is not None:
        keys.append(axes.axvline(agree, color=ACCENT, lw=1, label="two observers agree"))
    if scale.ceiling:
        axes.axvspan(*scale.ceiling, color=MUTED, alpha=0.25, lw=1)
        keys.append(Line2D([], [], color=MUTED, alpha=0.25, lw=8, label="noise ceiling"))
    low, high = axes.dataLim.intervalx
    # Never so narrow that noise looks like a difference.
    room = max(0.05, (0.4 - (high - low)) / 2)
    axes.set_xticks(np.arange(-10, 11) / 10)
    axes.set_yticks(range(len(shares)), [wrapped(share.name, 2.4, 10) for share in shares])
    axes.set(xlim=(low - room, min(high + room, 1.02)), ylim=(len(shares) - 0.4, -0.6))
    axes.set_xlabel(scale.measure, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color=GRID, linewidth=0.7)
    axes.set_axisbelow(True)
    add_title(axes, title, note, inches=_TITLE_INCHES)
    return keys
