"""Fetching a checkpoint into Hugging Face's cache."""

import sys
from pathlib import Path

from cisbop.errors import CisbopError, import_extra
from cisbop.models.networks import Checkpoint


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
    is_damaged = len(cached) == len(checkpoint.files)
    print(
        f"Fetching the model {repository} ({checkpoint.size / 1e6:,.0f} MB) from Hugging Face. "
        "This is needed only once.",
        file=sys.stderr,
        flush=True,
    )
    try:
        paths = [
            hub.hf_hub_download(repository, name, revision=revision, force_download=is_damaged)
            for name in checkpoint.files
        ]
    # The hub, its two HTTP clients and the file system each raise their own kinds.
    except Exception as error:
        raise CisbopError(
            f"cannot fetch the model {repository} ({first_line(error)}): "
            "check the network and the free disk space, and try again"
        ) from error
    return Path(paths[0]).parent


def first_line(reason: Exception | str) -> str:
    """The start of another library's message, to quote in a one-line error."""
    return str(reason).strip().partition("\n")[0]
