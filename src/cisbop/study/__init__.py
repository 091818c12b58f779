"""Experiments with observers, from design to figure (thesis, chapter 6)."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cisbop.study.analysis.analyse import Analysis, analyse
    from cisbop.study.analysis.power import power
    from cisbop.study.design.creation import create
    from cisbop.study.design.folder import Study, open_study
    from cisbop.study.run.participants import reset, status, withdraw
    from cisbop.study.run.simulation import simulate
    from cisbop.study.run.trial_csv import export

__all__ = [
    "Analysis",
    "Study",
    "analyse",
    "create",
    "export",
    "open_study",
    "power",
    "reset",
    "simulate",
    "status",
    "withdraw",
]

# Each name is imported when first used, so that serving a study loads no statistics.
_HOMES = {
    "Analysis": "analysis.analyse",
    "Study": "design.folder",
    "analyse": "analysis.analyse",
    "create": "design.creation",
    "export": "run.trial_csv",
    "open_study": "design.folder",
    "power": "analysis.power",
    "reset": "run.participants",
    "simulate": "run.simulation",
    "status": "run.participants",
    "withdraw": "run.participants",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cisbop.study' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cisbop.study.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
