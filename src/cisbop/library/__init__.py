"""The `Library` that users hold."""

from cisbop.library.base import default_folder
from cisbop.library.library import Library
from cisbop.store.entries import Entry

__all__ = ["Entry", "Library", "default_folder"]
