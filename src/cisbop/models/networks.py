"""The networks that the built-in cues run, and fetching their weights."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from cisbop.arrays import Floats, Pixels
from cisbop.errors import CisbopError


@dataclass(frozen=True)
class Checkpoint:
    """The files of a model on Hugging Face at one revision. `size` is their total, in bytes."""

    repository: str
    revision: str
    size: int
    files: tuple[str, ...] = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Preprocessing:
    """How a model wants its pictures resized and scaled. The defaults are ImageNet's."""

    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)
    resampling: Image.Resampling = Image.Resampling.BILINEAR

    def apply(self, picture: Pixels, side: int) -> Floats:
        """The whole picture, squeezed to a square, as float32 (1, 3, side, side).

        Models learn from sRGB code values, so the display plays no part.
        """
        square = Image.fromarray(picture).resize((side, side), self.resampling)
        scaled = (np.asarray(square) / 255 - self.mean) / self.deviation
        return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)


@dataclass(frozen=True)
class Network:
    """One transformer of a checkpoint, and how it is run.

    Attributes:
        checkpoint: Where its weights are.
        architecture: Which function of `cisbop.models.architectures` builds its graph.
        size: The side of its square picture in pixels, or the length of its text in tokens.
        quantised: Whether its layers multiply 8-bit integers instead of 32-bit floats.
        preprocessing: How pictures are prepared for it, if it takes pictures.
    """

    checkpoint: Checkpoint
    architecture: Literal["dinov2", "siglip_vision", "siglip_text"]
    size: int
    quantised: bool = True
    preprocessing: Preprocessing = Preprocessing()


DINOV2 = Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88_250_507)
SIGLIP = Checkpoint(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    815_072_109,
    ("config.json", "tokenizer.json", "model.safetensors"),
)

DINOV2_168 = Network(DINOV2, "dinov2", 168)
DINOV2_224 = Network(DINOV2, "dinov2", 224, quantised=False)
SIGLIP_TEXT = Network(SIGLIP, "siglip_text", 64)
_FOR_SIGLIP = Preprocessing((0.5,) * 3, (0.5,) * 3, Image.Resampling.BICUBIC)
SIGLIP_160 = Network(SIGLIP, "siglip_vision", 160, preprocessing=_FOR_SIGLIP)
SIGLIP_192 = Network(SIGLIP, "siglip_vision", 192, preprocessing=_FOR_SIGLIP)


OnBytes = Callable[[int, int], None]

around_download: ContextVar[Callable[[], AbstractContextManager[OnBytes | None]]] = ContextVar(
    "around_download", default=nullcontext
)
"""Entered for each download. What it yields hears the bytes so far and their total, in place of
the hub's own progress bar."""


def fetch(checkpoint: Checkpoint) -> Path:
    """The folder with the checkpoint's files. It goes online only if they are not all there."""
    import huggingface_hub as hub

    repository, revision = checkpoint.repository, checkpoint.revision
    found = [
        hub.try_to_load_from_cache(repository, name, revision=revision) for name in checkpoint.files
    ]
    cached = [Path(path) for path in found if isinstance(path, str)]
    if sum(path.stat().st_size for path in cached) == checkpoint.size:
        return cached[0].parent
    with around_download.get()() as on_bytes:
        return _download(checkpoint, on_bytes, again=len(cached) == len(checkpoint.files))


def _download(checkpoint: Checkpoint, on_bytes: OnBytes | None, *, again: bool) -> Path:
    """Say what is coming, and fetch it. `again` replaces damaged files."""
    import huggingface_hub as hub

    repository = checkpoint.repository
    print(
        f"Fetching the model {repository} ({checkpoint.size / 1e6:,.0f} MB) from Hugging Face. "
        "This is needed only once.",
        file=sys.stderr,
        flush=True,
    )
    paths: list[Path] = []
    try:
        for name in checkpoint.files:
            before = sum(path.stat().st_size for path in paths)
            path = hub.hf_hub_download(
                repository,
                name,
                revision=checkpoint.revision,
                force_download=again,
                tqdm_class=_silent_bar(on_bytes, before, checkpoint.size) if on_bytes else None,
            )
            paths.append(Path(path))
    # The hub, its two HTTP clients and the file system each raise their own kinds.
    except Exception as error:
        raise CisbopError(
            f"cannot fetch the model {repository} ({first_line(error.__cause__ or error)}): "
            "check the network and the free disk space, and try again"
        ) from error
    return paths[0].parent


def _silent_bar(on_bytes: OnBytes, before: int, total: int) -> Any:
    """The hub may make two bars for one file, of which the one that is further along counts."""
    from huggingface_hub.utils.tqdm import tqdm

    furthest = 0

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            furthest = max(furthest, int(self.n))
            on_bytes(min(before + furthest, total), total)

    return Bar


def first_line(reason: BaseException) -> str:
    """The start of another library's message, to quote in a one-line error."""
    return str(reason).strip().partition("\n")[0]
