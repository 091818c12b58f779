"""Sharing a search among the cores."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from cisbop.settings import SharedSetting

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


@cache
def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def threads_for(work: int, least: int) -> int:
    """How many threads to share `work` among, if waking one pays only for `least` of it."""
    return max(1, min(cores(), work // least))


def shares(count: int, least: int) -> list[slice]:
    """`count` things in one run for each thread that pays."""
    threads = threads_for(count, least)
    return [slice(count * n // threads, count * (n + 1) // threads) for n in range(threads)]


def in_parallel(function: Callable[[T], R], parts: Iterable[T]) -> list[R]:
    """``map`` on all cores, for a function that lets go of the GIL and does not call this one."""
    first, *rest = parts
    futures = [_threads(os.getpid()).submit(function, part) for part in rest]
    return [function(first), *(future.result() for future in futures)]


@cache
def _threads(process: int) -> "ThreadPoolExecutor":
    """One pool a process, since a forked child has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(cores(), "cisbop-search")


@cache
def _pools() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


one_blas_thread = SharedSetting(lambda: _pools().limit(limits=1, user_api="blas"))
"""For work with many small products, after each of which NumPy's other threads would spin."""
