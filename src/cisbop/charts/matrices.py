"""Dissimilarity matrices, as heat maps and as maps of thumbnails."""

import math
import posixpath
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from cisbop.arrays import Floats
from cisbop.charts.figures import INK, MUTED, PAPER, add_title, set_fonts, shortened

_MOST_CELLS, _MOST_LABELS, _MOST_POINTS = 1000, 60, 2000


def draw_heat_maps(names: Sequence[str], matrices: Mapping[str, Floats]) -> Figure:
    """Each matrix with its pictures in order. They are named if few, or else their folders are."""
    figure, panels = _panels(len(matrices), (8.4, 7.4))
    places, labels = _ticks(names)
    labels = [shortened(label, 1.3, 7) for label in labels]
    extent = (-0.5, len(names) - 0.5, len(names) - 0.5, -0.5)
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        # The diagonal's zeros would otherwise use up most of the colours.
        cells = _reduced(matrix)
        least = cells[~np.eye(len(cells), dtype=bool)].min()
        image = axes.imshow(cells, "magma", vmin=0.9 * least, extent=extent)
        if labels:
            axes.set_xticks(places, labels, rotation=90)
            axes.set_yticks(places, labels)
        else:
            axes.set_xlabel("pictures in order of name, from 0", color=MUTED)
        axes.tick_params(labelsize=7, color=MUTED)
        figure.colorbar(image, ax=axes, shrink=0.7, extend="min", label="dissimilarity")
        add_title(axes, title, f"{len(names):,} pictures", inches=5.5)
    return set_fonts(figure)


def draw_maps(matrices: Mapping[str, Floats], picture: Callable[[int], Image.Image]) -> Figure:
    """Each matrix's pictures on a plane. One that would hide another is left as a dot."""
    figure, panels = _panels(len(matrices), (10, 10))
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        rows = np.unique(np.linspace(0, len(matrix) - 1, _MOST_POINTS).round().astype(np.intp))
        points, share = classical_scaling(matrix[np.ix_(rows, rows)])
        side = (np.ptp(points, axis=0).max() or 1) / np.clip(1.5 * len(rows) ** 0.5, 7, 22)
        drawn = _apart(points, 0.75 * side)
        dots = np.delete(points, drawn, axis=0)
        axes.plot(*dots.T, "o", color=INK, ms=3.5, mec=PAPER, mew=0.6, zorder=3)
        for at in drawn:
            image = picture(int(rows[at]))
            image.thumbnail((200, 200))
            (x, y), (wide, high) = points[at], np.multiply(image.size, side / 2 / max(image.size))
            axes.imshow(image, extent=(x - wide, x + wide, y - high, y + high), zorder=2)
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        low, top = middle + np.array([[-1], [1]]) * (np.ptp(points, axis=0).max() / 2 + 0.6 * side)
        axes.set(xlim=(low[0], top[0]), ylim=(low[1], top[1]), xticks=(), yticks=())
        axes.spines[:].set_color(MUTED)
        which = f"{len(rows):,} of " * (len(rows) < len(matrix)) + f"{len(matrix):,} pictures"
        note = f"Classical scaling of {which}. The plane holds {share:.0%} of their variance."
        note += f" Dots stand for {len(dots):,} that would hide others." * bool(len(dots))
        add_title(axes, title, note, inches=9)
    return set_fonts(figure)


def classical_scaling(matrix: Floats) -> tuple[Floats, float]:
    """Points (pictures, 2) whose distances follow a matrix, and the share of variance they hold.

    The method is Torgerson's (1952). The share is of the positive eigenvalues.
    """
    products = -0.5 * matrix.astype(np.float64) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    return vectors[:, :2] * values[:2] ** 0.5, float(values[:2].sum() / (values.sum() or 1))


def _panels(count: int, inches: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = math.ceil(count**0.5)
    rows = math.ceil(count / columns)
    size = (columns * inches[0], rows * inches[1])
    figure = Figure(figsize=size, layout="constrained", facecolor=PAPER)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _ticks(names: Sequence[str]) -> tuple[list[float], list[str]]:
    if len(names) <= _MOST_LABELS:
        return list(map(float, range(len(names)))), list(names)
    runs = [(folder, len(list(run))) for folder, run in groupby(names, posixpath.dirname)]
    if not 1 < len(runs) <= _MOST_LABELS:
        return [], []
    folders, sizes = zip(*runs, strict=True)
    return (np.cumsum(sizes) - np.add(sizes, 1) / 2).tolist(), list(folders)


def _reduced(matrix: Floats) -> Floats:
    """The means of blocks, so that a large matrix has no more cells than a figure can show."""
    side = min(len(matrix), _MOST_CELLS)
    image = Image.fromarray(matrix.astype(np.float32, copy=False))
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


def _apart(points: Floats, gap: float) -> list[int]:
    """Some of the points, of which no two are within `gap` both across and down."""
    free, chosen = np.ones(len(points), dtype=bool), []
    for at, point in enumerate(points):
        if free[at]:
            chosen.append(at)
            free &= np.abs(points - point).max(axis=1) >= gap
    return chosen
