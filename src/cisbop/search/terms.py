"""The leaves of a query tree, checked against the cues and ready to measure with."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors, chunks
from cisbop.colour.display import Display
from cisbop.cues.cue import METRICS, Batch, Cue, CueFilter
from cisbop.cues.registry import find_cue
from cisbop.errors import QueryError
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Leaf
from cisbop.query.learned import LearnedMetric, MetricInput

EVERYTHING = slice(None)
_CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Term:
    """Stored vectors seen through one filter and one metric, with their share of the score.

    It reads one cue, unless it is `joined` from several, as a learned metric is.
    """

    label: str
    cues: tuple[Cue, ...]
    filter: CueFilter
    metric: str
    weight: float
    learned: LearnedMetric | None = None
    inputs: tuple["Term", ...] = ()
    """The terms that it is joined from."""

    @property
    def cue(self) -> Cue:
        (only,) = self.cues
        return only

    @property
    def name(self) -> str:
        """Its label without the metric."""
        return self.label if self.learned else self.label.partition("@")[0]

    @property
    def bin_names(self) -> Sequence[str]:
        """Of the numbers in a `view`."""
        if isinstance(self.filter, slice):
            return self.cue.bin_names[self.filter]
        return [str(place) for place in range(self.length)]

    def read(self, vectors: Mapping[str, Vectors]) -> Vectors:
        """What `view` takes, out of some pictures' vectors by cue."""
        own = [vectors[cue.name] for cue in self.cues]
        return own[0] if len(own) == 1 else _SideBySide(own)

    def view(self, vectors: Floats) -> Floats:
        """Its vectors (..., length) as the metric compares them."""
        if isinstance(self.filter, slice):
            return vectors[..., self.filter]
        return self.filter(vectors.astype(np.float64))

    def viewed(self, vectors: Mapping[str, Vectors]) -> Floats:
        """The `view` of all of some pictures, or of one."""
        return self.view(np.asarray(self.read(vectors)))

    def view_all(self, vectors: Mapping[str, Vectors]) -> Floats:
        """`viewed` as float32, for so many pictures that it is worth taking a few at a time."""
        stored = self.read(vectors)
        viewed = np.empty((len(stored), self.length), np.float32)
        for rows in chunks(np.arange(len(stored)), _CHUNK_ROWS):
            viewed[rows] = self.view(stored[rows])
        return viewed

    def distances(self, query: Floats, vectors: Floats) -> Floats:
        """From one of its vectors to many."""
        return METRICS[self.metric](self.view(query), self.view(vectors))

    @property
    def length(self) -> int:
        """Of a `view`."""
        return self.view(np.ones(sum(cue.length for cue in self.cues))).size

    @property
    def is_default(self) -> bool:
        """Whether it uses a cue's default filter and metric."""
        return (self.metric, self.filter) == (self.cues[0].metric, default_filter(self.cues[0]))


