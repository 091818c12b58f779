"""The cue subject: what a picture shows, as a vision transformer sees it.

Naming the cue costs nothing: the model is fetched and loaded when the first picture is described.
"""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.errors import QueryError
from cisbop.models import pytorch
from cisbop.models.networks import (
    DINOV2,
    DINOV2_168,
    DINOV2_224,
    Network,
    Preprocessing,
    first_line,
)
from cisbop.models.runtime import embed_pictures, graph_folder, unit

_FOLDER_VARIABLE = "CISBOP_MODEL"
_LENGTH = 384
_SIDE = 224

_VERSION = f"2-{DINOV2.revision[:12]}"
FIRST_VERSION = f"1-{DINOV2.revision[:12]}"
# Each version's network, and whether it sees pictures without their margins. Vectors of two
# versions cannot be compared, so a library stays with its own until its owner asks for the newest.
_RECIPES = {_VERSION: (DINOV2_168, True), FIRST_VERSION: (DINOV2_224, False)}


def subject(version: str | None = None, *, gpu: bool = False) -> Cue:
    """The built-in recipe of this version, else the model in ``CISBOP_MODEL``, else the newest."""
    if version not in _RECIPES:
        if folder := os.environ.get(_FOLDER_VARIABLE):
            return _in_folder(Path(folder).expanduser().resolve())
        version = _VERSION
    network, trim = _RECIPES[version]
    cue = _cue(_LENGTH, partial(_describe, network, gpu), version, trim=trim)
    return replace(cue, is_prepared=lambda: graph_folder(network).is_dir())


def _cue(length: int, compute: Callable[[Batch], Floats], version: str, *, trim: bool) -> Cue:
    return Cue(
        "subject",
        length,
        compute,
        version=version,
        size=_SIDE,
        title="subject",
        meaning="what the picture shows",
        dtype="float16",
        model=True,
        trim=trim,
    )


def _describe(network: Network, gpu: bool, batch: Batch) -> Floats:
    return _pooled(embed_pictures(network, batch, gpu=gpu))


def _pooled(tokens: Floats) -> Floats:
    """The unit vector halfway between the class token and the mean of the patch tokens."""
    return unit(unit(tokens).sum(axis=1))


@cache
def _in_folder(folder: Path) -> Cue:
    """The cue from a model that Transformers saved. Its version is a hash of the model's files."""
    config, scaling = folder / "config.json", folder / "preprocessor_config.json"
    try:
        length = int(json.loads(config.read_bytes())["hidden_size"])
        scales = json.loads(scaling.read_bytes()) if scaling.exists() else {}
        mean = tuple(scales.get("image_mean", Preprocessing.mean))
        deviation = tuple(scales.get("image_std", Preprocessing.deviation))
        digest = hashlib.sha256(repr((mean, deviation)).encode())
        for path in sorted([config, *folder.glob("*.safetensors"), *folder.glob("*.bin")]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _unusable(folder, error) from error
    compute = partial(_describe_in_folder, folder, Preprocessing(mean, deviation))
    return _cue(length, compute, f"1-{digest.hexdigest()[:12]}", trim=False)


def _describe_in_folder(folder: Path, preprocessing: Preprocessing, batch: Batch) -> Floats:
    try:
        return _pooled(pytorch.embed_anywhere(folder, preprocessing, _SIDE, batch))
    except pytorch.UnusableModelError as error:
        raise _unusable(folder, error) from error


def _unusable(folder: Path, reason: Exception) -> QueryError:
    why = f"its config has no {reason}" if isinstance(reason, KeyError) else first_line(reason)
    return QueryError(
        f"cannot use the model in {folder} ({why}): "
        f"set {_FOLDER_VARIABLE} to a vision transformer saved by Transformers, or unset it"
    )
