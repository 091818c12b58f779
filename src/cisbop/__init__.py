"""Finds pictures that look alike, says why, and measures how well that agrees with people."""

import importlib
from typing import TYPE_CHECKING

from cisbop.errors import CisbopError

if TYPE_CHECKING:
    from cisbop.client import connect
    from cisbop.cues.cue import Cue
    from cisbop.cues.registry import register
    from cisbop.descriptors import compare, describe, load
    from cisbop.evaluation import evaluate, fit
    from cisbop.export.links import link_to
    from cisbop.indexing.item_changes import Delete, Put, SetMetadata
    from cisbop.library import Library
    from cisbop.query import Hit, Query, Region, Round
    from cisbop.stimuli.description_table import describe_all
    from cisbop.stimuli.matched_sets import match
    from cisbop.stimuli.matrix_set import matrix

__version__ = "0.1.0"
__all__ = [
    "CisbopError",
    "Cue",
    "Delete",
    "Hit",
    "Library",
    "Put",
    "Query",
    "Region",
    "Round",
    "SetMetadata",
    "compare",
    "connect",
    "describe",
    "describe_all",
    "evaluate",
    "fit",
    "link_to",
    "load",
    "match",
    "matrix",
    "register",
]

# Each name is imported when first used, so that a command loads only what it runs.
_HOMES = {
    "Cue": "cues.cue",
    "Delete": "indexing.item_changes",
    "Hit": "query",
    "Library": "library",
    "Put": "indexing.item_changes",
    "Query": "query",
    "Region": "query",
    "Round": "query",
    "SetMetadata": "indexing.item_changes",
    "compare": "descriptors",
    "connect": "client",
    "describe_all": "stimuli.description_table",
    "evaluate": "evaluation",
    "fit": "evaluation",
    "describe": "descriptors",
    "link_to": "export.links",
    "load": "descriptors",
    "match": "stimuli.matched_sets",
    "matrix": "stimuli.matrix_set",
    "register": "cues.registry",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cisbop' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cisbop.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
