import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from cisbop.errors import CisbopError
from cisbop.models import pytorch, runtime
from cisbop.models.networks import DINOV2_168, SIGLIP_192
from tests.photos import photo
from tests.tiny_models import needs, write_dinov2, write_siglip

PICTURES = [np.array(photo(seed, (224 + 40 * seed, 224))) for seed in range(5)]


@pytest.fixture(params=[(DINOV2_168, write_dinov2), (SIGLIP_192, write_siglip)])
def network(request, tmp_path, monkeypatch):
    """A tiny network with real layers, whose checkpoint PyTorch finds too."""
    network, write = request.param
    checkpoint = write(tmp_path / "checkpoint", width=32, layers=2)
    monkeypatch.setenv("CISBOP_CACHE", str(tmp_path))
    monkeypatch.setattr(runtime, "fetch", lambda _: checkpoint)
    monkeypatch.setattr(pytorch, "fetch", lambda _: checkpoint)
    monkeypatch.setattr(pytorch, "_failed_devices", set())
    return network


@pytest.mark.parametrize("threads", ["1", "3", "", "0", "4,2"])
def test_a_pictures_numbers_depend_on_neither_its_batch_nor_the_threads(
    network, threads, monkeypatch
):
    alone = [runtime.embed_pictures(network, [picture])[0] for picture in PICTURES]
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    np.testing.assert_array_equal(runtime.embed_pictures(network, PICTURES), alone)


def test_a_device_gives_what_the_unquantised_graph_gives(network, monkeypatch):
    """PyTorch's CPU stands in for the GPU."""
    needs("transformers", "torch")
    monkeypatch.setattr(pytorch, "find_gpu", lambda: "cpu")
    monkeypatch.setattr(pytorch, "PICTURES_AT_ONCE", 2)
    exact = runtime.embed_pictures(replace(network, quantised=False), PICTURES)
    on_device = runtime.embed_pictures(network, PICTURES, gpu=True)
    np.testing.assert_allclose(on_device, exact, rtol=0, atol=1e-4)


def test_a_device_that_fails_is_reported_once_and_the_cpu_takes_over(network, monkeypatch, caplog):
    needs("transformers", "torch")
    monkeypatch.setattr(pytorch, "find_gpu", lambda: "cuda:99")
    expected = runtime.embed_pictures(network, PICTURES)
    for _ in range(2):
        np.testing.assert_array_equal(runtime.embed_pictures(network, PICTURES, gpu=True), expected)
    (message,) = caplog.messages
    assert message.startswith("The device cuda:99 failed")


@pytest.mark.skipif(sys.platform != "linux", reason="it looks where Linux keeps caches")
def test_the_runtime_keeps_no_telemetry(tiny_models, tmp_path):
    inherited = {k: v for k, v in os.environ.items() if k not in ("ORT_DISABLE_TELEMETRY", "CI")}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    script = "from cisbop.cues.words import describe_text; describe_text('hats')"
    subprocess.run([sys.executable, "-c", script], env=inherited | home, check=True)
    assert not list(tmp_path.iterdir())


def test_an_offline_machine_with_a_gpu_runs_the_graphs_that_it_has(network, monkeypatch):
    def offline(checkpoint):
        raise CisbopError("cannot fetch the model")

    expected = runtime.embed_pictures(network, PICTURES)
    monkeypatch.setattr(pytorch, "find_gpu", lambda: "cuda")
    monkeypatch.setattr(pytorch, "_failed_devices", set())
    monkeypatch.setattr(pytorch, "fetch", offline)
    np.testing.assert_array_equal(runtime.embed_pictures(network, PICTURES, gpu=True), expected)
