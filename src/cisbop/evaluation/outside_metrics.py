"""An outside metric: one vector a picture, compared by Euclidean distance, or a whole matrix."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cisbop.arrays import Floats, Ints
from cisbop.errors import JudgmentError, import_extra
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.loading import Names, normalised_name
from cisbop.evaluation.scores import Similarity
from cisbop.search.collection import Collection
from cisbop.search.parts import Calibration
from cisbop.search.scales import EMBEDDING
from cisbop.search.terms import Term, given_term
from cisbop.stimuli.matrices import Matrices
from cisbop.workers.pool import OnProgress

File: TypeAlias = str | os.PathLike[str]
Embedding: TypeAlias = File | Mapping[str, ArrayLike]
"""An .npz or Parquet file, or each picture's vector by its name."""
Embeddings: TypeAlias = File | Sequence[File] | Mapping[str, Embedding]
"""One file, several, or embeddings by the names that they are to have in results."""

GivenMatrices: TypeAlias = File | Sequence[File] | Matrices | Mapping[str, Any]
"""Files as `matrix` writes them, what it returns, or by title (names, matrix) or a data frame."""

_KEY = "_embedding"
SUFFIXES = (".npz", ".parquet")
_NAMES = ("names", "name", "picture", "pictures", "location")
_VECTORS = ("vectors", "vector", "embeddings", "embedding")


def by_title(given: object) -> Mapping[str, Any]:
    """Each embedding or matrix, by the name that it has in results."""
    if isinstance(given, Mapping):
        return given
    if isinstance(given, Matrices):
        return {f"matrix:{key}": (given.names, each) for key, each in given.matrices.items()}
    files: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise JudgmentError(
            "an outside metric is a file, or in memory has a title and the pictures' names: "
            "write embeddings={'mine': {name: vector}} or matrix={'mine': (names, array)}"
        )
    return {os.fspath(file): file for file in files}


def with_embedding(
    dataset: Dataset, title: str, embedding: Embedding, *, exact: bool = False
) -> tuple[Collection, Term]:
    """The dataset's collection with the embedding in it, and the term that compares that.

    Unless they are to be `exact`, its numbers are moved and scaled, which changes no z-value.
    """
    needed, sample = _named_rows(dataset)
    found = read_embedding(title, embedding, [dataset.names[row] for row in needed.tolist()])
    vectors = np.zeros((len(dataset.names), found.shape[1]), np.float64 if exact else np.float32)
    vectors[needed] = found if exact else within_float32(found)
    collection = Collection({**dataset.collection.vectors, _KEY: vectors}, sample)
    return collection, given_term(EMBEDDING, _KEY, vectors)


def _named_rows(dataset: Dataset) -> tuple[Ints, Ints]:
    """The rows that an outside metric has to cover, and the reference sample among them.

    A study's reference sample has no names, so there only the judged pictures count.
    """
    if dataset.population:
        judged = np.unique(dataset.judgments.pictures)
        return judged, judged
    return np.arange(len(dataset.names)), dataset.collection.sample


def within_float32(vectors: Floats) -> Floats:
    """Moved and scaled, so that float32 holds the differences between any numbers."""
    moved = vectors - vectors[0]
    return np.asarray(np.ldexp(moved, -np.frexp(np.abs(moved).max())[1]))


@dataclass(frozen=True)
class MatrixSimilarity(Similarity):
    """A table of dissimilarities from each picture (a row) to each other, scored as a cue is."""

    table: Floats = field(kw_only=True)
    places: Ints = field(kw_only=True)
    """Where each row of the collection is in the table."""
    is_plain: bool = field(default=False, kw_only=True)
    """Whether the scores are the table's own numbers, and not z-values."""

    def from_query(self, query: int, rows: Ints | None = None) -> Floats:
        own = self.table[self.places[query], self.places].astype(np.float64)
        sample = own[self.collection.reference(without=query)]
        scores: Floats = (
            own if self.is_plain else Calibration.of([], [], sample[None]).z(own[None])[0]
        )
        return scores if rows is None else scores[rows]


def matrix_metrics(
    given: GivenMatrices, dataset: Dataset, on_progress: OnProgress
) -> dict[str, MatrixSimilarity]:
    """Each matrix, by the name that it has in results."""
    (needed, sample), metrics = _named_rows(dataset), {}
    collection = Collection({_KEY: np.empty((len(dataset.names), 0))}, sample)
    for title, names, table in _each_matrix(given):
        places = np.zeros(len(dataset.names), np.intp)
        with _reading(title):
            places[needed] = _rows(names, [dataset.names[row] for row in needed.tolist()], "rows")
            _check_matrix(table, len(names), places[needed])
        metrics[title] = MatrixSimilarity(collection, [], on_progress, table=table, places=places)
    return metrics


def _each_matrix(given: GivenMatrices) -> Iterator[tuple[str, Sequence[str], Floats]]:
    for title, each in by_title(given).items():
        with _reading(title):
            if isinstance(each, str | os.PathLike):
                names, tables = _read_npz(Path(each).expanduser())
            elif hasattr(each, "columns"):
                names, tables = [*map(str, each.columns)], {"": each.loc[each.columns].to_numpy()}
            elif isinstance(each, list | tuple) and len(each) == 2:
                names, tables = [*map(str, each[0])], {"": np.asarray(each[1])}
            else:
                raise ValueError("give (names, matrix), or a data frame that is labelled both ways")
            if not tables:
                raise ValueError("it holds no matrix")
        for key, table in tables.items():
            yield (f"{title}:{key}" if len(tables) > 1 else title), names, table


