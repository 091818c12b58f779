"""The screen that pictures are taken to be shown on, and their colours on it.

DKL is the cone-opponent colour space of Derrington, Krauskopf and Lennie (thesis 4.1).
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Pixels
from cisbop.errors import QueryError
from cisbop.text import decode_text

_CHANNELS = ("red", "green", "blue")
# A photometer's readings may dip by this share of their range, as they do near black.
_NOISE = 0.01


@dataclass(frozen=True)
class GammaTable:
    """The light measured from each channel, in any unit, at code values from 0 to 255."""

    levels: tuple[float, ...]
    red: tuple[float, ...]
    green: tuple[float, ...]
    blue: tuple[float, ...]

    def __post_init__(self) -> None:
        levels = self.levels
        if levels[:1] + levels[-1:] != (0, 255) or not (np.diff(levels) > 0).all():
            raise QueryError("the levels of a gamma table rise from 0 to 255")
        for name in _CHANNELS:
            light = np.array(getattr(self, name))
            if len(light) != len(levels) or not np.isfinite(light).all():
                raise QueryError(f"the gamma table needs {len(levels)} numbers for {name}")
            dip = (np.maximum.accumulate(light) - light).max()
            if not dip < _NOISE * (light[-1] - light[0]):
                raise QueryError(f"{name} does not rise with the levels: check the gamma table")

    def curve(self, channel: str) -> Floats:
        """The light at all 256 code values, scaled so that black gives 0 and the top gives 1."""
        from scipy.interpolate import PchipInterpolator

        light = np.maximum.accumulate(getattr(self, channel))
        scaled = (light - light[0]) / (light[-1] - light[0])
        return np.asarray(PchipInterpolator(self.levels, scaled)(np.arange(256)), np.float64)


Gamma: TypeAlias = float | Literal["srgb"] | tuple[float, ...] | GammaTable
"""One exponent, the sRGB curve, an exponent for each channel, or measurements."""


def _parse_gamma(value: Any) -> Gamma:
    """The gamma that a display file gives. Three equal exponents are one."""
    if isinstance(value, GammaTable) or value == "srgb":
        return value  # type: ignore[no-any-return]
    if isinstance(value, Mapping):
        return _parse_table(value)
    exponents = tuple(value) if isinstance(value, list | tuple) else (value,) * 3
    if len(exponents) != 3 or not all(map(_is_exponent, exponents)):
        raise QueryError(
            "gamma is a number from 0.1 to 10, a list of three, 'srgb' or a table, "
            f"not {value!r:.60}"
        )
    return exponents[0] if len(set(exponents)) == 1 else exponents


def srgb(codes: Floats) -> Floats:
    """The light of sRGB code values in [0, 1], by IEC 61966-2-1."""
    return np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)


@cache
def transfer_curves(gamma: Gamma) -> Floats:
    """The light in [0, 1] for each code value and channel, as (256, 3)."""
    code = np.linspace(0.0, 1.0, 256)
    if isinstance(gamma, GammaTable):
        curves = [gamma.curve(channel) for channel in _CHANNELS]
    elif isinstance(gamma, str):
        curves = [srgb(code)] * 3
    else:
        curves = [code**exponent for exponent in np.broadcast_to(gamma, 3).tolist()]
    return np.column_stack(curves)


def _is_exponent(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0.1 <= value <= 10


def _parse_table(fields: Mapping[str, Any]) -> GammaTable:
    if unknown := [key for key in fields if key not in ("levels", *_CHANNELS)]:
        raise QueryError(f"a gamma table has levels, red, green and blue, and no {unknown[0]!r}")
    try:
        red, green, blue = (tuple(map(float, fields[name])) for name in _CHANNELS)
        levels = tuple(map(float, fields.get("levels", np.linspace(0, 255, len(red)))))
    except (KeyError, TypeError, ValueError) as error:
        raise QueryError("a gamma table needs a list of numbers for red, green and blue") from error
    return GammaTable(levels, red, green, blue)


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
        for name in _CHANNELS:
            x, y, luminance = getattr(self, name)
            if not (x >= 0 and y > 0 and x + y <= 1.001 and 0 < luminance < np.inf):
                raise QueryError(f"{name} is no colour: it needs x, y > 0, x + y ≤ 1 and Y > 0")
        if np.linalg.cond(self.to_xyz()) > 1e6:
            raise QueryError("the three primaries lie on one line: check their x and y")
        object.__setattr__(self, "gamma", _parse_gamma(self.gamma))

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
            red, green, blue = ((*map(float, fields[name]),) for name in _CHANNELS)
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


# Smith & Pokorny (1975).
_XYZ_TO_LMS = np.array(
    [
        [0.15514, 0.54312, -0.03286],
        [-0.15514, 0.45684, 0.03286],
        [0.0, 0.0, 0.01608],
    ]
)


@cache
def dkl_matrix(display: Display) -> Floats:
    """The matrix from linear RGB in [0, 1] to (lum, rg, yb).

    lum is in [0, 1]. +rg is reddish: it trades M for L cones at constant luminance.
    +yb is yellowish: it changes the S cones alone.
    """
    to_cones = _XYZ_TO_LMS @ display.to_xyz()
    opponents = np.linalg.solve(to_cones, np.transpose([(1, -1, 0), (0, 0, -1)]))
    axes = np.column_stack([np.ones(3), opponents])
    return np.linalg.inv(axes / np.abs(axes).max(axis=0))


def to_dkl(pixels: Pixels, display: Display) -> Floats:
    """Code values (..., 3) as float32 (lum, rg, yb), shape (..., 3)."""
    if display.gamma == 1:
        return pixels.astype(np.float32) @ (dkl_matrix(display).T / 255).astype(np.float32)
    light = transfer_curves(display.gamma).astype(np.float32)[pixels, np.arange(3)]
    return light @ dkl_matrix(display).T.astype(np.float32)


def to_luminance(pixels: Pixels, display: Display) -> Floats:
    """The first axis of `to_dkl`, in a third of the time."""
    if display.gamma != 1:
        return to_dkl(pixels, display)[..., 0]
    luminance: Floats = pixels.astype(np.float32) @ (dkl_matrix(display)[0] / 255).astype("f4")
    return luminance
