"""Telling which local files are still being written."""

import time
from collections.abc import Iterator

from cisbop.sources.listing import Found, ListedFile, Unfinished
from cisbop.sources.local import readable_files
from cisbop.sources.sidecars import own_stamp


def once_quiet(listing: Iterator[Found], seconds: float) -> Iterator[Found]:
    """The same listing, in which a file is `Unfinished` unless it stays unchanged for `seconds`.

    Recently changed files come last, after a wait that is never longer than that.
    """
    recent = []
    for found in listing:
        if isinstance(found, ListedFile) and _age(found) < seconds:
            recent.append(found)
        else:
            yield found
    if recent:
        time.sleep(max(0, seconds - max(0, min(map(_age, recent)))))
    for file in recent:
        now = [(each.size, each.stamp) for each in readable_files([file.location])]
        yield file if now == [(file.size, own_stamp(file.stamp))] else Unfinished(file.location)


def _age(file: ListedFile) -> float:
    return time.time() - int(own_stamp(file.stamp)) / 1e9
