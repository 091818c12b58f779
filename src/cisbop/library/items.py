"""The methods for pictures that a caller pushes under its own keys."""

from cisbop.library.base import LibraryBase


class Items(LibraryBase):
    """A part of `Library`."""
