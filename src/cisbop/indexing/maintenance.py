"""Checking a library."""

from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.store import upkeep
from cisbop.store.store import Store


def check(store: Store) -> list[str]:
    """Verify a library, rebuild its caches, and say what damage the next `index` has to mend."""
    store.require()
    with store.writing() as writer:
        problems = upkeep.verify(writer)
        upkeep.clear_caches(writer)
        refresh_bounds(writer)
        writer.sweep()
    return problems
