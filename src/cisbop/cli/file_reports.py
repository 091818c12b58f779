"""Messages that the commands on copies and bursts share."""

from collections.abc import Mapping
from itertools import islice

from cisbop.cli.output import say
from cisbop.text import counted

_MOST_NAMED = 10


def size_in_words(size: int) -> str:
    """Such as ``3.2 MB``."""
    from rich.filesize import decimal

    return decimal(size)


def say_not_compared(problems: Mapping[str, str]) -> None:
    """Name the first few files that could not be compared, each with its reason."""
    for location, reason in islice(problems.items(), _MOST_NAMED):
        say(f"left out {location}: {reason}")
    if problems:
        count = counted(len(problems), "file")
        say(f"left out {count} in all: plug in any missing drive, or run `cisbop index`")
