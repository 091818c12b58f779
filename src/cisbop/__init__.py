"""Finds pictures that look alike, says why, and measures how well that agrees with people."""

import importlib
from typing import TYPE_CHECKING

from cisbop.errors import CisbopError

if TYPE_CHECKING:
    from cisbop.describing import compare, describe, load
    from cisbop.library import Library
    from cisbop.query import Hit, Query
    from cisbop.vision.cue import Cue
    from cisbop.vision.registry import register

__version__ = "0.1.0"
__all__ = [
    "CisbopError",
    "Cue",
    "Hit",
    "Library",
    "Query",
    "compare",
    "describe",
    "load",
    "register",
]

# Each name is imported when first used, so that a command loads only what it runs.
_HOMES = {
    "Cue": "vision.cue",
    "Hit": "query",
    "Library": "library",
    "Query": "query",
    "compare": "describing",
    "describe": "describing",
    "load": "describing",
    "register": "vision.registry",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cisbop' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cisbop.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
