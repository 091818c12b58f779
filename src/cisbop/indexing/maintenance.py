"""Checking a library, and tidying it after a write."""

from cisbop.indexing.bounds_cache import refresh_bounds
from cisbop.store import damage, erasure
from cisbop.store.store import Store
from cisbop.store.writer import Writer


def check(store: Store) -> list[str]:
    """Verify a library, rebuild its search bounds, and say what damage was found."""
    store.require()
    with store.writing() as writer:
        problems = [
            *damage.check_catalogue(writer),
            *damage.check_vectors(writer, thorough=True),
            *damage.check_bounds(writer),
            *damage.check_previews(writer),
            *damage.check_copies(writer),
        ]
        # Those of format 1 got their checksums only when it was migrated, damaged or not.
        for name in list(writer.cues):
            writer.drop_bounds(name)
        erasure.clear_other_caches(writer)
        finish_run(writer)
    return problems


def finish_run(writer: Writer) -> None:
    """Commit, reclaim the space of deleted items if it is time, and complete the bounds."""
    writer.commit()
    if erasure.is_worth_compacting(writer):
        erasure.compact(writer)
    refresh_bounds(writer)
    erasure.tidy(writer)
    writer.commit()
