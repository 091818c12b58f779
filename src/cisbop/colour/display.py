"""The screen that pictures are taken to be shown on: its primaries and its transfer curve."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from cisbop.arrays import Floats
from cisbop.errors import QueryError
from cisbop.text import decode_text

Primary: TypeAlias = tuple[float, float, float]
"""CIE 1931 x, y, and luminance Y in any unit."""

_PRIMARIES = ("red", "green", "blue")


@dataclass(frozen=True)
class Display:
    """Three primaries and a curve: light = code value ** `gamma`, or the sRGB curve."""

    red: Primary = (0.64, 0.33, 0.212639)
    green: Primary = (0.30, 0.60, 0.715169)
    blue: Primary = (0.15, 0.06, 0.072192)
    gamma: float | Literal["srgb"] = 1.0
    name: str = field(default="measured", compare=False)

    def __post_init__(self) -> None:
        for name in _PRIMARIES:
            x, y, luminance = getattr(self, name)
            if not (x >= 0 and y > 0 and x + y <= 1.001 and 0 < luminance < np.inf):
                raise QueryError(f"{name} is no colour: it needs x, y > 0, x + y ≤ 1 and Y > 0")
        if np.linalg.cond(self.to_xyz()) > 1e6:
            raise QueryError("the three primaries lie on one line: check their x and y")
        is_exponent = isinstance(self.gamma, int | float) and 0.1 <= self.gamma <= 10
        if not (is_exponent or self.gamma == "srgb"):
            raise QueryError(f"gamma is a number from 0.1 to 10 or 'srgb', not {self.gamma!r}")

    def to_xyz(self) -> Floats:
        """The matrix from linear RGB to CIE XYZ."""
        x, y, luminance = np.transpose([self.red, self.green, self.blue])
        return np.array([x / y * luminance, luminance, (1 - x - y) / y * luminance])

    def light(self) -> Floats:
        """The light that each of the 256 code values gives, in [0, 1]."""
        code = np.linspace(0.0, 1.0, 256)
        if self.gamma == "srgb":
            return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
        return code**self.gamma

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Display":
        """The inverse of `dataclasses.asdict`, after a trip through JSON or TOML."""
        try:
            red, green, blue = ((*map(float, fields[name]),) for name in _PRIMARIES)
            return cls(red, green, blue, fields["gamma"], fields.get("name", "measured"))  # type: ignore[arg-type]
        except (KeyError, TypeError, ValueError) as error:
            raise QueryError(
                "a display needs red, green and blue, each as [x, y, Y], and gamma"
            ) from error


LINEARISED = Display(name="linearised")
DISPLAYS = {"linearised": LINEARISED, "srgb": Display(gamma="srgb", name="srgb")}

DisplayLike: TypeAlias = Display | str | os.PathLike[str]


def find_display(display: DisplayLike) -> Display:
    """A display by its name, or from a TOML file of measurements."""
    if isinstance(display, Display):
        return display
    if isinstance(display, str) and display in DISPLAYS:
        return DISPLAYS[display]
    import tomllib

    path = Path(display).expanduser()
    try:
        text = decode_text(path.read_bytes())
        return Display.from_dict({"name": path.name, **tomllib.loads(text)})
    except OSError as error:
        raise QueryError(
            f"no display {str(display)!r}: give {', '.join(DISPLAYS)} or a TOML file"
        ) from error
    except (ValueError, QueryError) as error:
        raise QueryError(f"{path}: {error}") from error
