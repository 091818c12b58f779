"""Experiments with observers, from design to figure (thesis, chapter 6)."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so serving a study loads no statistics.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
