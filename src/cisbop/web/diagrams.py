"""The numbers behind the charts of a picture's cues, in a form that a page can draw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import Display, dkl_matrix
from cisbop.cues import chroma, fourier, layout, texture, tones, variety

THESIS_CUES = ("chroma", "luminance", "fourier")
LOOK_CUES = ("tones", "centre", "layout", "texture", "lines", "variety")

_GREY = "#8a8a8a"
_LIGHTNESSES = ("black", "dark", "middle", "light", "white")
_HUES = ("red", "yellow", "green", "blue")
_SHAPES = {
    "light spots": ("lightspot",),
    "light streaks": ("lightline",),
    "saddles": ("lightsaddle", "saddle", "darksaddle"),
    "dark streaks": ("darkline",),
    "dark spots": ("darkspot",),
}
_MEASURES = {"lightness": "lum", "red, green": "rg", "yellow, blue": "yb", "detail": "detail"}


@dataclass
class Bin:
    """A bin's share of the pixels, and the colour at its middle."""

    share: float
    hex: str


@dataclass
class Bar:
    """One bar of a chart, stacked from its bins."""

    label: str
    bins: list[Bin]


@dataclass
class Cell:
    """A cell's mean colour, and the way that its edges run.

    `angle` is in radians, anticlockwise from level. `strength` is 0 if the edges run every way,
    and 1 if all run alike.
    """

    hex: str
    angle: float
    strength: float


@dataclass
class Charts:
    """A picture's cues as charts.

    `colours` and `spectrum` hold the thesis's bins (its Figs. 2 and 3) in rings from the centre
    outwards, each ring anticlockwise. `colours` starts with grey, and each ring at red. `spectrum`
    holds ln energy over 180°. `bars` sums up each other cue, by its name, and `layout` holds that
    cue's cells in rows. A cue that is yet to be computed is left out of these two.
    """

    colours: list[list[Bin]]
    black: float
    white: float
    spectrum: list[list[float]]
    bars: dict[str, list[Bar]]
    layout: list[list[Cell]] | None


def charts(vectors: Mapping[str, Floats], display: Display) -> Charts:
    """From a picture's vectors of all `THESIS_CUES`, and of any `LOOK_CUES`."""
    shares, luminances, spectrum = (vectors[name] for name in THESIS_CUES)
    bins = _chroma_bins(shares, luminances, display)
    rings = [bins[start:][:n] for start, n in zip(chroma.RING_START, chroma.SECTORS, strict=True)]
    summaries = {
        "tones": lambda vector: _tone_bars(vector, display),
        "centre": lambda vector: _tone_bars(vector, display),
        "texture": _texture_bars,
        "lines": _line_bars,
        "variety": _variety_bars,
    }
    bars = {name: summary(vectors[name]) for name, summary in summaries.items() if name in vectors}
    return Charts(
        colours=rings[::-1],
        black=float(shares[chroma.BLACK]),
        white=float(shares[chroma.WHITE]),
        spectrum=[ring.tolist() for ring in np.split(spectrum, fourier.RING_START[1:])],
        bars=bars | {"luminance": _luminance_bars(shares, luminances, display)},
        layout=_cells(vectors["layout"], display) if "layout" in vectors else None,
    )


def _chroma_middles() -> Floats:
    """The middle of each of chroma's bins but black and white, as rg + i·yb."""
    middles = np.concatenate(
        [
            0.7 * 0.5**ring * np.exp(2j * np.pi * (np.arange(sectors) + 0.5) / sectors)
            for ring, sectors in enumerate(chroma.SECTORS)
        ]
    )
    middles[chroma.GREY] = 0
    return middles


def _chroma_bins(shares: Floats, luminances: Floats, display: Display) -> list[Bin]:
    """Each bin has the colour of its middle, at the mean luminance of its pixels."""
    middles = _chroma_middles()
    colours = _hexes(luminances[: len(middles)], middles, display)
    return list(map(Bin, shares.tolist(), colours))


def _luminance_bars(shares: Floats, luminances: Floats, display: Display) -> list[Bar]:
    """The mean luminance of the pixels near each main hue, or 0 where there are next to none."""
    middles = _chroma_middles()
    shares, luminances = shares[: len(middles)], luminances[: len(middles)]
    hues = 1j ** np.arange(len(_HUES))
    weights = shares * np.clip((middles * hues[:, None].conj()).real, 0, None)
    means = weights @ luminances / (weights.sum(axis=1) + 1e-4)
    colours = _hexes(means, 0.2 * hues, display)
    bins = map(Bin, means.tolist(), colours)
    return [Bar(hue, [each]) for hue, each in zip(_HUES, bins, strict=True)]


