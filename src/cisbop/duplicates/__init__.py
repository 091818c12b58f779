"""Finding copies: suspects from fingerprints, and verdicts from the files themselves."""

from cisbop.duplicates.finding import Copies, find_duplicates

__all__ = ["Copies", "find_duplicates"]
