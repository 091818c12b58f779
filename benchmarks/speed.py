"""Print the times behind docs/speed.md, each beside its baseline.

Usage: python -m benchmarks.speed [searching] [indexing] [models] [items] [repeats]
"""

import importlib
import sys

from benchmarks.timing import print_header, print_row


def main(parts):
    notes = []
    print_header()
    for part in parts:
        for row in importlib.import_module(f"benchmarks.{part}").rows(notes):
            print_row(row)
    print("", *(f"- {note}" for note in notes), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or ["searching", "indexing"])
