"""Every mark lies within its axes, every text within its figure, and no letter is a box."""

import warnings

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text

import cisbop
from cisbop.charts import figures
from cisbop.charts.choices import (
    Curve,
    Law,
    Scale,
    Share,
    draw_agreement,
    draw_evaluation,
    draw_preferences,
)
from cisbop.charts.figures import render
from cisbop.charts.matrices import draw_heat_maps, draw_maps
from cisbop.charts.sheet import Tile, draw_sheet, draw_tiles
from tests.photos import photo

LONG = "A convolutional network trained on objects, penultimate layer, $x$ " * 2
NAMES = [LONG, "W" * 300, "色と形の類似度" * 9, "रंग और आकार"]


def assert_marks_within_axes(figure):
    for axes in figure.axes:
        drawn = [line.get_xydata() for line in axes.lines if line.get_transform() == axes.transData]
        bars = [
            each for each in axes.collections if isinstance(each, LineCollection | PolyCollection)
        ]
        drawn += [path.vertices for each in bars for path in each.get_paths()]
        for points in drawn:
            assert axes.get_visible()
            for values, limits in zip(points.T, (axes.get_xlim(), axes.get_ylim()), strict=True):
                assert min(limits) <= values.min() <= values.max() <= max(limits)


def charts(names):
    ratios, votes = np.array([-8.0, -1, 2]), np.array([900, 90, 30])
    matrix, shares = 1 - np.eye(len(names)), [Share(name, 0.9, 0.1, 1.0) for name in names]
    return [
        draw_preferences(
            [Curve(n, [(1, 0.7, 0.1), ("random", 0.1, 0.2)]) for n in names], LONG, LONG
        ),
        draw_evaluation(
            shares,
            Scale(LONG[:20], 0.5, (0.6, 0.7)),
            [Law(name, ratios, votes, -0.2, -0.4, 0.1) for name in names],
        ),
        draw_agreement(shares, Scale("Share", 1 / 3, between_observers=0.02), LONG, LONG),
        draw_heat_maps(names, {names[0]: matrix}),
        draw_maps({names[0]: matrix}, photo),
        draw_tiles([Tile(photo(0), "1.", name) for name in names]),
    ]


RATES = st.tuples(
    st.sampled_from([1, 5, 50, 100_000, "random"]), st.floats(0, 1), st.none() | st.floats(0, 0.5)
)


@settings(max_examples=15)
@given(st.lists(st.lists(RATES, min_size=1, max_size=4), min_size=1, max_size=3), st.floats(-1, 1))
def test_every_rate_and_error_bar_is_within_the_axes(series, slope):
    curves = [Curve("name", points, (0.5, slope)) for points in series]
    assert_marks_within_axes(draw_preferences(curves, "title"))


def test_long_names_in_any_script_stay_inside_every_chart():
    for figure in charts(NAMES):
        with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box.
            FigureCanvasAgg(figure).draw()
        if figure.legends:
            assert_marks_within_axes(figure)
        whole = figure.get_tightbbox()
        assert min(whole.x0, whole.y0) >= 0
        assert (whole.max <= figure.get_size_inches()).all()


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def write_font(path, characters):
    """A font of its own family, in which each of `characters` is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


@pytest.fixture
def install(monkeypatch):
    """Make some files the computer's only fonts."""
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    figures._installed.cache_clear()
    yield lambda *paths: monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    figures._installed.cache_clear()


def test_installed_fonts_draw_the_name_itself(install, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    install(
        write_font(tmp_path / "TestJapanese.ttf", "ねこ猫"),
        write_font(tmp_path / "TestHindi.ttf", "बिल्ली"),
        str(tmp_path / "broken.ttf"),
    )
    name = "ねこ猫 बिल्ली.jpg"
    figure = draw_tiles([Tile(photo(0), "1.", name)])
    assert name in texts(figure)
    with warnings.catch_warnings(action="error"):
        for kind in ("png", "svg", "pdf"):
            render(figure, kind)


def test_without_a_font_a_name_is_spelled_in_latin_letters(install, caplog):
    install()
    figures._warn_once.cache_clear()
    assert "neko é δ.jpg" in texts(draw_tiles([Tile(None, "1.", "ねこ é δ.jpg")]))
    assert "install one for their script" in caplog.text


def test_a_sheet_shows_every_part_of_a_query():
    region = cisbop.Region(photo(0), 0, 0, 0.5, 0.25)
    query = cisbop.Query([region], text="at night", sketch=photo(1), palette="teal")
    figure = draw_sheet(query, [], preview=None)
    assert figure.axes[0].images[0].get_size() == (32, 96)
    assert all(word in texts(figure) for word in ("at night", "sketch", "teal"))
