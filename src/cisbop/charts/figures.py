"""What all figures share."""

import warnings
from pathlib import Path
from typing import BinaryIO

from matplotlib.figure import Figure
from PIL import Image

from cisbop.errors import QueryError

FORMATS = ("png", "svg", "pdf")
INK, MUTED, ACCENT, PAPER = "#1c1c1c", "#6b6b6b", "#c2410c", "#ffffff"
_CREATOR = "cisbop"


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its file's name says."""
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise QueryError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    if _is_someones_picture(path):
        raise QueryError(f"{path} is a picture that cisbop did not draw: choose another name")
    write(figure, path, kind)


def write(figure: Figure, target: Path | BinaryIO, kind: str = "png") -> None:
    with warnings.catch_warnings():
        # A file's name may be in any script. What the font lacks is drawn as a box.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(target, format=kind, dpi=130, metadata={"Creator": _CREATOR})


def _is_someones_picture(path: Path) -> bool:
    """A slip such as ``--sheet a.png b.png`` must not cost a photograph."""
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as existing:
            return existing.info.get("Creator") != _CREATOR
    except OSError:
        return False
