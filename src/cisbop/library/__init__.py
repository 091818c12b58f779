"""The `Library` that users hold."""

from cisbop.library.library import Library, default_folder

__all__ = ["Library", "default_folder"]
