"""The cache of the built-in networks' graphs, and running them: on ONNX Runtime, or on a GPU."""

import importlib
import os
import shutil
import string
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from cisbop.arrays import Floats, Ints, Pixels
from cisbop.errors import CisbopError, QueryError
from cisbop.models import pytorch
from cisbop.models.architectures import INPUT, build_graph
from cisbop.models.networks import Network, fetch, first_line

CACHE_VARIABLE = "CISBOP_CACHE"
_GRAPH = "graph.onnx"
_TOKENIZER = "tokenizer.json"
# Raise it whenever the same weights give another graph.
_FORMAT = 2

_END_OF_TEXT = "</s>"
_WITHOUT_PUNCTUATION = str.maketrans("▁", " ", string.punctuation)


def embed_pictures(network: Network, pictures: Sequence[Pixels], *, gpu: bool = False) -> Floats:
    """The network's output for each picture, as (pictures, tokens, width).

    On the CPU each picture runs alone and on one thread. Quantisation takes its scale from all
    that runs together, so this keeps a picture's numbers independent of its batch and of the cores.
    """
    if gpu and (outputs := pytorch.embed_on_gpu(network, pictures)) is not None:
        return outputs
    session = _load(network, _session)

    def embed(picture: Pixels) -> Floats:
        return _run(session, network.preprocessing.apply(picture, network.size))

    with ThreadPoolExecutor(_threads() if len(pictures) > 1 else 1) as pool:
        return np.array([*pool.map(embed, pictures)])


def embed_text(network: Network, text: str) -> Floats:
    """The network's output for some words, as (width,)."""
    return _embed_tokens(_load(network, _session), *tokenise(network, text).tolist())


@lru_cache
def _embed_tokens(session: Any, *tokens: int) -> Floats:
    """Each page of hits asks for the same text again."""
    embedding: Floats = _run(session, np.array([tokens], np.int64))[0]
    return embedding


def tokenise(network: Network, text: str) -> Ints:
    """Token ids (network.size,), cut or padded as SigLIP's texts were in training.

    Those were in lower case and had no ASCII punctuation. The checkpoint's own tokenizer.json
    would leave / < and > in.
    """
    valid = text.encode(errors="ignore").decode()
    words = " ".join(valid.lower().translate(_WITHOUT_PUNCTUATION).split())
    if not words:
        raise QueryError("the text has no words: describe the picture, as in 'a red bus'")
    tokenizer = _load(network, _tokenizer)
    ids = tokenizer.encode(words, add_special_tokens=False).ids[: network.size - 1]
    return np.array(
        ids + [tokenizer.token_to_id(_END_OF_TEXT)] * (network.size - len(ids)), np.int64
    )


def unit(vectors: Floats) -> Floats:
    """Vectors (..., length) scaled to length 1."""
    units: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return units


def _run(session: Any, values: NDArray[Any]) -> Floats:
    output: Floats = session.run(None, {INPUT: values})[0][0]
    return output


def _load(network: Network, reader: Callable[[Path], Any]) -> Any:
    """What `reader` makes of the network's folder. A damaged folder is built again."""
    folder = prepare_graph(network)
    try:
        return reader(folder)
    except Exception:  # Neither library has a narrower base class for its errors.
        prepare_graph(network, again=True)
    try:
        return reader(folder)
    except Exception as error:
        raise CisbopError(
            f"cannot load the model in {folder} ({first_line(error)}): "
            "delete that folder, and upgrade onnxruntime and tokenizers"
        ) from error


@cache
def _session(folder: Path) -> Any:
    runtime = _onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised, so they need not be printed too.
    return runtime.InferenceSession(folder / _GRAPH, options, ["CPUExecutionProvider"])


@cache
def _tokenizer(folder: Path) -> Any:
    import tokenizers

    return tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))


@cache
def _onnxruntime() -> ModuleType:
    # By default it reports its use to Microsoft. Builds differ in which switch they heed.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = importlib.import_module("onnxruntime")
    runtime.disable_telemetry_events()
    return runtime


def _threads() -> int:
    """One for each core, unless OMP_NUM_THREADS says otherwise, as it does in a worker."""
    from loky import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return (int(limit) if limit.isdecimal() else 0) or int(cpu_count())


def graph_folder(network: Network) -> Path:
    """Where the network's graph is kept. The folder exists only once it is complete."""
    cache = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("cisbop", False)
    numbers = "int8" if network.quantised else "float32"
    parts = network.architecture, network.size, numbers, network.checkpoint.revision[:12], _FORMAT
    return Path(cache).expanduser().absolute() / "models" / "-".join(map(str, parts))


def prepare_graph(network: Network, *, again: bool = False) -> Path:
    """The folder with the network's graph. It is built if it is missing, or if `again` is set."""
    folder = graph_folder(network)
    if folder.is_dir() and not again:
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if again or not folder.is_dir():  # Another process may have built it meanwhile.
                build_folder(network, fetch(network.checkpoint), folder)
    except OSError as error:
        raise CisbopError(
            f"cannot write the model to {folder.parent} ({error.strerror or error}): "
            f"set {CACHE_VARIABLE} to a writable folder with free space"
        ) from error
    return folder


def build_folder(network: Network, checkpoint: Path, folder: Path) -> None:
    """Make `folder` from a checkpoint's files, completely or not at all."""
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    build_graph(network, checkpoint, draft / _GRAPH)
    if network.architecture == "siglip_text":
        shutil.copyfile(checkpoint / _TOKENIZER, draft / _TOKENIZER)
    for path in draft.iterdir():
        # onnx makes the weights private, but one user may build a cache for another to read.
        shutil.copymode(draft / _GRAPH, path)
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