class _SideBySide:
    """Several cues' vectors as one array, of which only the rows that are asked for are made."""

    def __init__(self, parts: Sequence[Vectors]) -> None:
        self._parts = parts
        self.shape = (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | Sequence[int] | Ints, /) -> Floats:
        return np.concatenate([part[rows] for part in self._parts], axis=-1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.concatenate([np.asarray(part) for part in self._parts], axis=-1, dtype=dtype)


def default_filter(cue: Cue) -> CueFilter:
    """The filter that applies when a query names none."""
    return cue.filters.get("default", EVERYTHING)


def resolve(
    cues: Cues,
    versions: Mapping[str, str] | None = None,
    display: Display | None = None,
    given: Mapping[str, Term] | None = None,
) -> list[Term]:
    """The terms of a query tree. Their weights sum to 1.

    Args:
        cues: The tree.
        versions: Those of the cues that the pictures have been described by, if they have.
        display: What the pictures are described for. A learned metric suits only its own.
        given: By their labels, the terms for vectors that were computed elsewhere.
    """
    held, own, terms = versions or {}, given or {}, []
    for leaf in _flatten(cue_tree.parse(cues)):
        if leaf.learned:
            terms.append(_learned(leaf.learned, leaf.weight, held, display, own))
        elif leaf.label in own:
            terms.append(replace(own[leaf.label], weight=leaf.weight))
        else:
            terms.append(_term(leaf, find_cue(leaf.cue, held.get(leaf.cue))))
    return terms


_flatten = lru_cache(cue_tree.flatten)


def computed_terms(leaf: Leaf, display: Display | None) -> list[Term]:
    """The terms that a leaf reads, without any vectors that a learned metric is to be given."""
    if not (metric := leaf.learned):
        return resolve(leaf)
    _check_display(metric, display)
    return [_input(metric.name, each, {}, {}) for each in metric.inputs if each.version]


def cues_read(terms: Iterable[Term]) -> list[Cue]:
    """The distinct cues that some terms read."""
    found: dict[str, Cue] = {}
    for cue in (cue for term in terms for cue in term.cues):
        if (version := found.setdefault(cue.name, cue).version) != cue.version:
            raise QueryError(
                f"these cues need both version {version} and version {cue.version} of "
                f"{cue.name}: use them one at a time"
            )
    return list(found.values())


def joined(label: str, terms: Sequence[Term], scales: Sequence[float]) -> Term:
    """One Euclidean term for several: their views, each multiplied by its scale, end to end."""
    ends = np.cumsum([sum(cue.length for cue in term.cues) for term in terms])

    def join(vectors: Floats) -> Floats:
        parts = zip(terms, scales, np.split(vectors, ends[:-1], axis=-1), strict=True)
        return np.concatenate([s * coordinates(t, t.view(own)) for t, s, own in parts], axis=-1)

    cues = tuple(cue for term in terms for cue in term.cues)
    return Term(label, cues, join, "euclidean", 1.0, inputs=tuple(terms))


def coordinates(term: Term, viewed: Floats) -> Floats:
    """Euclidean distance between the roots of shares (Hellinger's) follows their intersection."""
    return np.sqrt(viewed) if term.metric == "intersection" else viewed


def _learned(
    metric: LearnedMetric,
    weight: float,
    versions: Mapping[str, str],
    display: Display | None,
    given: Mapping[str, Term],
) -> Term:
    _check_display(metric, display)
    inputs = [_input(metric.name, each, versions, given) for each in metric.inputs]
    term = joined(metric.name, inputs, [each.scale for each in metric.inputs])
    return replace(
        term, filter=lambda each: metric.stretched(term.view(each)), weight=weight, learned=metric
    )


def _check_display(metric: LearnedMetric, display: Display | None) -> None:
    if display and (own := Display.from_dict(json.loads(metric.display))) != display:
        raise QueryError(
            f"{metric.name} was learned for the display {own.name}, not for {display.name}: "
            "use that display, or learn it again for this one"
        )


def _input(
    name: str, wanted: MetricInput, versions: Mapping[str, str], given: Mapping[str, Term]
) -> Term:
    if wanted.version is None:
        if (term := given.get(wanted.label)) is None:
            raise QueryError(
                f"{name} was learned from {wanted.label}, which cisbop cannot compute: it serves "
                "only `evaluate`, with those vectors as its one --embeddings or in its study"
            )
    else:
        leaf = cue_tree.leaf_of(wanted.label)
        term = _term(leaf, find_cue(leaf.cue, versions.get(leaf.cue, wanted.version)))
        if str(term.cue.version) != wanted.version:
            is_newest = str(find_cue(leaf.cue).version) == wanted.version
            remedy = f"run `cisbop index --cues {leaf.cue}`" if is_newest else "learn it again"
            raise QueryError(
                f"{name} needs version {wanted.version} of {leaf.cue}, "
                f"not {term.cue.version}: {remedy}"
            )
    if term.length != wanted.length:
        raise QueryError(
            f"{name} needs {wanted.length:,} numbers of {wanted.label}, not {term.length:,}"
        )
    return term


def _term(leaf: Leaf, cue: Cue) -> Term:
    if not cue.ranks:
        raise QueryError(f"{cue.name} serves palette search or copy detection, and ranks nothing")
    if leaf.filter not in (None, "default", *cue.filters):
        offered = f"choose from {', '.join(cue.filters)}" if cue.filters else "it has none"
        raise QueryError(f"{cue.name} has no filter {leaf.filter!r}: {offered}")
    chosen = cue.filters.get(leaf.filter or "default", EVERYTHING)
    metric = leaf.metric or cue.metric
    if metric not in METRICS:
        raise QueryError(f"no metric {metric!r}: choose from {', '.join(METRICS)}")
    partial = isinstance(chosen, slice) and chosen != EVERYTHING
    if metric == "intersection" and (cue.metric != "intersection" or partial):
        raise QueryError(
            f"intersection compares shares that sum to 1, which {leaf.label.split('@')[0]} "
            "is not: use euclidean"
        )
    return Term(leaf.label, (cue,), chosen, metric, leaf.weight)


def given_term(label: str, key: str, vectors: Vectors, metric: str = "euclidean") -> Term:
    """A term for vectors that were computed elsewhere, and that a collection holds under `key`."""
    return Term(label, (Cue(key, vectors.shape[1], _computed_elsewhere),), EVERYTHING, metric, 1.0)


def _computed_elsewhere(batch: Batch) -> NoReturn:
    raise QueryError("an outside embedding cannot describe new pictures")
