"""One picture as the thesis sees it: its Figures 1 to 3."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch, Rectangle, Wedge

from cisbop.arrays import Floats, Mask, Pixels
from cisbop.charts.figures import INK, MUTED
from cisbop.colour.display import Display, dkl_matrix, to_dkl
from cisbop.cues import chroma, fourier
from cisbop.decoding.resizing import working_picture
from cisbop.descriptors import describe, open_picture
from cisbop.query import Picture

_PLOT_CELLS = 240
_BACKGROUND = "#777777"


def draw_description(picture: Picture, display: Display) -> Figure:
    """The picture, its chromaticities, and its chroma, luminance and Fourier bins."""
    image, vectors = open_picture(picture), describe(picture, "thesis", display)
    figure = Figure(figsize=(12, 8.8), layout=ConstrainedLayoutEngine(h_pad=0.12))
    axes = figure.subplot_mosaic([["picture", "picture", "plane"], ["chroma", "lum", "fourier"]])
    axes["picture"].imshow(image)
    _chromaticities(axes["plane"], working_picture(image, 240), display)
    _shares(axes["chroma"], vectors["chroma"])
    _luminances(axes["lum"], vectors["luminance"], vectors["chroma"] > 0, display)
    _spectrum(axes["fourier"], vectors["fourier"])
    for name in ("picture", "chroma", "lum", "fourier"):
        axes[name].set_axis_off()
    return figure


def _chromaticities(axes: Axes, pixels: Pixels, display: Display) -> None:
    """Each pixel at its (rg, yb), in the mean colour of those that fall on one spot."""
    codes = pixels.reshape(-1, 3)
    _, rg, yb = to_dkl(codes, display).T
    edges = np.linspace(-1, 1, _PLOT_CELLS + 1)
    counts = np.histogram2d(yb, rg, edges)[0]
    sums = [np.histogram2d(yb, rg, edges, weights=code / 255)[0] for code in codes.T]
    spots = np.dstack([*(np.array(sums) / np.maximum(counts, 1)), counts > 0]).clip(0, 1)
    axes.imshow(spots, origin="lower", extent=(-1, 1, -1, 1), interpolation="nearest")
    lines = [Wedge((0, 0), 0.5**ring, *arc, width=0.5 ** (ring + 1)) for ring, arc in _hue_arcs()]
    axes.add_collection(PatchCollection(lines, facecolor="none", edgecolor="#ffffff55", lw=0.4))
    axes.set(facecolor="#303030", xticks=(-1, 0, 1), yticks=(-1, 0, 1))
    axes.set(xlabel="greenish  ←  rg  →  reddish", ylabel="bluish  ←  yb  →  yellowish")
    _title(axes, "Chromaticities in DKL space", "under the grid of colour bins")


def _shares(axes: Axes, shares: Floats) -> None:
    _colour_bins(axes, np.repeat(shares[:, None] / shares.max(), 3, axis=1))
    _title(axes, "chroma: each bin's share", f"white is the largest, {shares.max():.0%}")


def _luminances(axes: Axes, luminances: Floats, filled: Mask, display: Display) -> None:
    """Each bin in its own hue and saturation, at the mean luminance of its pixels."""
    centres = [0.7 * 0.5**ring * np.exp(1j * np.radians(np.mean(arc))) for ring, arc in _hue_arcs()]
    chromatic = np.array([*centres, 0, 0, 0])
    dkl = np.column_stack([luminances, chromatic.real, chromatic.imag])
    light = np.clip(dkl @ np.linalg.inv(dkl_matrix(display)).T, 0, 1)
    codes = display.code_values(light) / 255
    _colour_bins(axes, np.column_stack([codes, filled]))
    _title(axes, "luminance: each bin's mean", "empty bins are left blank")


def _colour_bins(axes: Axes, colours: Floats) -> None:
    """The rings are drawn equally wide, so that saturation runs on a logarithmic scale."""
    rings = [Wedge((0, 0), 7 - ring, *arc, width=1) for ring, arc in _hue_arcs()]
    ends = [Rectangle((x, -7), 1.3, 1.3) for x in (-7, 5.7)]
    _fill(axes, [*rings, Wedge((0, 0), 1, 0, 360), *ends], colours)
    for x, name in ((-6.35, "black"), (6.35, "white")):
        axes.text(x, -5.55, name, ha="center", va="bottom", fontsize=8, color=MUTED)


def _spectrum(axes: Axes, bins: Floats) -> None:
    """The five outer rings, twice over, since a spectrum is symmetric about its centre."""
    outer = bins[fourier.SECTORS[0] :]
    greys = (outer - outer.min()) / (np.ptp(outer) or 1)
    wedges = [
        Wedge(
            (0, 0),
            (ring + 1) * 7 / 6,
            *(turn + np.array([s - 0.5, s + 0.5]) * 180 / sectors),
            width=7 / 6,
        )
        for turn in (0, 180)
        for ring, sectors in enumerate(fourier.SECTORS[1:], 1)
        for s in range(sectors)
    ]
    _fill(axes, wedges, np.tile(greys[:, None], (2, 3)))
    axes.text(0, 0, "not\nused", ha="center", va="center", fontsize=8, color=MUTED)
    _title(
        axes, "fourier: each bin's log energy", "from 1 to 32 cycles outwards; white is the most"
    )


def _hue_arcs() -> Iterator[tuple[int, tuple[float, float]]]:
    """The ring and the arc in degrees of each of the 126 bins that have a hue."""
    for ring, sectors in enumerate(chroma.SECTORS[:-1].tolist()):
        for sector in range(sectors):
            yield ring, (360 * sector / sectors, 360 * (sector + 1) / sectors)


def _fill(axes: Axes, patches: "list[Patch] | list[Wedge]", colours: Floats) -> None:
    axes.add_collection(PatchCollection(patches, facecolor=colours, edgecolor=_BACKGROUND, lw=0.4))
    axes.set(xlim=(-7.1, 7.1), ylim=(-7.1, 7.1), aspect="equal")


def _title(axes: Axes, title: str, note: str) -> None:
    axes.set_title(title, color=INK, fontsize=11, pad=18)
    axes.text(0.5, 1.015, note, transform=axes.transAxes, ha="center", fontsize=9, color=MUTED)
