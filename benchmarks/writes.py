"""Writing items over HTTP: whether writes outlast kills, and what a push costs beside indexing.

Usage: python -m benchmarks.writes [--clients N] [--seconds S] [--pictures N] [--only kills|push]

It starts its own servers, on loopback and on new libraries.
"""

import argparse
import hashlib
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil

import cisbop
from benchmarks import collections
from cisbop.errors import ServerError
from tests.browser import Server

TOKENS = {"CISBOP_TOKEN": "", "CISBOP_WRITE_TOKEN": "benchmark"}
KILLS, KEYS_A_CLIENT = 3, 40
MIX = {"put": 45, "delete": 25, "search": 30}


class Client:
    """It has keys of its own, and knows the states that each may be in.

    A state is None or (the picture's hash, the write's number). An acknowledged write leaves one
    state possible. A write that got no answer adds one.
    """

    def __init__(self, number, files):
        self.random, self.files = random.Random(number), files
        self.possible = {f"{number}/{key}": {None} for key in range(KEYS_A_CLIENT)}
        self.counts, self.faults = Counter(), []

    def run(self, url, stop):
        with cisbop.connect(url, TOKENS["CISBOP_WRITE_TOKEN"]) as remote:
            while not stop.is_set():
                (kind,) = self.random.choices(list(MIX), list(MIX.values()))
                try:
                    getattr(self, kind)(remote, self.random.choice(list(self.possible)))
                    self.counts[kind] += 1
                except ServerError as error:
                    if "cannot reach" not in str(error):
                        raise
                    time.sleep(0.2)

    def put(self, remote, key):
        data, number = self.random.choice(self.files), self.random.getrandbits(48)
        state = hashlib.sha256(data).digest(), number
        self.possible[key].add(state)
        remote.put(key, data, {"write": number})
        self.possible[key] = {state}

    def delete(self, remote, key):
        self.possible[key].add(None)
        remote.delete(key)
        self.possible[key] = {None}

    def search(self, remote, _):
        """The search ranks all of this client's items, so it checks every one of its keys."""
        hits = remote.search(palette="teal", n=KEYS_A_CLIENT, where={"key": list(self.possible)})
        found = {hit.key: hit.metadata["write"] for hit in hits}
        for key, states in self.possible.items():
            if found.get(key) not in {state and state[1] for state in states}:
                self.faults.append(f"a search found {key} as {found.get(key)}")

    def verify(self, library):
        held = {entry.key: (entry.hash, entry.metadata["write"]) for entry in library.list()}
        for key, states in self.possible.items():
            if held.get(key) not in states:
                self.faults.append(f"{key} {'returned' if states == {None} else 'lost a write'}")
            elif key in held:
                library.preview(f"item:{key}")


def measure_kills(folder, paths, count, seconds):
    """Each kill comes after an equal share of `seconds` in which the server was taking writes."""
    files = [path.read_bytes() for path in paths]
    clients = [Client(number, files) for number in range(count)]
    with Server("serve", "--library", folder, env=TOKENS) as server:
        stop = threading.Event()
        with ThreadPoolExecutor(count) as pool:
            runs = [pool.submit(client.run, server.url, stop) for client in clients]
            try:
                for life in range(KILLS + 1):
                    if life:
                        server.kill()
                        server.start()
                    with cisbop.connect(server.url, TOKENS["CISBOP_WRITE_TOKEN"]) as remote:
                        remote.put("started", files[life], {"write": life})
                    time.sleep(seconds / (KILLS + 1))
            finally:
                stop.set()
        for run in runs:
            run.result()
    with cisbop.Library(folder) as library:
        for client in clients:
            client.verify(library)
        faults = [fault for client in clients for fault in client.faults] + library.check()
    done = sum((client.counts for client in clients), Counter())
    print(f"{count} clients, {seconds:g} s, {KILLS} kills. Acknowledged: {dict(done)}")
    print(f"  faults: {len(faults)}", *faults[:3], sep="\n    ")
    return faults


def push(port, paths):
    """The standard library's client leaves the most CPU to the server."""
    headers = {"authorization": f"Bearer {TOKENS['CISBOP_WRITE_TOKEN']}"}
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for path in paths:
            connection.request("PUT", f"/api/items/{path.stem}", path.read_bytes(), headers)
            answer = connection.getresponse()
            if (body := answer.read()) and answer.status != 201:
                raise SystemExit(f"A put was answered {answer.status}: {body}")


def measure_push(scratch, paths, clients):
    """Both sides start their workers within the time taken, but not their own process."""
    (scratch / "pictures").mkdir()
    paths = [Path(shutil.copy(path, scratch / "pictures")) for path in paths]
    with cisbop.Library(scratch / "indexed") as library:
        indexing = timed(library.index, scratch / "pictures")
    (scratch / "pushed").mkdir()
    with Server("serve", "--library", scratch / "pushed", env=TOKENS) as server:
        shares = [paths[first::clients] for first in range(clients)]
        with ThreadPoolExecutor(clients) as pool:
            pushing = timed(lambda: list(pool.map(partial(push, server.port), shares)))
    print(f"{len(paths):,} pictures")
    print("  indexed from a folder: {:.1f} s, {:.1f} s of CPU".format(*indexing))
    print("  pushed by {} clients: {:.1f} s, {:.1f} s of CPU".format(clients, *pushing))
    print("  {:.2f}× as long, {:.2f}× the CPU".format(*pushing / indexing))


def timed(function, *arguments):
    """The seconds taken, and the CPU time of this process and all that it has started."""
    start = np.array([time.perf_counter(), cpu_seconds()])
    function(*arguments)
    return np.array([time.perf_counter(), cpu_seconds()]) - start


def cpu_seconds():
    """Of the processes that are running, and of the children that each has waited for."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--pictures", type=int, default=5_000)
    parser.add_argument("--only", choices=["kills", "push"])
    options = parser.parse_args()
    paths = sorted(collections.crops(5_000).rglob("*.jpg"))[: options.pictures]
    faults = []
    if options.only != "push":
        with tempfile.TemporaryDirectory() as folder:
            faults = measure_kills(folder, paths, options.clients, options.seconds)
    if options.only != "kills":
        with tempfile.TemporaryDirectory() as folder:
            measure_push(Path(folder), paths, options.clients)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
