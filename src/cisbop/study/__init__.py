"""Experiments with observers, from design to figure (thesis, chapter 6)."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cisbop.study.analysis import Analysis, analyse
    from cisbop.study.creation import create
    from cisbop.study.exporting import export
    from cisbop.study.folder import Study, open_study
    from cisbop.study.simulation import power, simulate

__all__ = ["Analysis", "Study", "analyse", "create", "export", "open_study", "power", "simulate"]

# Each name is imported when first used, so that serving a study loads no statistics.
_HOMES = {
    "Analysis": "analysis",
    "Study": "folder",
    "analyse": "analysis",
    "create": "creation",
    "export": "exporting",
    "open_study": "folder",
    "power": "simulation",
    "simulate": "simulation",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cisbop.study' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cisbop.study.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
