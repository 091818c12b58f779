"""How many of a library's top ten PostgreSQL returns, and how long it takes beside the library.

Usage: python -m benchmarks.postgres [--library DIR] [--queries N]

It exports the library, by default that of 60,000 pictures and then one of as many blends with the
models' vectors, to a server of its own on loopback with PostgreSQL's default settings. The examples
are photographs that the library does not draw on.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import psycopg

import cisbop
from benchmarks import collections
from cisbop.search import ranking
from tests.postgres.clusters import Postgres, find_postgres

LEAST_RECALL = 0.95


def cases(library, examples):
    """Each case's queries. Names are unrelated to the look of a picture, and file sizes are not."""
    largest = int(np.percentile([entry.size for entry in library.entries()], 99))
    filters = {
        "One example": None,
        "With a filter that keeps 10%": "name~0.jpg",
        "With a filter that keeps 1%": "name~00.jpg",
        "With a filter that keeps the largest 1%": f"bytes>{largest}",
    }
    found = {
        name: [{"like": e, "where": where} for e in examples] for name, where in filters.items()
    }
    return found | {
        "The preset `thesis`": [{"like": each, "cues": "thesis"} for each in examples],
        "Three examples": [{"like": examples[i : i + 3]} for i in range(0, len(examples) - 2, 3)],
        "A palette, for which all rows are read": [{"palette": "teal=60,orange=10"}] * 3,
    }


def compare(library, database, queries):
    """The share of the library's hits that the database returns, and each one's median seconds."""
    shares, times = [], []
    for query in [queries[0], *queries]:
        ids, taken = [], []
        for searched in (library, database):
            start = time.perf_counter()
            ids.append({hit.id for hit in searched.search(**query)})
            taken.append(time.perf_counter() - start)
        shares.append(len(ids[0] & ids[1]) / len(ids[0]))
        times.append(taken)
    return np.mean(shares[1:]), *np.median(times[1:], axis=0)


def export(library, url, cues):
    for run in ("first export", "export with nothing changed"):
        start = time.perf_counter()
        changes = library.export_to_database(url, cues=cues)
        print(f"{run}: {time.perf_counter() - start:.0f} s, {changes}", flush=True)
    with psycopg.connect(url) as db:
        ((size,),) = db.execute("SELECT pg_total_relation_size('cisbop_pictures')")
    print(f"{size / changes.pictures / 1000:.1f} KB a picture\n")


def measure(folder, cues, make_cases):
    """The least share of hits in any case."""
    with (
        cisbop.Library(folder) as library,
        Postgres() as server,
        cisbop.connect(server.url()) as database,
    ):
        export(library, server.url(), cues)
        print("| Query | Of the library's top ten | PostgreSQL | The library |\n|---|--:|--:|--:|")
        recalls = []
        for name, queries in make_cases(library).items():
            recall, local, remote = compare(library, database, queries)
            print(
                f"| {name} | {recall:.1%} | {remote * 1e3:.0f} ms | {local * 1e3:.1f} ms |",
                flush=True,
            )
            recalls.append(recall)
    return min(recalls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--only", choices=["examples", "words"])
    options = parser.parse_args()
    if not find_postgres():
        sys.exit("This needs PostgreSQL with pgvector: run `python -m tests.get_postgres`.")
    ranking.expect_many_searches()
    recalls = []
    if options.only != "words":
        examples = [cisbop.describe(image) for image in collections.queries(options.queries)]
        folder = options.library or collections.sixty_thousand()
        recalls.append(measure(folder, None, lambda library: cases(library, examples)))
    if options.only != "examples":
        texts = collections.texts(options.queries)
        folder = options.library or collections.blended(collections.with_models(), 60_000)
        recalls.append(measure(folder, "words", lambda _: {"Words": [{"text": t} for t in texts]}))
    sys.exit(0 if min(recalls) >= LEAST_RECALL else 1)


if __name__ == "__main__":
    main()
