"""Names in any script. Matplotlib's own font lacks many, so the computer's fonts fill in."""

import logging
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from cisbop.text import printable


class Font(NamedTuple):
    """An installed font, and the code points that it can draw."""

    family: str
    path: str
    characters: frozenset[int]


def legible(name: str) -> str:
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
        text.set(parse_math=False, fontfamily=families(text.get_text()))
    return figure


def families(text: str) -> list[str]:
    """The font families that draw `text`, in the order in which they are tried."""
    fonts, _ = _fallbacks(text.replace("\n", ""))
    return [*rcParams["font.family"], *map(_registered, fonts)]


def _fallbacks(text: str) -> tuple[list[Font], set[int]]:
    """The few fonts that cover what the default one lacks of `text`, and what none covers."""
    default = _read(font_manager.findfont(font_manager.FontProperties()))
    missing, fonts = set(map(ord, text)) - default.characters, []
    while missing:
        best = max(_installed(), key=lambda font: len(missing & font.characters), default=default)
        if not missing & best.characters:
            break
        missing -= best.characters
        fonts.append(best)
    return fonts, missing


@cache
def _installed() -> list[Font]:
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
    return [_read(path) for family, path in first_path.items() if not family.startswith(hidden)]


@cache
def _read(path: str) -> Font:
    font = FT2Font(path)
    return Font(font_manager.ttfFontProperty(font).name, path, frozenset(font.get_charmap()))


@cache
def _registered(font: Font) -> str:
    font_manager.fontManager.addfont(font.path)
    return font.family


@cache
def _warn_once() -> None:
    logging.getLogger(__name__).warning(
        "No installed font can draw some names, so they are spelled in Latin letters: "
        "install one for their script, such as a Noto font"
    )
