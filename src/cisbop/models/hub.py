"""Fetching a checkpoint into Hugging Face's cache."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from pathlib import Path

from cisbop.errors import CisbopError, import_extra
from cisbop.models.networks import Checkpoint

around_download: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar(
    "around_download", default=nullcontext
)
"""Entered for each download, so that a shell can take its own progress bar out of the way."""


def fetch(checkpoint: Checkpoint) -> Path:
    """The folder with the checkpoint's files. It goes online only if they are not all there."""
    hub = import_extra("huggingface_hub", extra="neural")
    repository, revision = checkpoint.repository, checkpoint.revision
    found = [
        hub.try_to_load_from_cache(repository, name, revision=revision) for name in checkpoint.files
    ]
    cached = [Path(path) for path in found if isinstance(path, str)]
    if sum(path.stat().st_size for path in cached) == checkpoint.size:
        return cached[0].parent
    with around_download.get()():
        return _download(checkpoint, again=len(cached) == len(checkpoint.files))


def _download(checkpoint: Checkpoint, *, again: bool) -> Path:
    """Say what is coming, and let the hub draw its progress bar. `again` replaces damaged files."""
    hub, repository = import_extra("huggingface_hub", extra="neural"), checkpoint.repository
    print(
        f"Fetching the model {repository} ({checkpoint.size / 1e6:,.0f} MB) from Hugging Face. "
        "This is needed only once.",
        file=sys.stderr,
        flush=True,
    )
    try:
        paths = [
            hub.hf_hub_download(
                repository, name, revision=checkpoint.revision, force_download=again
            )
            for name in checkpoint.files
        ]
    # The hub, its two HTTP clients and the file system each raise their own kinds.
    except Exception as error:
        raise CisbopError(
            f"cannot fetch the model {repository} ({first_line(error.__cause__ or error)}): "
            "check the network and the free disk space, and try again"
        ) from error
    return Path(paths[0]).parent


def first_line(reason: BaseException) -> str:
    """The start of another library's message, to quote in a one-line error."""
    return str(reason).strip().partition("\n")[0]
