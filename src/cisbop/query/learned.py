"""A metric that was learned from judgments, and its JSON form, which is also its file.

It lays some cues' vectors end to end, each at a fixed scale, and stretches the result along a few
axes. The Euclidean distance between two such vectors is a true distance, whatever was learned.
"""

import base64
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.errors import QueryError
from cisbop.files import output_path, write_file

FORMAT = 1
SUFFIX = ".metric"
_MOST_AXES = 1_024


class MetricInput(NamedTuple):
    """One part of the joined vector: `length` numbers of a cue, multiplied by `scale`."""

    label: str
    """The cue, with any filter and metric, as in ``--cues``."""
    version: str | None
    """None for vectors that cisbop cannot compute, such as a user's embeddings."""
    length: int
    scale: float


@dataclass(frozen=True)
class LearnedMetric:
    """What `fit` learns, and what `cues` takes in place of a ``.metric`` file.

    Attributes:
        inputs: What is joined, in order.
        display: The display that the cues were computed for, as JSON.
        gains: By how much each axis is stretched. With none, nothing was learned.
        axes_bytes: The `axes` as little-endian float32, so that metrics compare and hash by value.
        name: Its label in hits and results.
    """

    inputs: tuple[MetricInput, ...]
    display: str = field(repr=False)
    gains: tuple[float, ...] = field(default=(), repr=False)
    axes_bytes: bytes = field(default=b"", repr=False)
    name: str = f"learned{SUFFIX}"

    @cached_property
    def axes(self) -> Floats:
        """Orthonormal rows (axes, dimensions)."""
        shape = len(self.gains), sum(each.length for each in self.inputs)
        return np.frombuffer(self.axes_bytes, "<f4").reshape(shape).astype(np.float64)

    def stretched(self, joined: Floats) -> Floats:
        """From joined vectors (..., dimensions) to those whose distance is the metric."""
        return stretch(joined, self.axes, np.array(self.gains))

    def transform(self, embeddings: ArrayLike) -> Floats:
        """For a metric that was learned from embeddings alone: from those to its own vectors."""
        given, (first, *others) = np.asarray(embeddings, np.float64), self.inputs
        if others or first.version is not None:
            raise QueryError(f"{self.name} compares cues: give the pictures to `cisbop.embed`")
        if given.shape[-1:] != (first.length,):
            raise QueryError(f"{self.name} takes vectors of {first.length}, not {given.shape}")
        return self.stretched(first.scale * given).astype(np.float32)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "name": self.name,
            "inputs": [each._asdict() for each in self.inputs],
            "display": json.loads(self.display),
            "gains": self.gains,
            "axes": base64.b64encode(self.axes_bytes).decode(),
        }

    @classmethod
    def from_json(cls, fields: Any, name: str | None = None) -> "LearnedMetric":
        """The inverse of `to_json`. It may come from a request, so nothing is taken on trust."""
        try:
            if (found := fields["format"]) != FORMAT:
                raise QueryError(f"this metric has format {found!r:.20}: upgrade cisbop to read it")
            metric = cls(
                tuple(map(_input, fields["inputs"])),
                json.dumps(dict(fields["display"])),
                tuple(map(float, fields["gains"])),
                base64.b64decode(fields["axes"], validate=True),
                name or str(fields["name"]),
            )
            limits.check(len(metric.inputs), limits.TREE_LEAVES, "cues in a metric")
            limits.check(len(metric.gains), _MOST_AXES, "axes in a metric")
            if not _is_sound(metric):
                raise ValueError
        except (KeyError, TypeError, ValueError, OverflowError):
            raise QueryError("this is no learned metric, or it is damaged") from None
        return metric

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "LearnedMetric":
        """The metric in a file, named as that file is."""
        file = Path(path).expanduser()
        try:
            return _parse(file.read_bytes(), file.name)
        except OSError as error:
            raise QueryError(f"cannot read {file}: {error.strerror}") from error
        except QueryError as error:
            raise QueryError(f"{file}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that ``--cues`` takes."""
        file = metric_path(path)
        write_file(
            file, json.dumps(self.to_json() | {"name": file.name}, indent=2).encode() + b"\n"
        )


def stretch(vectors: Floats, axes: Floats, gains: Floats) -> Floats:
    """Multiply what `vectors` have along each of some orthonormal `axes` by its gain."""
    stretched: Floats = vectors + ((vectors @ axes.T) * (gains - 1)) @ axes
    return stretched


def is_metric_file(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(SUFFIX)


def metric_path(path: str | os.PathLike[str]) -> Path:
    """`path`, if a metric can be saved there at the cost of no other kind of file."""

    def is_metric(file: Path) -> bool:
        with suppress(QueryError):
            return bool(LearnedMetric.load(file))
        return False

    return output_path(path, [SUFFIX], is_metric, QueryError, "is no learned metric")


def _input(fields: Mapping[str, Any]) -> MetricInput:
    version = None if fields["version"] is None else str(fields["version"])
    return MetricInput(str(fields["label"]), version, int(fields["length"]), float(fields["scale"]))


def _is_sound(metric: LearnedMetric) -> bool:
    """Whether it is a true distance."""
    factors = [*metric.gains, *(each.scale for each in metric.inputs)]
    return (
        bool(metric.inputs)
        and is_metric_file(metric.name)
        and all(each.length > 0 for each in metric.inputs)
        and all(1e-15 < factor < 1e15 for factor in factors)
        and bool(np.isfinite(metric.axes).all())
        and np.allclose(metric.axes @ metric.axes.T, np.eye(len(metric.gains)), atol=1e-5)
    )


@lru_cache(4)
def _parse(data: bytes, name: str) -> LearnedMetric:
    """A program may name the file at each search."""
    fields = None
    with suppress(ValueError, RecursionError):
        fields = json.loads(data)
    return LearnedMetric.from_json(fields, name)
