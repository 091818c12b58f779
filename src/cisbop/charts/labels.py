"""Fitting names of any length into a figure."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from cisbop.charts.figures import INK, MUTED
from cisbop.charts.fonts import families, legible

_POINTS_AN_INCH = 72
_LEGEND_POINTS, _LEGEND_LINE_INCHES, _KEY_INCHES = 9.5, 0.21, 0.75
_MOST_LINES = 3


def width(text: str, points: float) -> float:
    """Of one line in a font of this size, in inches."""
    font = FontProperties(family=families(text), size=points)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / _POINTS_AN_INCH


def shortened(name: str, inches: float, points: float) -> str:
    """`name` made legible, with its middle left out if it is wider than `inches`."""
    whole = text = legible(name)
    kept = len(whole)
    while kept > 2 and (wide := width(text, points)) > inches:
        kept = max(2, min(kept - 1, int(kept * inches / wide)))
        text = f"{whole[: kept // 2]}…{whole[kept // 2 - kept :]}"
    return text


def wrapped(name: str, inches: float, points: float) -> str:
    """`name` made legible, on a few lines that are no wider than `inches`."""
    rest, lines = legible(name), list[str]()
    while len(lines) < _MOST_LINES - 1 and (wide := width(rest, points)) > inches:
        end = int(len(rest) * inches / wide)
        while width(rest[:end], points) > inches:
            end -= 1
        space = rest.rfind(" ", end // 2, end + 1)
        end = space if space > 0 else end
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join([*lines, shortened(rest, inches, points)])


def add_title(axes: Axes, title: str, note: str, inches: float) -> None:
    """A title over a smaller note, neither wider than `inches`."""
    note = wrapped(note, inches, 9)
    pad = 22 + 11 * note.count("\n")
    axes.set_title(wrapped(title, inches, 12), loc="left", color=INK, fontsize=12, pad=pad)
    axes.annotate(note, (0, 1), (0, 7), "axes fraction", "offset points", color=MUTED, fontsize=9)


def add_legend(figure: Figure, *groups: Sequence[Line2D]) -> None:
    """A legend under the axes, for which the figure grows. Each group of keys starts a row."""
    room = figure.get_figwidth() - 0.3
    names = [legible(str(key.get_label())) for group in groups for key in group]
    widest = max(width(name, _LEGEND_POINTS) for name in names)
    columns = max(1, min(3, math.floor(room / (widest + _KEY_INCHES))))
    blank = Line2D([], [], ls="", label=" ")
    keys = [key for group in groups for key in [*group, *[blank] * (-len(group) % columns)]]
    keys = [key for column in range(columns) for key in keys[column::columns]]
    labels = [wrapped(str(key.get_label()), room - _KEY_INCHES, _LEGEND_POINTS) for key in keys]
    lines = sum(label.count("\n") + 1 for label in labels) / columns
    figure.set_figheight(figure.get_figheight() + lines * _LEGEND_LINE_INCHES)
    figure.legend(
        keys,
        labels,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=_LEGEND_POINTS,
        labelcolor=INK,
        handlelength=2.6,
    )
