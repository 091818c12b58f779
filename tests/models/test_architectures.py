"""Each graph against Transformers' own model, with tiny random weights and with the real ones."""

from dataclasses import replace

import numpy as np
import pytest

from cisbop.models import runtime
from cisbop.models.architectures import quantise
from cisbop.models.networks import DINOV2_168, DINOV2_224, SIGLIP, SIGLIP_192, SIGLIP_TEXT
from tests.photos import photo
from tests.tiny_models import needs, real, write_dinov2, write_siglip

PICTURE = np.array(photo(1, (336, 224)))
TEXT = "A red bus, in the rain!"
NETWORKS = [DINOV2_168, DINOV2_224, SIGLIP_192, SIGLIP_TEXT]


def name(network):
    return f"{network.architecture}-{network.size}"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CISBOP_CACHE", str(tmp_path / "cache"))
    yield
    runtime._session.cache_clear()


def tiny(network, folder):
    write = write_dinov2 if network.architecture == "dinov2" else write_siglip
    return write(folder / "checkpoint", width=32, layers=2)


def ours(network, checkpoint, *, quantised):
    network = replace(network, quantised=quantised)
    runtime.build_folder(network, checkpoint, runtime.graph_folder(network))
    if network.architecture == "siglip_text":
        return runtime.embed_text(network, TEXT)[None]
    return runtime.embed_pictures(network, [PICTURE])[0]


def theirs(network, checkpoint):
    needs("transformers", "torch")
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(checkpoint).eval().requires_grad_(False)
    if network.architecture == "siglip_text":
        ids = runtime.tokenise(replace(network, quantised=False), TEXT)
        return model.text_model(torch.from_numpy(ids[None])).pooler_output.numpy()
    pixels = torch.from_numpy(network.preprocessing.apply(PICTURE, network.size))
    if network.architecture == "dinov2":
        tokens = model(pixels).last_hidden_state[0].numpy()
        return np.array([tokens[0], tokens[1:].mean(axis=0)])
    return model.vision_model(pixels, interpolate_pos_encoding=True).pooler_output.numpy()


@pytest.mark.parametrize("network", [*NETWORKS, replace(SIGLIP_192, size=224)], ids=name)
def test_a_tiny_graph_equals_transformers(network, tmp_path):
    checkpoint = tiny(network, tmp_path)
    output = ours(network, checkpoint, quantised=False)
    np.testing.assert_allclose(output, theirs(network, checkpoint), rtol=0, atol=1e-4)


@pytest.mark.parametrize("network", NETWORKS, ids=name)
def test_a_real_graph_equals_transformers_and_quantising_changes_it_little(network):
    checkpoint = real(network.checkpoint)
    exact = ours(network, checkpoint, quantised=False)
    np.testing.assert_allclose(exact, theirs(network, checkpoint), rtol=0, atol=1e-4)
    rough = ours(network, checkpoint, quantised=True)
    assert 0.98 < runtime.unit(rough[0]) @ runtime.unit(exact[0]) < 0.99999


@pytest.mark.parametrize("network", NETWORKS, ids=name)
def test_quantising_changes_a_tiny_graph_little(network, tmp_path):
    checkpoint = tiny(network, tmp_path)
    exact, rough = (ours(network, checkpoint, quantised=each) for each in (False, True))
    assert 1e-4 < np.abs(rough - exact).max() < 0.2


def test_each_output_has_a_scale_of_its_own():
    weight = np.random.default_rng(0).standard_normal((4, 50), np.float32)
    weight *= np.float32([1, 1e-4, 1e4, 0])[:, None]
    integers, steps = quantise(weight)
    assert np.abs(integers).max(axis=1).tolist() == [64, 64, 64, 0]
    assert np.all(np.abs(integers * steps[:, None] - weight) <= 0.501 * steps[:, None])


def test_pictures_are_prepared_as_siglips_own_processor_does():
    needs("transformers", "torch")
    from transformers import SiglipImageProcessor

    theirs = SiglipImageProcessor(size={"height": 160, "width": 160})(PICTURE)["pixel_values"]
    np.testing.assert_allclose(SIGLIP_192.preprocessing.apply(PICTURE, 160), theirs, atol=0.01)


TEXTS = [
    "a red bus in the rain",
    "A Red BUS, in the rain!",
    "Crème brûlée at a café in São Paulo",
    "Cre\u0300me, STRASSE, Straße, İstanbul, ΟΔΟΣ",
    'black/white <b>cats</b> & dogs\' "toys" (x2) #1 50% a_b e-mail',
    "  spaces\tand\nlines \u00a0 between ",
    "- a dash first, and a stop last .",
    "“quotes” — dashes… ¿qué? ﬁne ½ Ｗｉｄｅ",
    "東京の夜 🌃 закат",
    "a very long text " * 40,
]


def test_the_tokens_are_those_of_transformers(monkeypatch):
    monkeypatch.delenv("CISBOP_CACHE")
    real(replace(SIGLIP, files=("spiece.model", "tokenizer_config.json"), size=799_041))
    checkpoint = real(SIGLIP)
    needs("transformers", "torch")
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    for text in TEXTS:
        expected = tokenizer(text, padding="max_length", truncation=True)["input_ids"]
        assert runtime.tokenise(SIGLIP_TEXT, text).tolist() == expected, text
