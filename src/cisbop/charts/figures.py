"""What all figures share: colours, fonts for any script, labels that fit, and saving."""

import io
import logging
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from matplotlib import font_manager, rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from cisbop.errors import QueryError
from cisbop.files import output_path, write_file
from cisbop.text import printable

_FORMATS = ("png", "svg", "pdf")
INK, MUTED, ACCENT, PAPER = "#1c1c1c", "#6b6b6b", "#c2410c", "#ffffff"
GRID = "#e6e6e6"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_CREATOR = "cisbop"
# The creator, as PNG, SVG and PDF spell it.
_OUR_MARK = re.compile(rb"Creator\0cisbop|<dc:title>cisbop</dc:title>|/Creator \(cisbop\)")

_POINTS_AN_INCH = 72
_LEGEND_POINTS, _LEGEND_LINE_INCHES, _KEY_INCHES = 9.5, 0.21, 0.75
_MOST_LINES = 3


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its file's name says."""
    file = figure_path(path)
    write_file(file, render(figure, file.suffix[1:].lower()))


def figure_path(path: Path) -> Path:
    """`path`, if a figure may be saved there: ``--sheet a.png b.png`` must not cost a picture."""
    suffixes = [f".{kind}" for kind in _FORMATS]
    return output_path(path, suffixes, _is_ours, QueryError, "is a file that cisbop did not draw")


def render(figure: Figure, kind: str = "png") -> bytes:
    with rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3.
        figure.savefig(file := io.BytesIO(), format=kind, dpi=130, metadata={"Creator": _CREATOR})
    return file.getvalue()


def _is_ours(path: Path) -> bool:
    return bool(_OUR_MARK.search(path.read_bytes()))


class _Font(NamedTuple):
    """An installed font, and the code points that it can draw."""

    family: str
    path: str
    characters: frozenset[int]


def _legible(name: str) -> str:
    """`name` on one line. What no installed font can draw is spelled in Latin letters."""
    from anyascii import anyascii

    text = unicodedata.normalize("NFC", printable(name))
    _, missing = _fallbacks(text)
    if missing:
        _warn_once()
    return "".join(anyascii(each) if ord(each) in missing else each for each in text)


def set_fonts(figure: Figure) -> Figure:
    """Give each text of a finished figure the fonts that it needs, and take none for a formula."""
    for text in figure.findobj(Text):
        text.set(parse_math=False, fontfamily=_families(text.get_text()))
    return figure


def _families(text: str) -> list[str]:
    """The font families that draw `text`, in the order in which they are tried."""
    fonts, _ = _fallbacks(text.replace("\n", ""))
    return [*rcParams["font.family"], *map(_registered, fonts)]


def _fallbacks(text: str) -> tuple[list[_Font], set[int]]:
    """The few fonts that cover what the default one lacks of `text`, and what none covers."""
    default = _read_font(font_manager.findfont(font_manager.FontProperties()))
    missing, fonts = set(map(ord, text)) - default.characters, []
    while missing:
        best = max(_installed(), key=lambda font: len(missing & font.characters), default=default)
        if not missing & best.characters:
            break
        missing -= best.characters
        fonts.append(best)
    return fonts, missing


@cache
def _installed() -> list[_Font]:
    """One font a family, regular and sans-serif ones first.

    Matplotlib's own list is not used, since it misses whatever was installed after its first run.
    """
    found = []
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError, NotImplementedError):  # Such as fonts of bitmaps.
            entry = font_manager.ttfFontProperty(FT2Font(path))
            is_regular = entry.style == "normal" and entry.weight in (400, "normal")
            found.append((not is_regular, "Sans" not in entry.name, entry.name, path))
    first_path: dict[str, str] = {}
    for *_, family, path in sorted(found):
        first_path.setdefault(family, path)
    # macOS hides its system fonts behind a dot. One of them draws a box for every character.
    hidden = (".", "LastResort", "Last Resort")
    return [
        _read_font(path) for family, path in first_path.items() if not family.startswith(hidden)
    ]


@cache
def _read_font(path: str) -> _Font:
    font = FT2Font(path)
    return _Font(font_manager.ttfFontProperty(font).name, path, frozenset(font.get_charmap()))


@cache
def _registered(font: _Font) -> str:
    font_manager.fontManager.addfont(font.path)
    return font.family


@cache
def _warn_once() -> None:
    logging.getLogger(__name__).warning(
        "No installed font can draw some names, so they are spelled in Latin letters: "
        "install one for their script, such as a Noto font"
    )


def _text_width(text: str, points: float) -> float:
    """Of one line in a font of this size, in inches."""
    font = FontProperties(family=_families(text), size=points)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / _POINTS_AN_INCH


def shortened(name: str, inches: float, points: float) -> str:
    """`name` made legible, with its middle left out if it is wider than `inches`."""
    whole = text = _legible(name)
    kept = len(whole)
    while kept > 2 and (wide := _text_width(text, points)) > inches:
        kept = max(2, min(kept - 1, int(kept * inches / wide)))
        text = f"{whole[: kept // 2]}…{whole[kept // 2 - kept :]}"
    return text


def wrapped(name: str, inches: float, points: float) -> str:
    """`name` made legible, on a few lines that are no wider than `inches`."""
    rest, lines = _legible(name), list[str]()
    while len(lines) < _MOST_LINES - 1 and (wide := _text_width(rest, points)) > inches:
        end = int(len(rest) * inches / wide)
        while _text_width(rest[:end], points) > inches:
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
    names = [_legible(str(key.get_label())) for group in groups for key in group]
    widest = max(_text_width(name, _LEGEND_POINTS) for name in names)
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
