"""Running a vision transformer on PyTorch: a built-in one on a GPU, or the user's own anywhere."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cisbop.arrays import Floats, Pixels
from cisbop.errors import CisbopError, import_extra
from cisbop.models.networks import Network, Preprocessing, fetch, first_line

PICTURES_AT_ONCE = 32

_log = logging.getLogger(__name__)
_failed_devices: set[str] = set()


class UnusableModelError(CisbopError):
    """A folder holds no vision transformer that can be loaded and run."""


def embed_on_gpu(network: Network, pictures: Sequence[Pixels]) -> Floats | None:
    """What the network's unquantised graph would give, or None if no GPU works."""

    def run(device: str) -> Floats:
        # An offline machine may have only the graphs, which the CPU then runs.
        folder = fetch(network.checkpoint)
        return embed(folder, network.preprocessing, network.size, pictures, device)

    return _on_gpu(run)


def embed_anywhere(
    folder: Path, preprocessing: Preprocessing, side: int, pictures: Sequence[Pixels]
) -> Floats:
    """`embed` on a GPU if one works, and otherwise on the CPU."""
    for module in ("torch", "transformers"):
        import_extra(module, extra="torch")
    on = partial(embed, folder, preprocessing, side, pictures)
    try:
        outputs = _on_gpu(on)
        return on("cpu") if outputs is None else outputs
    except (ValueError, TypeError, RuntimeError) as error:
        raise UnusableModelError(first_line(error)) from error


def embed(
    folder: Path, preprocessing: Preprocessing, side: int, pictures: Sequence[Pixels], device: str
) -> Floats:
    """The output (pictures, tokens, width) of the model that Transformers saved in `folder`."""
    torch, model = import_extra("torch", extra="torch"), _model(folder, device)
    outputs = []
    for start in range(0, len(pictures), PICTURES_AT_ONCE):
        some = pictures[start : start + PICTURES_AT_ONCE]
        pixels = np.concatenate([preprocessing.apply(picture, side) for picture in some])
        with torch.inference_mode():
            output = _forward(torch, model, torch.from_numpy(pixels).to(device))
        outputs.append(output.cpu().numpy())
    return np.concatenate(outputs)


def _forward(torch: ModuleType, model: Any, pixels: Any) -> Any:
    """SigLIP's one pooled token, or another model's class token and mean patch token."""
    if model.config.model_type == "siglip":
        return model.vision_model(pixels, interpolate_pos_encoding=True).pooler_output[:, None]
    tokens = model(pixel_values=pixels).last_hidden_state
    first_patch = 1 + getattr(model.config, "num_register_tokens", 0)
    return torch.stack([tokens[:, 0], tokens[:, first_patch:].mean(dim=1)], dim=1)


def _on_gpu(run: Callable[[str], Floats]) -> Floats | None:
    """``run(device)``, or None if there is no GPU or it fails. After a failure it is left alone."""
    device = find_gpu()
    if device is None or device in _failed_devices:
        return None
    try:
        outputs = run(device)
        if not np.isfinite(outputs).all():
            raise FloatingPointError("its results are not numbers")
    # Too little memory, an old driver and an unsupported operator each raise their own kind.
    except Exception as error:
        _failed_devices.add(device)
        _model.cache_clear()
        _log.warning("The device %s failed (%s). Using the CPU.", device, first_line(error))
        return None
    return outputs


@cache
def find_gpu() -> str | None:
    """The kind of GPU that PyTorch finds, if the extra `torch` is installed."""
    from importlib.metadata import version

    try:
        # Importing PyTorch takes seconds, which a build without GPU support would not repay.
        if version("torch").endswith("+cpu") or not find_spec("transformers"):
            return None
        import torch
    except (ImportError, OSError):
        return None
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


@cache
def _model(folder: Path, device: str) -> Any:
    transformers = import_extra("transformers", extra="torch")
    try:
        with _quiet(transformers):
            model, loading = transformers.AutoModel.from_pretrained(
                folder, trust_remote_code=False, output_loading_info=True
            )
    except Exception as error:  # Each reader of weights raises its own kinds.
        raise UnusableModelError(first_line(error)) from error
    # Transformers fills missing weights with random ones. Only the pooler goes unused.
    if missing := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise UnusableModelError(f"no weights for {min(missing)}")
    return model.float().to(device).eval()


@contextmanager
def _quiet(transformers: ModuleType) -> Iterator[None]:
    """Hold back progress bars and warnings, then leave them as the program had them."""
    had_bars = transformers.logging.is_progress_bar_enabled()
    disabled = logging.root.manager.disable
    transformers.logging.disable_progress_bar()
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(disabled)
        if had_bars:
            transformers.logging.enable_progress_bar()
