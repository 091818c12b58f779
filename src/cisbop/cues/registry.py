"""The table of cues: the built-in ones, a script's own, and those of installed packages."""

import importlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from cisbop.cues.cue import Cue
from cisbop.errors import QueryError
from cisbop.query.cue_tree import PRESETS

_ENTRY_POINT_GROUP = "cisbop.cues"

# Where each cue is in this package. A module is imported when its cue is first wanted.
MODEL_FREE = {
    "chroma": "chroma.CHROMA",
    "luminance": "chroma.LUMINANCE",
    "fourier": "fourier.FOURIER",
    "tones": "tones.TONES",
    "centre": "tones.CENTRE",
    "layout": "layout.LAYOUT",
    "texture": "texture.TEXTURE",
    "lines": "texture.LINES",
    "variety": "variety.VARIETY",
    "palette": "palette.PALETTE",
    "fingerprint": "fingerprint.FINGERPRINT",
}
# These are functions that take a version and `gpu`, and make the cue.
WITH_MODEL = {"subject": "subject.subject", "words": "words.words"}
BUILT_IN = MODEL_FREE | WITH_MODEL

_registered: dict[str, Cue] = {}


def register(cue: Cue) -> Cue:
    """Make a cue of your own known to this process, in place of an earlier one of its name."""
    if cue.name in BUILT_IN or cue.name in PRESETS:
        raise QueryError(f"the name {cue.name} is taken: give your cue another")
    _registered[cue.name] = cue
    return cue


def find_cue(name: str, version: int | str | None = None) -> Cue:
    """The cue of this name.

    Given the `version` that a library holds, it is the recipe that made those vectors if cisbop
    still has it, and otherwise the current one.
    """
    if name in MODEL_FREE:
        return _made(_imported(MODEL_FREE[name]))
    if name in WITH_MODEL:
        return _made(_imported(WITH_MODEL[name])(version))
    if not is_known(name):
        known = ", ".join([*PRESETS, *BUILT_IN, *_registered])
        raise QueryError(f"no cue or preset {name!r}: choose from {known}")
    return _registered[name]


def for_indexing(cue: Cue) -> Cue:
    """The same cue, but with a built-in model on a GPU if there is one.

    Starting a GPU takes seconds, so a search describes its one picture on the CPU.
    """
    if cue.name not in WITH_MODEL:
        return cue
    return _made(_imported(WITH_MODEL[cue.name])(cue.version, gpu=True))


def is_known(name: str) -> bool:
    """Whether a cue is built in, registered, or offered by an installed package."""
    if name not in BUILT_IN and name not in _registered:
        from importlib.metadata import entry_points

        for entry in entry_points(group=_ENTRY_POINT_GROUP, name=name):
            register(_made(entry.load()))
    return name in BUILT_IN or name in _registered


def held_models(versions: Mapping[str, str]) -> list[Cue]:
    """The built-in models among the cues that a library holds in these versions."""
    models = []
    for name in [name for name in WITH_MODEL if name in versions]:
        with suppress(QueryError):  # CISBOP_MODEL names no model.
            cue = find_cue(name, versions[name])
            models += [cue] if cue.is_prepared and cue.version == versions[name] else []
    return models


def default_cues() -> list[Cue]:
    """The cues that are computed unasked: the model-free ones, built in or registered."""
    own = [cue for cue in _registered.values() if not cue.model]
    return [*map(find_cue, MODEL_FREE), *own]


@cache
def _imported(place: str) -> Any:
    module, attribute = place.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), attribute)


def _made(cue: Cue | Callable[[], Cue]) -> Cue:
    return cue if isinstance(cue, Cue) else cue()
