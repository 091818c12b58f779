"""A real Dask scheduler, two worker processes and an S3 server, all on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import cisbop
from cisbop.errors import ServerError
from cisbop.workers.pool import Cluster, map_batches
from tests.photos import write_photos
from tests.servers import s3_server

DASK = [Path(sys.executable).with_name("dask")]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, *worker_options):
    with ExitStack() as stack:

        def start(*arguments):
            shared = [*LOOPBACK, "--scheduler-file", folder / "scheduler.json"]
            process = subprocess.Popen([*DASK, *arguments, *shared], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        start("scheduler", "--port", "0")
        options = ["--nthreads", "1", "--local-directory", folder / "dask", *worker_options]
        workers = [start("worker", *options) for _ in range(2)]
        with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers


def contents(library):
    return {
        entry.location.replace("\\", "/").rpartition("/")[2]: (
            entry.hash,
            library.vectors(entry.id),
        )
        for entry in library.entries()
    }


def test_a_cluster_that_loses_a_worker_and_is_stopped_builds_the_local_library(library, tmp_path):
    write_photos(tmp_path / "bucket" / "shop", 1050, size=(48, 32))
    (tmp_path / "bucket" / "shop" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    with s3_server(tmp_path / "bucket") as s3, cluster(tmp_path, "--no-nanny") as (url, workers):
        ahead = []

        def disturb(done, total):
            ahead.append(s3.downloads.total() - done)
            if done > 200:
                workers[0].kill()
            if done > 600:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            library.index(f"{s3.url}/shop", scheduler=url, on_progress=disturb)
        assert max(ahead) < 400
        committed = len(library)
        report = library.index(scheduler=url)
        assert (report.unchanged, report.added, len(report.skipped)) == (
            committed,
            1050 - committed,
            1,
        )
        assert committed > 0
        s3.downloads.clear()
        s3.put("shop/000.jpg", (tmp_path / "bucket" / "shop" / "001.jpg").read_bytes())
        assert (library.index(scheduler=url).updated, list(s3.downloads)) == (1, ["shop/000.jpg"])
        s3.put("shop/000.jpg", (tmp_path / "bucket" / "shop" / "000.jpg").read_bytes())
        library.index(scheduler=url)
    with cisbop.Library(tmp_path / "local") as local:
        local.index(tmp_path / "bucket" / "shop")
        np.testing.assert_equal(contents(library), contents(local))
        query = tmp_path / "bucket" / "shop" / "007.jpg"
        scores = [
            [hit.score for hit in each.search(query.read_bytes())] for each in (library, local)
        ]
        assert scores[0] == scores[1]


def test_an_item_that_keeps_killing_workers_is_given_up_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")

    def double(numbers):
        import os

        return [os._exit(1) if number == 13 else 2 * number for number in numbers]

    with cluster(tmp_path) as (url, _):
        workers = Cluster(url)
        results = list(map_batches(workers, double, [[1, 13], [2]], lambda: "fatal"))
        workers.close()
    assert results == [[2, "fatal"], [4]]


def test_a_scheduler_that_does_not_answer_is_named(library, tmp_path, monkeypatch):
    monkeypatch.setattr("cisbop.workers.pool._CONNECT_SECONDS", 0.5)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ServerError, match="no Dask scheduler answers"):
            library.index(tmp_path, scheduler=url)


def test_a_model_runs_on_the_clusters_workers(library, photos, tmp_path, own_cues):
    cisbop.register(cisbop.Cue("model", 1, lambda batch: [[os.getpid()]] * len(batch), model=True))
    with cluster(tmp_path, "--no-nanny") as (url, _):
        assert library.index(photos, cues="model", scheduler=url).added == 4
    assert os.getpid() not in [library.vectors(entry.id)["model"] for entry in library.entries()]
