"""An outside metric, given as one vector a picture and compared by Euclidean distance."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.cues.cue import Batch, Cue
from cisbop.errors import JudgmentError, import_extra
from cisbop.evaluation.judgments import Dataset, OddOnesOut, Triplets
from cisbop.evaluation.loading import Names, normalised_name
from cisbop.evaluation.scores import Similarity
from cisbop.search.collection import Collection
from cisbop.search.terms import EVERYTHING, Term
from cisbop.workers.pool import OnProgress

File: TypeAlias = str | os.PathLike[str]
Embedding: TypeAlias = File | Mapping[str, ArrayLike]
"""An .npz or Parquet file, or each picture's vector by its name."""
Embeddings: TypeAlias = File | Sequence[File] | Mapping[str, Embedding]
"""One file, several, or embeddings by the names that they are to have in results."""

SUFFIXES = (".npz", ".parquet")
_NAMES = ("names", "name", "picture", "pictures", "location")
_VECTORS = ("vectors", "vector", "embeddings", "embedding")


def named_embeddings(embeddings: Embeddings) -> Mapping[str, Embedding]:
    """Each embedding, by the name that it has in results."""
    if isinstance(embeddings, Mapping):
        return embeddings
    files = [embeddings] if isinstance(embeddings, str | os.PathLike) else embeddings
    return {os.fspath(file): file for file in files}


def outside_metric(
    title: str, embedding: Embedding, dataset: Dataset, on_progress: OnProgress
) -> Similarity:
    """The embedding as a single cue, with the dataset's rows and reference sample.

    A study's reference sample has no names, so there only the judged pictures need vectors.
    """
    needed: Ints = np.arange(len(dataset.names))
    sample = dataset.collection.sample
    if dataset.population and isinstance(judged := dataset.judgments, Triplets | OddOnesOut):
        needed = sample = np.unique(judged[:3])
    found = read_embedding(title, embedding, [dataset.names[row] for row in needed.tolist()])
    vectors = np.zeros((len(dataset.names), found.shape[1]), np.float32)
    vectors[needed] = found
    term = given_term(title, "embedding", vectors)
    return Similarity(Collection({term.cue.name: vectors}, sample), [term], on_progress)


def read_embedding(
    title: str, embedding: Embedding, wanted: Sequence[str], root: str = ""
) -> Floats:
    """The vectors of the `wanted` pictures, whose names are relative to `root`."""
    try:
        names, given = _read(embedding)
        within = [name.removeprefix(root) for name in names]
        return _checked(given, len(names), _rows(within, wanted), wanted)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise JudgmentError(f"cannot read {title}: {reason}") from error
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise JudgmentError(f"{title}: {error}") from error


def given_term(label: str, key: str, vectors: Vectors, metric: str = "euclidean") -> Term:
    """A term for vectors that were computed elsewhere, and that a collection holds under `key`."""
    return Term(label, Cue(key, vectors.shape[1], _computed_elsewhere), EVERYTHING, metric, 1.0)


def _computed_elsewhere(batch: Batch) -> NoReturn:
    raise JudgmentError("an outside embedding cannot describe new pictures")


def _read(embedding: Embedding) -> tuple[list[str], NDArray[Any]]:
    if isinstance(embedding, Mapping):
        return list(embedding), np.array(list(embedding.values()))
    path = Path(embedding).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError("embeddings come in an .npz or a .parquet file")
    names, vectors = _read_npz(path) if path.suffix.lower() == ".npz" else _read_parquet(path)
    if vectors.shape == (len(names),) * 2 and _compares_pictures(vectors.astype(np.float64)):
        raise ValueError(
            "it is a square matrix that compares the pictures, not their vectors: give the "
            "vectors behind it, or those that multidimensional scaling makes of it"
        )
    return names, vectors


def _compares_pictures(square: Floats) -> bool:
    """Whether it is symmetric, or says the same of every picture and itself."""
    if np.count_nonzero(square) == np.count_nonzero(square.diagonal()):
        return False  # One-hot vectors.
    is_symmetric = np.allclose(square, square.T, equal_nan=True)
    return is_symmetric or np.allclose(square.diagonal(), square[0, 0], equal_nan=True)


def _read_npz(path: Path) -> tuple[list[str], NDArray[Any]]:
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
    tables = [key for key, array in arrays.items() if array.ndim == 2]
    names = arrays[_one(texts, _NAMES, "array of names")].tolist()
    return list(map(os.fsdecode, names)), arrays[_one(tables, _VECTORS, "array of vectors")]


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


def _rows(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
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
            raise ValueError(f"it has {len(found) or 'no'} vectors for {name}, and needs one")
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
    # Neither an offset nor a scale changes a z-value, and this way float32 holds any numbers.
    chosen -= chosen[0].copy()
    np.ldexp(chosen, -np.frexp(max(chosen.max(), -chosen.min()))[1], out=chosen)
    return chosen
