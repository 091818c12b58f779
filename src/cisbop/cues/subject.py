"""The cue subject: what a picture shows, as a vision transformer sees it.

Naming the cue costs nothing: PyTorch is imported, and the model fetched, on the first picture.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.errors import CisbopError, QueryError, import_extra

FOLDER_VARIABLE = "CISBOP_MODEL"
SIDE = 224
PICTURES_AT_ONCE = 32
# Raise it when the steps from pixels to vector change.
RECIPE = 1


@dataclass(frozen=True)
class Model:
    """Where a model is, what tells it from all others, and how it wants its input scaled."""

    source: str
    revision: str
    length: int
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)


DINOV2_SMALL = Model("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 384)


def subject() -> Cue:
    """The cue, from DINOv2-small or from the folder that ``CISBOP_MODEL`` names."""
    folder = os.environ.get(FOLDER_VARIABLE)
    model = _in_folder(Path(folder).expanduser().resolve()) if folder else DINOV2_SMALL
    return Cue(
        "subject",
        model.length,
        partial(_compute, model),
        version=f"{RECIPE}-{model.revision[:12]}",
        size=SIDE,
        title="subject",
        meaning="what the picture shows",
        dtype="float16",
        model=True,
    )


@cache
def _in_folder(folder: Path) -> Model:
    """A model saved by Transformers. Its revision is a hash of its files, wherever they lie."""
    config, scaling = folder / "config.json", folder / "preprocessor_config.json"
    try:
        length = int(json.loads(config.read_bytes())["hidden_size"])
        scales = json.loads(scaling.read_bytes()) if scaling.exists() else {}
        mean = tuple(scales.get("image_mean", Model.mean))
        deviation = tuple(scales.get("image_std", Model.deviation))
        digest = hashlib.sha256(repr((mean, deviation)).encode())
        for path in sorted([config, *folder.glob("*.safetensors"), *folder.glob("*.bin")]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _unusable(folder, error) from error
    return Model(str(folder), digest.hexdigest(), length, mean, deviation)


def _compute(model: Model, batch: Batch) -> Floats:
    # The model learnt from code values, so the display plays no part. Nothing is cropped away.
    squares = [
        Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR) for pixels in batch
    ]
    starts = range(0, len(squares), PICTURES_AT_ONCE)
    return np.concatenate([_embed(model, squares[at : at + PICTURES_AT_ONCE]) for at in starts])


def _embed(model: Model, squares: list[Image.Image]) -> Floats:
    """The unit vector halfway between the class token and the mean of the patch tokens."""
    torch, network = import_extra("torch", extra="neural"), _network(model)
    scaled = (np.array(squares) / 255 - model.mean) / model.deviation
    pixels = torch.from_numpy(scaled.astype(np.float32)).permute(0, 3, 1, 2)
    try:
        with torch.inference_mode():
            tokens = network(pixel_values=pixels.to(network.device)).last_hidden_state
    except (ValueError, TypeError) as error:
        raise _unusable(model.source, error) from error
    patches = tokens[:, 1 + getattr(network.config, "num_register_tokens", 0) :]
    whole, parts = tokens[:, 0].cpu().numpy(), patches.mean(dim=1).cpu().numpy()
    return _unit(_unit(whole) + _unit(parts))


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return units


@cache
def _network(model: Model) -> Any:
    torch = import_extra("torch", extra="neural")
    transformers = import_extra("transformers", extra="neural")
    try:
        with _quiet(transformers):
            network, loading = transformers.AutoModel.from_pretrained(
                model.source,
                revision=model.revision,
                trust_remote_code=False,
                output_loading_info=True,
            )
    # The hub, its HTTP client and the readers of weights each raise their own kinds.
    except Exception as error:
        if model != DINOV2_SMALL:
            raise _unusable(model.source, error) from error
        raise CisbopError(
            f"cannot fetch the model {model.source} ({_first_line(error)}): "
            f"check the network, or set {FOLDER_VARIABLE} to a folder that holds it"
        ) from error
    # Transformers fills missing weights with random ones. Only the pooler goes unused.
    if missing := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise _unusable(model.source, f"no weights for {min(missing)}")
    cuda, mps = torch.cuda.is_available(), torch.backends.mps.is_available()
    return network.float().to("cuda" if cuda else "mps" if mps else "cpu").eval()


@contextmanager
def _quiet(transformers: ModuleType) -> Iterator[None]:
    """Hold back progress bars and warnings, then leave them as the program had them."""
    had_bars, disabled = (
        transformers.logging.is_progress_bar_enabled(),
        logging.root.manager.disable,
    )
    transformers.logging.disable_progress_bar()
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(disabled)
        if had_bars:
            transformers.logging.enable_progress_bar()


def _unusable(folder: Path | str, reason: Exception | str) -> QueryError:
    why = f"its config has no {reason}" if isinstance(reason, KeyError) else _first_line(reason)
    return QueryError(
        f"cannot use the model in {folder} ({why}): "
        f"set {FOLDER_VARIABLE} to a vision transformer saved by Transformers, or unset it"
    )


def _first_line(reason: Exception | str) -> str:
    return str(reason).strip().partition("\n")[0]
