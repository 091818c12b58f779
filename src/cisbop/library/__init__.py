"""The `Library` that users hold."""

from cisbop.library.library import Library

__all__ = ["Library"]
