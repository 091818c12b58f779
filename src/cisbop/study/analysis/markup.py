"""Just enough HTML for a report. Whatever is not `Markup` is text, and is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from cisbop.text import printable


class Markup(str):
    """HTML that is safe as it stands."""


def tag(name: str, *children: str, **attributes: str) -> Markup:
    """An element. Write the attribute ``class`` as ``class_``."""
    written = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(
        child if isinstance(child, Markup) else escape(printable(child)) for child in children
    )
    return Markup(f"<{name}{written}>{inside}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A table whose first column names its rows. On a narrow screen it scrolls by itself."""
    head = tag("tr", *(tag("th", title, scope="col") for title in header))
    body = (tag("tr", tag("th", name, scope="row"), *map(_cell, cells)) for name, *cells in rows)
    whole = tag("table", tag("thead", head), tag("tbody", *body))
    return tag("div", whole, class_="table", tabindex="0")


def _cell(text: str) -> Markup:
    """Figures and phrases stay on one line, but a long list of cues may break."""
    return tag("td", text, class_="words") if len(text) > 40 else tag("td", text)
