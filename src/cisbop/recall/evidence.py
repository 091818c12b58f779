"""What the rounds so far say about which picture is the remembered one."""

import threading

import numpy as np
from cachetools import LRUCache

from cisbop.arrays import Floats
from cisbop.recall import feedback
from cisbop.recall.rank_estimates import RankEstimator

_CACHED_BYTES = 64_000_000

RowRound = tuple[tuple[int, ...], tuple[int, ...]]
"""The rows shown, and the places among them that were picked."""


class Likelihoods:
    """The likelihood of a sequence of rounds. It is cached, so each new round is computed alone."""

    def __init__(self, estimator: RankEstimator, rows: int) -> None:
        self.estimator = estimator
        self._rows = np.arange(rows)
        self._nothing = np.zeros((len(feedback.SHARPNESSES), rows), dtype=np.float32)
        most = max(2, _CACHED_BYTES // self._nothing.nbytes)
        self._kept = LRUCache[tuple[RowRound, ...], Floats](most)
        self._lock = threading.Lock()

    def after(self, rounds: tuple[RowRound, ...]) -> Floats:
        """The log likelihood of the picks, as (sharpnesses, rows)."""
        with self._lock:
            done = next((k for k in range(len(rounds), 0, -1) if rounds[:k] in self._kept), 0)
            evidence = self._kept.get(rounds[:done], self._nothing)
        for shown, picked in rounds[done:]:
            log_ranks = self.estimator.log_ranks(np.array(shown), self._rows)
            evidence = evidence + feedback.log_likelihood(log_ranks, np.array(picked))
        with self._lock:
            self._kept[rounds] = evidence
        return evidence
