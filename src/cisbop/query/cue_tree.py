"""Which cues a query compares, and how much each counts (thesis 5)."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.files import write_file
from cisbop.query.learned import LearnedMetric, is_metric_file

FILE_FORMAT = 1
DEFAULT_PRESET = "look"
PRESETS = {
    "thesis": "chroma,luminance,fourier",
    "look": "tones=3,centre=1,layout=1,texture=4,lines=2,variety=2",
    "neural": "look,subject",
    "best": "look,subject,words",
}

_TERM = re.compile(r"(?P<cue>\w+)(:(?P<filter>\w+))?(@(?P<metric>\w+))?(\s*=(?P<weight>.+))?")


@dataclass(frozen=True)
class Leaf:
    """One cue, with a filter and a metric if they are not its defaults; or a learned metric."""

    cue: str
    filter: str | None = None
    metric: str | None = None
    weight: float = 1.0
    learned: LearnedMetric | None = None

    def __post_init__(self) -> None:
        check_weight(self.weight)
        if not all(
            isinstance(name, str) for name in (self.cue, self.filter or "", self.metric or "")
        ):
            raise QueryError("the cue, filter and metric of a leaf are names")

    @property
    def label(self) -> str:
        """The key of this leaf in a hit, such as ``fourier:low`` or ``chroma@euclidean``."""
        filtered = f"{self.cue}:{self.filter}" if self.filter else self.cue
        return f"{filtered}@{self.metric}" if self.metric else filtered

    @property
    def cues(self) -> list[str]:
        """The names of the cues that it reads."""
        if not self.learned:
            return [self.cue]
        return [leaf_of(each.label).cue for each in self.learned.inputs]


@dataclass(frozen=True)
class Node:
    """The weighted mean of its children."""

    children: tuple["Leaf | Node", ...]
    weight: float = 1.0

    def __post_init__(self) -> None:
        check_weight(self.weight)
        if not any(child.weight for child in self.children):
            raise QueryError("no cue counts: give at least one a weight above 0")


Tree: TypeAlias = Leaf | Node
Cues: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Tree | LearnedMetric | None
"""A preset, a list such as ``chroma=2,fourier:low``, a tree or a learned metric, or its file."""


def parse(cues: Cues) -> Tree:
    """The tree that `cues` stands for. None stands for the default preset."""
    if isinstance(cues, Leaf | Node):
        return cues
    if isinstance(cues, LearnedMetric):
        return Leaf(cues.name, learned=cues)
    if isinstance(cues, Mapping):
        return from_json(cues)
    if not isinstance(cues, str | os.PathLike | None):
        raise QueryError(f"cues are text such as 'chroma=2,fourier', or a tree, not {cues!r:.60}")
    # A list such as look,my.metric ends as a file's name does.
    if cues and is_metric_file(cues) and ("," not in Path(cues).name or Path(cues).exists()):
        return parse(LearnedMetric.load(cues))
    if isinstance(cues, os.PathLike) or (cues and cues.lower().endswith(".json")):
        return read(Path(cues))
    return from_text(DEFAULT_PRESET if cues is None else cues)


@lru_cache
def from_text(text: str) -> Node:
    """Parse ``cue[:filter][@metric][=weight],...``. A preset may stand for a cue."""
    terms = [term.strip() for term in text.split(",") if term.strip()]
    limits.check(len(terms), limits.TREE_LEAVES, "leaves in a query tree")
    return Node(tuple(_from_term(term) for term in terms))


def leaf_of(label: str) -> Leaf:
    """The inverse of `Leaf.label`, for a single cue."""
    if not isinstance(leaf := _from_term(label), Leaf):
        raise QueryError(f"{label} is a preset, not a cue")
    return leaf


def _from_term(term: str) -> Tree:
    found = _TERM.fullmatch(term)
    if not found:
        remedy = "write cue[:filter][@metric][=weight], or name a file by itself"
        raise QueryError(f"cannot read the cue {term!r}: {remedy}")
    try:
        weight = float(found["weight"] or 1)
    except ValueError:
        raise QueryError(f"the weight in {term!r} is not a number") from None
    if found["cue"] in PRESETS and not (found["filter"] or found["metric"]):
        return replace(from_text(PRESETS[found["cue"]]), weight=weight)
    return Leaf(found["cue"], found["filter"], found["metric"], weight)


def from_json(value: object, depth: int = 1) -> Tree:
    """Parse ``{"children": [...]}``, ``{"cue": ...}``, ``{"learned": ...}`` or text.

    It never reads a file.
    """
    limits.check(depth, limits.TREE_DEPTH, "levels in a query tree")
    if isinstance(value, str):
        return from_text(value)
    if isinstance(value, Mapping):
        fields = dict(value)
        if (found := fields.pop("format", FILE_FORMAT)) != FILE_FORMAT:
            raise QueryError(f"this query tree has format {found!r}: upgrade cisbop to read it")
        if "cue" in fields and fields.keys() <= {"cue", "filter", "metric", "weight"}:
            return Leaf(**fields)
        if "learned" in fields and fields.keys() <= {"learned", "weight"}:
            metric = LearnedMetric.from_json(fields["learned"])
            return Leaf(metric.name, weight=fields.get("weight", 1.0), learned=metric)
        if isinstance(fields.get("children"), list) and fields.keys() <= {"children", "weight"}:
            children = tuple(from_json(child, depth + 1) for child in fields["children"])
            return Node(children, fields.get("weight", 1.0))
    raise QueryError(
        "each part of a query tree is {cue, filter, metric, weight} or {children, weight}, "
        f"not {str(value)[:60]!r}"
    )


def to_json(tree: Tree) -> dict[str, Any]:
    """The inverse of `from_json`."""
    if isinstance(tree, Node):
        return {"children": [to_json(child) for child in tree.children], "weight": tree.weight}
    if tree.learned:
        return {"learned": tree.learned.to_json(), "weight": tree.weight}
    return {key: value for key, value in vars(tree).items() if value is not None}


def read(path: Path) -> Tree:
    """The tree in a query file."""
    try:
        return from_json(json.loads(path.expanduser().read_bytes()))
    except OSError as error:
        raise QueryError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise QueryError(f"{path} is not JSON: {error}") from error


def write(tree: Tree, path: Path) -> None:
    """Save a query file, which `--cues` takes."""
    write_file(
        path, json.dumps({"format": FILE_FORMAT, **to_json(tree)}, indent=2).encode() + b"\n"
    )


def flatten(tree: Tree) -> list[Leaf]:
    """The leaves that count, one a label, with weights that sum to 1 and give the same score."""
    leaves = list(_shares(tree, 1.0, 1))
    limits.check(len(leaves), limits.TREE_LEAVES, "leaves in a query tree")
    merged: dict[str, Leaf] = {}
    for leaf in leaves:
        earlier = merged.get(leaf.label) or replace(leaf, weight=0.0)
        if earlier.learned != leaf.learned:
            raise QueryError(f"two different metrics are called {leaf.label}: rename one")
        merged[leaf.label] = replace(leaf, weight=earlier.weight + leaf.weight)
    return [leaf for leaf in merged.values() if leaf.weight]


def _shares(tree: Tree, share: float, depth: int) -> Iterator[Leaf]:
    limits.check(depth, limits.TREE_DEPTH, "levels in a query tree")
    if isinstance(tree, Leaf):
        yield replace(tree, weight=share)
        return
    total = math.fsum(child.weight for child in tree.children)
    for child in tree.children:
        yield from _shares(child, share * (child.weight / total), depth + 1)


def check_weight(weight: object) -> None:
    """Refuse anything but a number from 0 to 1e9."""
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 <= weight <= 1e9:
        raise QueryError(f"a weight is a number from 0 to 1e9, not {weight!r}")