def _check_matrix(table: Floats, count: int, places: Ints) -> None:
    if table.shape != (count, count):
        raise ValueError(f"its {count:,} names need a square matrix, not the shape {table.shape}")
    used = table[np.ix_(places, places)].astype(np.float64)
    if not np.isfinite(used[~np.eye(len(used), dtype=bool)]).all():
        raise ValueError("it holds NaN or infinity: give a number for every two judged pictures")
    if np.triu(used, 1).any() != np.tril(used, -1).any():
        raise ValueError("one half of it is all zeros: add the matrix to its transpose")
    if (used.diagonal() > np.nanmedian(used, axis=1)).mean() > 1 / 2:
        raise ValueError("its diagonal is high, as of similarities: give their negatives")


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise JudgmentError(f"cannot read {title}: {reason}") from error
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise JudgmentError(f"{title}: {error}") from error


def read_embedding(
    title: str, embedding: Embedding, wanted: Sequence[str], root: str = ""
) -> Floats:
    """The vectors of the `wanted` pictures, whose names are relative to `root`."""
    with _reading(title):
        names, given = _read(embedding)
        within = [name.removeprefix(root) for name in names]
        return _checked(given, len(names), _rows(within, wanted, "vectors"), wanted)


def _read(embedding: Embedding) -> tuple[list[str], NDArray[Any]]:
    if isinstance(embedding, Mapping):
        return list(embedding), np.array(list(embedding.values()))
    path = Path(embedding).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError("embeddings come in an .npz or a .parquet file")
    if path.suffix.lower() == ".npz":
        names, tables = _read_npz(path)
        vectors = tables[_one([*tables], _VECTORS, "array of vectors")]
    else:
        names, vectors = _read_parquet(path)
    if vectors.shape == (len(names),) * 2 and _compares_pictures(vectors.astype(np.float64)):
        raise ValueError(
            "it is a square matrix that compares the pictures, not their vectors: "
            "score it with `evaluate --matrix`, or give the vectors behind it"
        )
    return names, vectors


def _compares_pictures(square: Floats) -> bool:
    """Whether it is symmetric, or says the same of every picture and itself."""
    if np.count_nonzero(square) == np.count_nonzero(square.diagonal()):
        return False  # One-hot vectors.
    is_symmetric = np.allclose(square, square.T, equal_nan=True)
    return is_symmetric or np.allclose(square.diagonal(), square[0, 0], equal_nan=True)


def _read_npz(path: Path) -> tuple[list[str], dict[str, NDArray[Any]]]:
    """Its names, and its arrays of two dimensions."""
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is no .npz file: write it with numpy.savez")
    with np.load(path) as archive:
        try:
            arrays = dict(archive)
        except ValueError:  # Loading Python objects would run whatever code the file holds.
            raise ValueError(
                "it holds Python objects: save names as np.array(names, str)"
            ) from None
    texts = [key for key, array in arrays.items() if array.dtype.kind in "US" and array.ndim == 1]
    tables = {key: array for key, array in arrays.items() if array.ndim == 2}
    names = arrays[_one(texts, _NAMES, "array of names")].tolist()
    return list(map(os.fsdecode, names)), tables


def _read_parquet(path: Path) -> tuple[list[str], NDArray[Any]]:
    table = import_extra("pyarrow.parquet", extra="parquet").read_table(path)
    kinds = {field.name: str(field.type) for field in table.schema}
    lists = [key for key, kind in kinds.items() if "list" in kind]
    texts = [key for key, kind in kinds.items() if "string" in kind and key not in lists]
    names = list(map(str, table[_one(texts, _NAMES, "column of names")].to_pylist()))
    if numbers := [key for key, kind in kinds.items() if kind in ("float", "double") and not lists]:
        return names, np.column_stack([table[key].to_numpy() for key in numbers])
    return names, np.stack(table[_one(lists, _VECTORS, "column of vectors")].to_numpy())


def _one(keys: Sequence[str], usual: Sequence[str], what: str) -> str:
    found = [key for key in keys if key.lower() in usual] or keys
    if len(found) != 1:
        has = ", ".join(found) or "none"
        raise ValueError(f"it needs one {what}, best called {usual[0]!r}, and has {has}")
    return found[0]


def _rows(names: Sequence[str], wanted: Sequence[str], what: str) -> list[int]:
    """Where each wanted picture is. Failing its own name, a longer path that ends in it will do."""
    whole: dict[str, list[int]] = defaultdict(list)
    tails: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names):
        whole[name].append(row)
        parts = normalised_name(name).split("/")
        for start in range(1, len(parts)):
            tails["/".join(parts[start:])].append(row)
    spellings, rows = Names(whole), []
    picture_at: dict[int, str] = {}
    for name in wanted:
        matches = spellings.find(name) or spellings.find(os.path.splitext(name)[0])  # noqa: PTH122
        found = [row for match in matches for row in whole[match]] or tails[normalised_name(name)]
        if len(found) != 1:
            raise ValueError(f"it has {len(found) or 'no'} {what} for {name}, and needs one")
        if (other := picture_at.setdefault(found[0], name)) != name:
            raise ValueError(f"{other} and {name} both fit {names[found[0]]}: give each its own")
        rows += found
    return rows


def _checked(vectors: NDArray[Any], count: int, rows: list[int], wanted: Sequence[str]) -> Floats:
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise ValueError(f"its {count:,} names need one row each, not the shape {vectors.shape}")
    chosen = vectors[rows].astype(np.float64)
    for row in np.flatnonzero(~np.isfinite(chosen).all(axis=1))[:1]:
        raise ValueError(f"the vector of {wanted[row]} holds NaN or infinity")
    return chosen