def _tone_bars(amounts: Floats, display: Display) -> list[Bar]:
    """A bar for each lightness, lightest first, with its colours in the order of their hues."""
    steps = np.linspace(-tones.REACH, tones.REACH, tones.STEPS)
    colours = _expanded((steps[:, None] + 1j * steps).ravel())
    by_hue = np.argsort(np.angle(colours))
    # The vectors hold cube roots. In `centre`, those below 0 are colours of the surround.
    shares = amounts.clip(0).reshape(tones.LIGHTNESSES, -1)[:, by_hue] ** 3
    lightnesses = np.linspace(0.05, 0.95, tones.LIGHTNESSES)
    bars = []
    for label, lightness, row in zip(
        _LIGHTNESSES, lightnesses, shares / shares.sum().clip(1e-9), strict=True
    ):
        hexes = _hexes(np.full(len(row), lightness), colours[by_hue], display)
        bins = map(Bin, row.tolist(), hexes)
        bars.append(Bar(label, [each for each in bins if each.share > 0.001]))
    return bars[::-1]


def _texture_bars(roots: Floats) -> list[Bar]:
    amounts = np.square(roots).reshape(len(texture.SCALES), len(texture.SHAPES), -1).sum((0, 2))
    of_shape = dict(zip(texture.SHAPES, amounts, strict=True))
    return _plain_bars(_SHAPES, [sum(map(of_shape.__getitem__, same)) for same in _SHAPES.values()])


def _line_bars(roots: Floats) -> list[Bar]:
    shares = np.square(roots).reshape(-1, texture.UPRIGHT_STEPS, texture.SLANT_STEPS).mean(axis=0)
    middle = texture.UPRIGHT_STEPS // 2
    level, neither, upright = shares[:middle], shares[middle], shares[middle + 1 :]
    amounts = [level.sum(), upright.sum(), neither[1:].sum(), neither[0]]
    return _plain_bars(("level", "upright", "slanted", "every way"), amounts)


def _variety_bars(vector: Floats) -> list[Bar]:
    """About how far each measure spreads, in multiples of its spread in a typical photograph."""
    logarithms = dict(zip(variety.VARIETY.bins, _unnormalised(vector, variety.HALF), strict=True))
    spreads = [np.exp(logarithms[f"{name}_{name}"] / 2) for name in _MEASURES.values()]
    return _plain_bars(_MEASURES, spreads)


def _cells(vector: Floats, display: Display) -> list[list[Cell]]:
    maps = _unnormalised(vector, layout.HALF).reshape(len(layout.MAPS), layout.CELLS, -1)
    lum, rg, yb, upright, rising = (maps / layout.GAINS).reshape(len(maps), -1)
    hexes = _hexes(lum + layout.MID_GREY, _expanded(rg + 1j * yb), display)
    # The maps hold twice the angle of the slope, which is square to the edge and has y downwards.
    doubled = -upright + 1j * rising
    cells = list(
        map(Cell, hexes, (np.angle(doubled) / 2).tolist(), abs(doubled).clip(0, 1).tolist())
    )
    return [cells[start:][: layout.CELLS] for start in range(0, len(cells), layout.CELLS)]


def _plain_bars(labels: Iterable[str], amounts: Sequence[float]) -> list[Bar]:
    pairs = zip(labels, amounts, strict=True)
    return [Bar(label, [Bin(float(amount), _GREY)]) for label, amount in pairs]


def _unnormalised(vector: Floats, half: float) -> Floats:
    """The inverse of `pooling.normalised`."""
    longer: Floats = vector * half / np.sqrt(max(1 - np.square(vector).sum(), 1e-3))
    return longer


def _expanded(colours: Floats) -> Floats:
    """The inverse of `tones.compressed`, for colours given as rg + i·yb."""
    expanded: Floats = colours * tones.HALF_SATURATION / (1 - abs(colours).clip(0, 0.9))
    return expanded


def _hexes(luminances: Floats, colours: Floats, display: Display) -> list[str]:
    """The nearest #rrggbb to each luminance and colour, the latter given as rg + i·yb."""
    dkl = np.column_stack([luminances, colours.real, colours.imag])
    light = np.clip(dkl @ np.linalg.inv(dkl_matrix(display)).T, 0, 1)
    return [
        "#" + code.tobytes().hex() for code in display.code_values(light).round().astype(np.uint8)
    ]
