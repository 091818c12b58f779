"""Whether a drive that is out of reach has moved, or is only unplugged."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cisbop.indexing.drives import Verdict, verdict_on_moves
from cisbop.sources.locations import is_inside, is_local, separator
from cisbop.store.moves import Arrival
from cisbop.store.source_records import KnownSource

_FEWEST_FOR_CONTENT_ALONE = 3


class Relocation(NamedTuple):
    """The pictures that moved. If they kept their paths, `old_root` became `new_root`."""

    arrivals: Sequence[Arrival]
    verdict: Verdict
    old_root: str = ""
    new_root: str = ""

    def counterpart(self, location: str) -> str | None:
        """Where a file or folder of the old drive would lie now."""
        return self.new_root + location[len(self.old_root) :] if self.old_root else None


def find_relocation(
    folder: str,
    identity: str | None,
    pictures: int,
    arrivals: Sequence[Arrival],
    sources: dict[int, KnownSource],
) -> Relocation | None:
    """Whether the `pictures` that were in `folder` have moved, given the `arrivals` among them.

    A few copies from a drive that is now unplugged do not make a move. Most of its pictures at
    their old relative paths do, and so do all of them, wherever they have been filed.
    """
    arrivals = [each for each in arrivals if is_local(each.new.location) == is_local(folder)]
    roots = {each: _roots(each, folder, sources[each.source]) for each in arrivals}
    for pair, count in Counter(filter(None, roots.values())).most_common(1):
        # Those that kept their paths come first, so that a copy does not take their place.
        kept_paths_first = sorted(arrivals, key=lambda each: roots[each] != pair)
        place = pair[1] + folder[len(pair[0]) :]
        if (found := verdict_on_moves(place, identity, pictures, count)) is not Verdict.OTHER:
            return Relocation(kept_paths_first, found, *pair)
    if (moved := count_moves(arrivals)) < max(pictures, _FEWEST_FOR_CONTENT_ALONE):
        return None
    return Relocation(arrivals, verdict_on_moves(folder, identity, pictures, moved))


def count_moves(arrivals: Sequence[Arrival]) -> int:
    """At most how many entries can move, as each old and each new one takes part only once."""
    return min(len({each.old for each in arrivals}), len({each.new for each in arrivals}))


def _roots(arrival: Arrival, folder: str, new: KnownSource) -> tuple[str, str] | None:
    """The old and the new root of a picture that has kept its path from `folder`.

    If it has turned up in a source that was indexed before, the folder must have kept its name too.
    """
    slash = separator(folder)
    root = folder.rstrip(slash)
    if new.indexed or arrival.old.location == root:
        root = root.rpartition(slash)[0]
    path = arrival.old.location.removeprefix(root)
    if is_inside(arrival.old.location, root) and arrival.new.location.endswith(path):
        return root + slash, arrival.new.location.removesuffix(path) + slash
    return None
