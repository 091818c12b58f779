"""Colours as people write them, such as ``teal=60,#ff7f00=10,red=0``."""

import re
from typing import NamedTuple

from cisbop.errors import QueryError

_MOST_COLOURS = 16

_HEX = re.compile("#?([0-9a-f]{3}|[0-9a-f]{6})")
_PERCENT = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*%?")


class Swatch(NamedTuple):
    """An sRGB colour and its share of a picture: from 0 to 1, or None for "plenty"."""

    colour: tuple[int, int, int]
    share: float | None

    @property
    def hex(self) -> str:
        """The colour as ``#rrggbb``."""
        return "#" + bytes(self.colour).hex()


def parse_palette(text: str) -> tuple[Swatch, ...]:
    """The swatches in a list of CSS names or hex colours, each with an optional ``=percent``."""
    entries = [entry for entry in text.split(",") if entry.strip()]
    if not entries:
        raise QueryError("the palette is empty: write it like teal=60,#ff7f00=10,red=0")
    if len(entries) > _MOST_COLOURS:
        raise QueryError(f"a palette has at most {_MOST_COLOURS} colours, not {len(entries):,}")
    swatches = tuple(map(_swatch, entries))
    percents = [100 * swatch.share for swatch in swatches if swatch.share]
    # Rounding can add nearly half a percent to each of the shares that make up a whole.
    if percents and round(sum(percents), 6) >= 100 + len(percents) / 2:
        raise QueryError(f"the palette's shares add up to {sum(percents):g}%, which is over 100")
    return swatches


def _swatch(entry: str) -> Swatch:
    name, equals, percent = (part.strip() for part in entry.partition("="))
    colour = _colour(name)
    if not equals:
        return Swatch(colour, None)
    number = _PERCENT.fullmatch(percent)
    if not number or float(number[1]) > 100:
        raise QueryError(f"a colour's share is a percent from 0 to 100, not {percent!r}")
    return Swatch(colour, float(number[1]) / 100)


def _colour(name: str) -> tuple[int, int, int]:
    from PIL import ImageColor

    word = "".join(name.lower().split())
    if digits := _HEX.fullmatch(word):
        word = "#" + digits[1]
    elif word not in ImageColor.colormap:
        from difflib import get_close_matches

        guess = "".join(get_close_matches(word, ImageColor.colormap, n=1)) or "teal"
        raise QueryError(f"no colour {name!r}: give a CSS name like {guess}, or hex like #ff7f00")
    red, green, blue = ImageColor.getrgb(word)[:3]
    return red, green, blue
