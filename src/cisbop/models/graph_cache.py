"""The folder in which each network's graph is kept once it is built."""

import os
import shutil
from pathlib import Path

import platformdirs

from cisbop.errors import CisbopError
from cisbop.models.architectures import build_graph
from cisbop.models.hub import fetch
from cisbop.models.networks import Network

CACHE_VARIABLE = "CISBOP_CACHE"
GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
# Raise it whenever the same weights give another graph.
_FORMAT = 2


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
    build_graph(network, checkpoint, draft / GRAPH)
    if network.architecture == "siglip_text":
        shutil.copyfile(checkpoint / TOKENIZER, draft / TOKENIZER)
    for path in draft.iterdir():
        # onnx makes the weights private, but one user may build a cache for another to read.
        shutil.copymode(draft / GRAPH, path)
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
