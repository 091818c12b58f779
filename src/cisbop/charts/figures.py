"""What all figures share."""

import re
from pathlib import Path
from typing import BinaryIO

from matplotlib.figure import Figure

from cisbop.errors import QueryError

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
    write(figure, path, format_for(path))


def format_for(path: Path) -> str:
    """The format that a name asks for, provided that a figure may be saved under it."""
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise QueryError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    if _is_someone_elses(path):
        raise QueryError(f"{path} is a file that cisbop did not draw: choose another name")
    return kind


def write(figure: Figure, target: Path | BinaryIO, kind: str = "png") -> None:
    figure.savefig(target, format=kind, dpi=130, metadata={"Creator": _CREATOR})


def _is_someone_elses(path: Path) -> bool:
    """A slip such as ``--sheet a.png b.png`` must not cost a photograph."""
    content = path.read_bytes() if path.is_file() else b""
    return bool(content) and not _OUR_MARK.search(content)
