"""Finds pictures that look alike, says why, and measures how well that agrees with people."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi are imported on first use, so a command loads only what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
