"""What HTTP adds to a search, and how the server bears 32 clients while indexing runs.

Usage: python -m benchmarks.load [--library DIR] [--clients N] [--seconds S]

It works on a copy of the library, by default that of 60,000 pictures, and only on loopback.
"""

import argparse
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np

import cisbop
from benchmarks import collections
from cisbop.search import ranking, threads
from tests.browser import Server

IDLE_SEARCHES = 200
AS_THE_PAGE_ASKS = {"n": 48, "copies": True}
MIX = {"search": 85, "preview": 12, "upload and search": 3}


def ask(connection, path, body=None):
    """The body of the answer. The standard library's client leaves the most CPU to the server."""
    headers = {}
    if isinstance(body, dict):
        body, headers = json.dumps(body).encode(), {"content-type": "application/json"}
    connection.request("GET" if body is None else "POST", f"/api{path}", body, headers)
    answer = connection.getresponse()
    content = answer.read()
    if answer.status != 200:
        raise HTTPException(f"{path} answered {answer.status}: {content[:200]}")
    return content


def search(connection, example, n=10, **options):
    hits = json.loads(ask(connection, "/search", {"like": [example], "n": n, **options}))["hits"]
    if len(hits) != n:
        raise HTTPException(f"a search gave {len(hits)} hits, not {n}")


def milliseconds(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return 1000 * (time.perf_counter() - start)


def measure_idle(port, library, ids):
    """The library call and the request take turns, so that both meet the same machine."""
    ranking.expect_many_searches()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for name, options in [("10 hits", {"n": 10}), ("48 hits, copies marked", AS_THE_PAGE_ASKS)]:
            library.search(ids[0])
            times = [
                (
                    milliseconds(library.search, example, options["n"]),
                    milliseconds(search, connection, example, **options),
                )
                for example in ids[:IDLE_SEARCHES]
            ]
            direct, remote = np.median(times, axis=0)
            print(
                f"idle, {name}: library {direct:.1f} ms, HTTP {remote:.1f} ms, "
                f"added {remote - direct:.1f} ms (medians of {len(times)})"
            )


def keep_asking(port, ids, files, seed, deadline):
    """One client, which never pauses. Returns each request's kind and time, and the errors."""
    choose, timed, errors = random.Random(seed), [], []
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        actions = {
            "search": lambda: search(connection, choose.choice(ids)),
            "preview": lambda: ask(connection, f"/pictures/{choose.choice(ids)}/preview"),
            "upload and search": lambda: search(
                connection, json.loads(ask(connection, "/uploads", choose.choice(files)))["id"]
            ),
        }
        while time.monotonic() < deadline:
            (kind,) = choose.choices(list(MIX), list(MIX.values()))
            try:
                timed.append((kind, milliseconds(actions[kind])))
            except (HTTPException, OSError) as error:
                errors.append(repr(error))
                connection.close()
    return timed, errors


def keep_indexing(library, deadline):
    """Add the 6,000 Corel originals with one worker; should they run out, drop them and repeat."""
    sources = sorted(map(str, collections.DATA.glob("corel?k/pictures")))
    command = [sys.executable, "-m", "cisbop", "index", *sources, "--workers", "1"]
    command += ["--library", library.folder]
    quiet = os.environ | {"PYTHONWARNINGS": "ignore"}  # Cut short, loky warns of its locks.
    added, before = 0, len(library)
    while True:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=quiet) as indexer:
            try:
                failed = indexer.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                indexer.terminate()
                return added + len(library) - before
        if failed:
            raise SystemExit("Indexing failed.")
        added += sum(map(library.forget, sources))


def measure_load(port, library, ids, clients, seconds):
    files = []
    for image in collections.queries(100):
        image.save(jpeg := io.BytesIO(), "JPEG")
        files.append(jpeg.getvalue())
    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        runs = [
            pool.submit(keep_asking, port, ids, files, seed, start + seconds)
            for seed in range(clients)
        ]
        indexed = keep_indexing(library, start + seconds)
    elapsed, times, errors = time.monotonic() - start, defaultdict(list), []
    for timed, failures in (run.result() for run in runs):
        errors += failures
        for kind, taken in timed:
            times[kind].append(taken)
    print(f"{clients} clients for {elapsed:.0f} s, while {indexed:,} pictures were indexed:")
    for kind in filter(times.get, MIX):
        median, slow = np.percentile(times[kind], [50, 95])
        rate = len(times[kind]) / elapsed
        print(
            f"  {kind}: {rate:.1f} a second, median {median:.0f} ms, 95th percentile {slow:.0f} ms"
        )
    print(f"  errors: {len(errors)}", *errors[:3], sep="\n    ")
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    original = options.library or collections.sixty_thousand()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(original, Path(scratch, "load.cisbop"))
        with (
            cisbop.Library(copy) as library,
            Server("serve", "--library", copy, env={"CISBOP_TOKEN": ""}) as server,
        ):
            print(f"{len(library):,} pictures, {threads.cores()} cores for server and clients")
            ids = [entry.id for entry in library.random(10_000, seed=0)]
            measure_idle(server.port, library, ids)
            errors = measure_load(server.port, library, ids, options.clients, options.seconds)
    sys.exit(1 if errors else 0)


if __name__ == "__main__":
    main()
