"""What ranks a search that names no cues: `look`, with each built-in model that the library holds.

Some pictures may lack a model's vector, as on an unplugged drive. They are not left out. Each is
scored by `look` and the models that it has, just as a search that named those would score it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from cisbop.query import cue_tree

# With fewer pictures, a reference sample is too small to tell a copy from an average picture.
_FEWEST_PICTURES = 10


class Tier(NamedTuple):
    """The pictures that have all of `models`, and not all of any of the `earlier` sets of them."""

    models: tuple[str, ...] = ()
    earlier: tuple[tuple[str, ...], ...] = ()

    @property
    def cues(self) -> str:
        """`look` and the models at equal weights, by the name of that preset if there is one."""
        text = ",".join([cue_tree.DEFAULT_PRESET, *self.models])
        return next((name for name, own in cue_tree.PRESETS.items() if own == text), text)


def tiers(
    models: Sequence[str], count_lacking: Callable[[], Mapping[frozenset[str], int]]
) -> list[Tier]:
    """Each picture is in the first tier that it can be in. Those with more models come first.

    `count_lacking` counts the library's pictures by the cues that they lack.
    """
    lacking = count_lacking() if models else {}
    enough = min(_FEWEST_PICTURES, sum(lacking.values()) / 2)
    found, unranked = list[Tier](), set(lacking)
    for count in reversed(range(len(models) + 1)):
        for some in combinations(models, count):
            having = {gaps for gaps in lacking if gaps.isdisjoint(some)}
            if having & unranked and sum(lacking[gaps] for gaps in having) >= enough:
                found.append(Tier(some, tuple(tier.models for tier in found)))
                unranked -= having
    return found or [Tier()]
