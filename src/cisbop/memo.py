"""Keeping results that take long to compute."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


class Memo:
    """The `size` results that were used last. Threads that want the same one wait for the first."""

    def __init__(self, size: int) -> None:
        self._size = size
        keep = cached(LRUCache(size), key=lambda key, _: key, condition=threading.Condition())
        self._get: Callable[[Hashable, Callable[[], Any]], Any] = keep(lambda _, compute: compute())

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        """A copy for another process starts empty."""
        return Memo, (self._size,)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, unless its result is kept under `key`."""
        result: T = self._get(key, compute)
        return result
