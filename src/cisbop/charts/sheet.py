"""A contact sheet: the query, its matches, and how distinctive it is (thesis Figs. 4 to 6)."""

import math
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from cisbop.charts.figures import ACCENT, INK, MUTED, set_fonts, shortened, wrapped
from cisbop.colour.swatches import parse_palette
from cisbop.decoding.resizing import cut_region
from cisbop.descriptors import open_picture
from cisbop.errors import CisbopError
from cisbop.examples import fetch
from cisbop.query import Example, Hit, Query, Region
from cisbop.search.examples import Distribution
from cisbop.sources import locate
from cisbop.sources.locations import name_of

_MOST_TILES = 120

# Inches.
_TILE_WIDTH, _TILE_HEIGHT, _CAPTION, _GAP, _CHART_HEIGHT = 2.0, 1.5, 0.42, 0.12, 1.75


class Tile(NamedTuple):
    """A picture and the two lines below it. Without a picture, the tile shows its `text`."""

    image: Image.Image | None
    caption: str
    name: str
    is_query: bool = False
    text: str = "offline"


def draw_sheet(
    query: Query,
    hits: Sequence[Hit],
    preview: Callable[[int], bytes],
    distributions: Sequence[Distribution] = (),
    id_at: Callable[[str], int | None] = lambda location: None,
) -> Figure:
    """A tile for each part of the query, and for the first `_MOST_TILES` hits.

    `preview` gives the JPEG of a catalogue entry, and `id_at` the entry at a location.
    """
    tiles = [
        Tile(_opened(example, preview, id_at), role, _name(example), is_query=True)
        for role, examples in (("query", query.like), ("unlike", query.unlike))
        for example in examples
    ]
    if query.text:
        tiles.append(Tile(None, "words", "", is_query=True, text=query.text))
    if query.sketch is not None:
        sketch = _opened(query.sketch, preview, id_at)
        tiles.append(Tile(sketch, "sketch", _name(query.sketch), is_query=True))
    if query.palette:
        tiles.append(Tile(_palette_image(query.palette), "palette", query.palette, is_query=True))
    for hit in hits[:_MOST_TILES]:
        shared = "" if hit.colours_shared is None else f"  ·  {hit.colours_shared:.0f}% colours"
        caption = f"{hit.rank}.  {hit.score:+.2f}{shared}"
        tiles.append(Tile(_opened(hit.id, preview, id_at), caption, name_of(hit.location)))
    return draw_tiles(tiles, [each for each in distributions if len(each.distances) > 1])


def draw_tiles(tiles: Sequence[Tile], distributions: Sequence[Distribution] = ()) -> Figure:
    """Tiles in rows, uncropped on grey, and below them a histogram for each distribution."""
    columns = 4 if len(tiles) <= 12 else 6 if len(tiles) <= 48 else 10
    chart_columns = min(columns, len(distributions)) or 1
    if len(distributions) > columns:
        chart_columns = math.ceil(len(distributions) / math.ceil(len(distributions) / columns))
    width = columns * (_TILE_WIDTH + _GAP) + _GAP
    tiles_height = math.ceil(len(tiles) / columns) * (_TILE_HEIGHT + _CAPTION + _GAP) + _GAP
    height = tiles_height + math.ceil(len(distributions) / chart_columns) * _CHART_HEIGHT
    figure = Figure(figsize=(width, height), facecolor="#f2f2f2")

    def place(left: float, top: float, wide: float, high: float) -> Axes:
        return figure.add_axes(
            (left / width, 1 - (top + high) / height, wide / width, high / height)
        )

    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        left = _GAP + column * (_TILE_WIDTH + _GAP)
        top = _GAP + row * (_TILE_HEIGHT + _CAPTION + _GAP)
        _draw_tile(place(left, top, _TILE_WIDTH, _TILE_HEIGHT), tile)
    for index, distribution in enumerate(distributions):
        row, column = divmod(index, chart_columns)
        wide, top = (width - _GAP) / chart_columns, tiles_height + row * _CHART_HEIGHT
        axes = place(column * wide + 2 * _GAP, top + 0.3, wide - 3 * _GAP, _CHART_HEIGHT - 0.8)
        _draw_distribution(axes, distribution)
    return set_fonts(figure)


def _draw_tile(axes: Axes, tile: Tile) -> None:
    axes.set(xticks=(), yticks=(), facecolor="#dcdcdc")
    axes.spines[:].set(color=ACCENT, linewidth=2, visible=tile.is_query)
    if tile.image is None:
        text = wrapped(tile.text, _TILE_WIDTH - 0.2, 10)
        axes.text(0, 0, text, ha="center", va="center", color=INK if tile.is_query else MUTED)
    else:
        scale = min(_TILE_WIDTH / tile.image.width, _TILE_HEIGHT / tile.image.height)
        x, y = np.multiply(tile.image.size, scale / 2)
        axes.imshow(tile.image, extent=(-x, x, -y, y))
    axes.set(xlim=(-_TILE_WIDTH / 2, _TILE_WIDTH / 2), ylim=(-_TILE_HEIGHT / 2, _TILE_HEIGHT / 2))
    name = shortened(tile.name, _TILE_WIDTH, 7.5)
    lines = [(tile.caption, -0.13, 9, ACCENT if tile.is_query else INK), (name, -0.235, 7.5, MUTED)]
    for text, y, size, ink in lines:
        axes.text(0, y, text, transform=axes.transAxes, fontsize=size, color=ink)


def _draw_distribution(axes: Axes, distribution: Distribution) -> None:
    label, distances, distinctiveness = distribution
    axes.hist(distances, bins=40, range=(0, float(distances.max()) or 1), color="#8a8a8a")
    axes.axvline(distances.mean(), color=ACCENT, linewidth=1)
    axes.set(yticks=(), facecolor="none")
    axes.set_title(f"{label}: distinctiveness {distinctiveness:.1f}", fontsize=9, loc="left")
    axes.set_xlabel(
        f"distance to {len(distances):,} pictures, and its mean", fontsize=8, color=MUTED
    )
    axes.tick_params(labelsize=7.5, colors=MUTED)
    axes.spines[["left", "top", "right"]].set_visible(False)


def _name(example: Example) -> str:
    if isinstance(example, Region):
        return f"part of {_name(example.picture) or 'a picture'}"
    return name_of(locate(example)) if isinstance(example, str | os.PathLike) else ""


def _opened(
    example: Example, preview: Callable[[int], bytes], id_at: Callable[[str], int | None]
) -> Image.Image | None:
    try:
        content, _, box, _ = fetch(example, id_at)
        image = open_picture(preview(content) if isinstance(content, int) else content)
    except CisbopError:
        return None
    image = cut_region(image, box) if box else image
    image.thumbnail((480, 480))
    return image


def _palette_image(palette: str) -> Image.Image:
    wanted = [swatch.colour for swatch in parse_palette(palette) if swatch.share != 0]
    stripes = Image.fromarray(np.array([wanted or [(220, 220, 220)]], dtype=np.uint8))
    return stripes.resize((400, 300), Image.Resampling.NEAREST)
