"""The `Library` that users hold."""

from cisbop.library.base import default_folder
from cisbop.library.library import Library

__all__ = ["Library", "default_folder"]
