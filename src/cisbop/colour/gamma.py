"""A display's transfer curves: how much light each code value gives in each channel."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from cisbop.arrays import Floats
from cisbop.errors import QueryError

CHANNELS = ("red", "green", "blue")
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
        for name in CHANNELS:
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


def parse_gamma(value: Any) -> Gamma:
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


@cache
def transfer_curves(gamma: Gamma) -> Floats:
    """The light in [0, 1] for each code value and channel, as (256, 3)."""
    code = np.linspace(0.0, 1.0, 256)
    if isinstance(gamma, GammaTable):
        curves = [gamma.curve(channel) for channel in CHANNELS]
    elif isinstance(gamma, str):
        curves = [np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)] * 3
    else:
        curves = [code**exponent for exponent in np.broadcast_to(gamma, 3).tolist()]
    return np.column_stack(curves)


def _is_exponent(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0.1 <= value <= 10


def _parse_table(fields: Mapping[str, Any]) -> GammaTable:
    if unknown := [key for key in fields if key not in ("levels", *CHANNELS)]:
        raise QueryError(f"a gamma table has levels, red, green and blue, and no {unknown[0]!r}")
    try:
        red, green, blue = (tuple(map(float, fields[name])) for name in CHANNELS)
        levels = tuple(map(float, fields.get("levels", np.linspace(0, 255, len(red)))))
    except (KeyError, TypeError, ValueError) as error:
        raise QueryError("a gamma table needs a list of numbers for red, green and blue") from error
    return GammaTable(levels, red, green, blue)
