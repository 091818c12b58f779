"""Fetching and building, in processes of their own, from a hub on loopback."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cisbop.errors import CisbopError
from cisbop.models import runtime
from cisbop.models.networks import DINOV2_168
from tests.servers import http_server
from tests.tiny_models import write_dinov2

REVISION = "a" * 40
SCRIPT = f"""
import contextlib, os, sys, numpy
from cisbop import CisbopError
from cisbop.models.networks import Checkpoint, Network, around_download
from cisbop.models.runtime import embed_pictures

network = Network(Checkpoint("maker/tiny", "{REVISION}", int(sys.argv[1])), "dinov2", 28)
if "REPORT" in os.environ:
    around_download.set(lambda: contextlib.nullcontext(print))
try:
    print(embed_pictures(network, [numpy.full((9, 9, 3), 99, "uint8")]).std())
except CisbopError as error:
    sys.exit(str(error))
print(*sorted({{"onnx", "huggingface_hub", "torch", "transformers"}} & {{*sys.modules}}))
"""


class Hub:
    """Serves one tiny checkpoint as Hugging Face would."""

    def __init__(self, root):
        self.root = root
        self.files = write_dinov2(root / "served", width=32, layers=1)
        self.cut_off, self.downloads, self.url = False, 0, ""

    def answer(self, handler):
        if not (path := self.files / Path(handler.path).name).is_file():
            return False
        data = path.read_bytes()
        is_weights = handler.command == "GET" and path.suffix == ".safetensors"
        self.downloads += is_weights
        if is_weights and self.cut_off and "Range" in handler.headers:
            handler.send_error(403)
            return True
        handler.send_response(200)
        handler.send_header("X-Repo-Commit", REVISION)
        handler.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        handler.send_header("Content-Length", str(len(data)))
        handler.end_headers()
        if handler.command == "GET":
            handler.wfile.write(data[: len(data) // 2] if is_weights and self.cut_off else data)
        return True

    def start(self, **variables):
        inherited = {name: value for name, value in os.environ.items() if "HF_" not in name}
        own = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.root / "hub"),
            "CISBOP_CACHE": str(self.root / "cache"),
        }
        size = sum(path.stat().st_size for path in self.files.iterdir())
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, str(size)],
            env=inherited | own | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, **variables):
        out, err = self.start(**variables).communicate()
        return out.splitlines(), err

    def cached(self, pattern):
        (path,) = self.root.glob(pattern)
        return path


@pytest.fixture
def hub(tmp_path):
    hub = Hub(tmp_path)
    with http_server(hub.files, intercept=hub.answer) as server:
        hub.url, hub.requests = server.url, server.requests
        yield hub


def test_two_processes_fetch_once_and_later_ones_need_only_the_graph(hub):
    (first, first_err), (second, second_err) = (
        process.communicate() for process in [hub.start(), hub.start()]
    )
    assert hub.downloads == 1
    assert (first_err + second_err).count("Fetching the model maker/tiny (0 MB)") == 1
    asked = len(hub.requests)
    (value, imported), err = hub.run(HF_HOME=str(hub.root / "elsewhere"))
    assert first.split()[0] == second.split()[0] == value
    assert (imported, err, len(hub.requests)) == ("", "", asked)


def test_a_cut_off_download_is_one_line_and_the_next_try_works(hub):
    hub.cut_off = True
    out, err = hub.run()
    assert not out
    assert err.splitlines()[-1].startswith("cannot fetch the model maker/tiny")
    assert "Traceback" not in err
    hub.cut_off = False
    assert float(hub.run()[0][0]) > 0


def test_a_download_reports_its_bytes_up_to_their_total(hub):
    out, _ = hub.run(REPORT="1")
    done, totals = zip(*(map(int, line.split()) for line in out[:-2]), strict=True)
    assert 0 < done[0] < done[-1] == totals[0] == totals[-1]


def test_damaged_files_are_made_again(hub):
    (value, _), _ = hub.run()
    graph = hub.cached("cache/models/*/graph.onnx.data")
    graph.write_bytes(graph.read_bytes()[:5000])
    (graph.parent.with_suffix(".draft") / "left by a crash").mkdir(parents=True)
    (again, _), err = hub.run(HF_HUB_OFFLINE="1")
    assert (again, err, hub.downloads) == (value, "", 1)

    for path in (graph.with_name("graph.onnx"), hub.cached("hub/**/model.safetensors")):
        path.write_bytes(path.read_bytes()[:100])
    assert (hub.run()[0][0], hub.downloads) == (value, 2)


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CISBOP_CACHE", str(tmp_path / "file"))
    with pytest.raises(CisbopError, match=r"^cannot write the model to .*set CISBOP_CACHE"):
        runtime.prepare_graph(DINOV2_168)
