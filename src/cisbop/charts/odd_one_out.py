"""How often each metric predicts the odd one out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cisbop.charts.figures import ACCENT, COLOURS, GRID, INK, MUTED, PAPER
from cisbop.charts.fonts import set_fonts
from cisbop.charts.labels import add_legend, add_title, wrapped


class Share(NamedTuple):
    """A metric's share of the choices, and its interval if it has one."""

    name: str
    value: float
    low: float | None
    high: float | None


def draw_agreement(
    shares: Sequence[Share], between_observers: float | None, title: str, note: str = ""
) -> Figure:
    """One row a metric, between chance and the agreement of two observers."""
    figure = Figure(figsize=(8, 1.7 + 0.55 * len(shares)), layout="constrained", facecolor=PAPER)
    axes = figure.subplots()
    for row, (_, value, low, high) in enumerate(shares):
        reach = None if low is None or high is None else [[value - low], [high - value]]
        axes.errorbar(value, row, xerr=reach, fmt="o", color=COLOURS[0], capsize=4, zorder=3)
    keys = [Line2D([], [], color=COLOURS[0], marker="o", label="with its 95% interval")]
    keys.append(axes.axvline(1 / 3, color=MUTED, lw=1, ls=":", label="chance"))
    if between_observers is not None:
        keys.append(
            axes.axvline(between_observers, color=ACCENT, lw=1, label="two observers agree")
        )
    low, high = axes.dataLim.intervalx
    axes.set_xticks(np.arange(11) / 10)
    axes.set_yticks(range(len(shares)), [wrapped(share.name, 2.4, 10) for share in shares])
    axes.set(xlim=(min(low, 0.25) - 0.05, max(high, 0.75) + 0.05), ylim=(len(shares) - 0.4, -0.6))
    axes.set_xlabel("Share of choices that the metric predicts", color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color=GRID, linewidth=0.7)
    axes.set_axisbelow(True)
    add_title(axes, title, note, inches=5.2)
    add_legend(figure, keys)
    return set_fonts(figure)
