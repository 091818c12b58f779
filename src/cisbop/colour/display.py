"""The screen that pictures are taken to be shown on: its primaries and its transfer curves."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.gamma import CHANNELS, Gamma, parse_gamma, transfer_curves
from cisbop.errors import QueryError
from cisbop.text import decode_text

Primary: TypeAlias = tuple[float, float, float]
"""CIE 1931 x, y, and luminance Y in any unit."""


@dataclass(frozen=True)
class Display:
    """Three primaries, and the `gamma` that turns code values into light."""

    red: Primary = (0.64, 0.33, 0.212639)
    green: Primary = (0.30, 0.60, 0.715169)
    blue: Primary = (0.15, 0.06, 0.072192)
    gamma: Gamma = 1.0
    name: str = field(default="measured", compare=False)

    def __post_init__(self) -> None:
        for name in CHANNELS:
            x, y, luminance = getattr(self, name)
            if not (x >= 0 and y > 0 and x + y <= 1.001 and 0 < luminance < np.inf):
                raise QueryError(f"{name} is no colour: it needs x, y > 0, x + y ≤ 1 and Y > 0")
        if np.linalg.cond(self.to_xyz()) > 1e6:
            raise QueryError("the three primaries lie on one line: check their x and y")
        object.__setattr__(self, "gamma", parse_gamma(self.gamma))

    def to_xyz(self) -> Floats:
        """The matrix from linear RGB to CIE XYZ."""
        x, y, luminance = np.transpose([self.red, self.green, self.blue])
        return np.array([x / y * luminance, luminance, (1 - x - y) / y * luminance])

    def light(self, channel: int = 1) -> Floats:
        """The light in [0, 1] that each of the 256 code values gives: by default, in green."""
        return transfer_curves(self.gamma)[:, channel].copy()

    def code_values(self, light: Floats) -> Floats:
        """The code values from 0 to 255 that give linear RGB of the shape (..., 3)."""
        codes = [np.interp(light[..., at], self.light(at), np.arange(256)) for at in range(3)]
        return np.stack(codes, axis=-1)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Display":
        """The inverse of `dataclasses.asdict`, after a trip through JSON or TOML."""
        if unknown := [key for key in fields if key not in cls.__dataclass_fields__]:
            raise QueryError(
                f"a display has red, green, blue, gamma and name, and no {unknown[0]!r}: remove it"
            )
        try:
            red, green, blue = ((*map(float, fields[name]),) for name in CHANNELS)
            return cls(red, green, blue, fields["gamma"], str(fields.get("name", "measured")))  # type: ignore[arg-type]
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
