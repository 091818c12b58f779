"""Whether a source that is out of reach has moved, or is only unplugged."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cisbop.sources.locations import is_inside, is_local, separator
from cisbop.store.source_records import KnownSource
from cisbop.store.survey import Arrival

_FEWEST_FOR_CONTENT_ALONE = 3


class Relocation(NamedTuple):
    """The pictures that moved. If they kept their paths, `old_root` became `new_root`."""

    arrivals: Sequence[Arrival]
    old_root: str = ""
    new_root: str = ""

    def counterpart(self, location: str) -> str | None:
        """Where a file of the old source would lie now."""
        return self.new_root + location.removeprefix(self.old_root) if self.old_root else None


def find_relocation(
    old: KnownSource, pictures: int, arrivals: Sequence[Arrival], sources: dict[int, KnownSource]
) -> Relocation | None:
    """From the `arrivals` whose content is among the old source's `pictures`.

    A few copies from a drive that is now unplugged do not make a move. Most of its pictures at
    their old relative paths do, and so do all of them, wherever they have been filed.
    """
    arrivals = [
        each
        for each in arrivals
        if each.source != old.id and is_local(each.new.location) == is_local(old.location)
    ]
    roots = {each: _roots(each, old, sources[each.source]) for each in arrivals}
    for pair, count in Counter(filter(None, roots.values())).most_common(1):
        if 2 * count > pictures:
            # Those that kept their paths come first, so that a copy does not take their place.
            return Relocation(sorted(arrivals, key=lambda each: roots[each] != pair), *pair)
    found = min(len({each.old for each in arrivals}), len({each.new for each in arrivals}))
    return Relocation(arrivals) if found >= max(pictures, _FEWEST_FOR_CONTENT_ALONE) else None


def _roots(arrival: Arrival, old: KnownSource, new: KnownSource) -> tuple[str, str] | None:
    """What precedes the path that a picture kept, before and after, if it kept its path.

    In a source that was there before, the old folder's own name must have come along.
    """
    slash = separator(old.location)
    root = old.location.rstrip(slash)
    if new.indexed or arrival.old.location == root:
        root = root.rpartition(slash)[0]
    path = arrival.old.location.removeprefix(root)
    if is_inside(arrival.old.location, root) and arrival.new.location.endswith(path):
        return root + slash, arrival.new.location.removesuffix(path) + slash
    return None
