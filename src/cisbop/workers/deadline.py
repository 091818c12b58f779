"""Giving up on a decoder that hangs."""

import faulthandler
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

DEADLINE_SECONDS = 60.0
"""What any file may take. A large one may take longer."""

_is_expendable = False


class HungError(Exception):
    """A call did not return in time."""


def make_expendable(seconds: float) -> None:
    """Declare this process a worker, which may be ended to stop a call."""
    global DEADLINE_SECONDS, _is_expendable
    DEADLINE_SECONDS, _is_expendable = seconds, True


@contextmanager
def fatal_after(factor: float) -> Iterator[None]:
    """End an expendable process if the block outlasts `factor` times `DEADLINE_SECONDS`."""
    if not _is_expendable:
        yield
        return
    # Unlike a thread of ours, this timer also fires while compiled code holds the interpreter.
    faulthandler.dump_traceback_later(factor * DEADLINE_SECONDS, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def call_within(factor: float, function: Callable[[], T]) -> T:
    """As `fatal_after`, but any other process leaves the call behind and raises `HungError`."""
    if _is_expendable:
        with fatal_after(factor):
            return function()
    outcome: Future[T] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(factor * DEADLINE_SECONDS)
    if not outcome.done():
        raise HungError
    return outcome.result()
