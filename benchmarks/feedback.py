"""Target testing on Corel-5k with simulated observers, and the time of a round on 60,000.

Usage: python -m benchmarks.feedback [TARGETS]
"""

import sys
import time
from unittest import mock

import numpy as np
from loky import get_reusable_executor

import cisbop
from benchmarks import collections
from cisbop.library.search import LibrarySearch
from cisbop.recall import RankEstimator

LIBRARY = collections.CACHE / "corel5k.cisbop"

# The cues that each ranks by, if not the engine's, and its β.
OBSERVERS = {
    "always picks the nearest": (None, np.inf),
    "picks the nearest by chroma alone": ("chroma", np.inf),
    "noisy, β = 0.44": (None, 0.44),
    "noisy, β = 0.12": (None, 0.12),
}
ENGINES = {
    "`thesis`": ("thesis", False),
    "`look`": ("look", False),
    "raw z-values": ("thesis", True),
}


class Tabled(RankEstimator):
    """The engine's own estimates, computed once for all pairs, since 1,000 searches share them."""

    def __init__(self, collection, terms, size):
        super().__init__(collection, terms, size)
        rows = np.arange(size)
        self.table = np.concatenate(
            [self.estimate(some, rows) for some in np.array_split(rows, 50)]
        )

    estimate = RankEstimator.log_ranks

    def log_ranks(self, shown, viewpoints):
        return self.table[shown].take(viewpoints, axis=1)


class RawZ(Tabled):
    """The same engine, but it takes a picture's z-value for what the observer responds to."""

    def estimate(self, shown, viewpoints):
        return self.costs(shown, viewpoints).T


def true_ranks(library, target, cues):
    """By row, exactly as a search from the target ranks them."""
    with library.store.reading() as view:
        scores = LibrarySearch(view, cisbop.Query((target,), cues=cues)).scores()
    return np.maximum(np.argsort(np.argsort(scores)), 1)


def rounds_to_find(library, target, cues, observer, timings=None):
    """Count the displays up to and including the one that shows the target."""
    observer_cues, beta = OBSERVERS[observer]
    rank, random = (
        true_ranks(library, target.id, observer_cues or cues),
        np.random.default_rng(target.id),
    )
    rounds = []
    while True:
        start = time.perf_counter()
        shown = library.recall(rounds, cues=cues, seed=target.id)
        if timings is not None:
            timings.append(time.perf_counter() - start)
        if target.row in (entry.row for entry in shown):
            return len(rounds) + 1
        # Adding Gumbel noise and taking the best picks each with probability ∝ rank^-β.
        appeal = (
            -np.log(rank[[entry.row for entry in shown]]) + random.gumbel(size=len(shown)) / beta
        )
        ids = tuple(entry.id for entry in shown)
        rounds.append(cisbop.Round(ids, (ids[appeal.argmax()],)))


def cell(observer, engine, targets):
    if observer == "noisy, β = 0.12" and engine != "`thesis`":
        return "not run"  # Each of these takes as long as the rest of the table.
    cues, is_raw = ENGINES[engine]
    estimator = mock.patch("cisbop.recall.RankEstimator", RawZ if is_raw else Tabled)
    with estimator, cisbop.Library(LIBRARY) as library:
        chosen = library.random(targets, seed=0)
        rounds = [rounds_to_find(library, target, cues, observer) for target in chosen]
    return f"{np.mean(rounds):.1f} ± {np.std(rounds) / len(rounds) ** 0.5:.1f}"


def round_times():
    with cisbop.Library(collections.sixty_thousand()) as library:
        for cues in ("thesis", "look"):
            timings = []
            for target in library.random(20, seed=0):
                rounds_to_find(library, target, cues, "always picks the nearest", timings)
            first, *rest = np.array(timings) * 1000
            median, slow = np.percentile(rest, [50, 95])
            print(
                f"- A round on 60,000 pictures, `{cues}`: median {median:.0f} ms, "
                f"95th percentile {slow:.0f} ms, after {first / 1000:.1f} s of preparation."
            )


def main(targets=1000):
    if targets:
        with cisbop.Library(LIBRARY) as library:
            library.index(collections.DATA / "corel5k" / "pictures")
        pool = get_reusable_executor(env={"OPENBLAS_NUM_THREADS": "1"})
        rows = {
            o: [pool.submit(cell, o, engine, targets) for engine in ENGINES]
            for o in reversed(OBSERVERS)
        }
        print("| Simulated observer |", " | ".join(ENGINES), "|\n|---|--:|--:|--:|")
        for observer, cells in reversed(rows.items()):
            print(f"| {observer} |", " | ".join(each.result() for each in cells), "|", flush=True)
    round_times()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
