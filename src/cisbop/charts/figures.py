"""What all figures share."""

import io
import re
from pathlib import Path

from matplotlib.figure import Figure

from cisbop.errors import QueryError
from cisbop.files import output_path, write_file

FORMATS = ("png", "svg", "pdf")
INK, MUTED, ACCENT, PAPER = "#1c1c1c", "#6b6b6b", "#c2410c", "#ffffff"
GRID = "#e6e6e6"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_CREATOR = "cisbop"
# The creator, as PNG, SVG and PDF spell it.
_OUR_MARK = re.compile(rb"Creator\0cisbop|<dc:title>cisbop</dc:title>|/Creator \(cisbop\)")


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its file's name says."""
    file = figure_path(path)
    write_file(file, render(figure, file.suffix[1:].lower()))


def figure_path(path: Path) -> Path:
    """`path`, if a figure may be saved there: ``--sheet a.png b.png`` must not cost a picture."""
    suffixes = [f".{kind}" for kind in FORMATS]
    return output_path(path, suffixes, _is_ours, QueryError, "is a file that cisbop did not draw")


def render(figure: Figure, kind: str = "png") -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, dpi=130, metadata={"Creator": _CREATOR})
    return file.getvalue()


def _is_ours(path: Path) -> bool:
    return bool(_OUR_MARK.search(path.read_bytes()))
