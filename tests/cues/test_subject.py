import importlib.util
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import cisbop
from cisbop.cues import subject
from cisbop.cues.cue import Batch
from cisbop.cues.registry import find_cue
from cisbop.decoding.resizing import working_picture
from cisbop.errors import MissingExtraError, QueryError
from cisbop.query.cue_tree import flatten, parse
from tests.photos import photo

needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("torch") and not os.environ.get("CI"),
    reason="needs the extra 'neural'",
)


@pytest.fixture(autouse=True)
def _default_model(monkeypatch):
    monkeypatch.delenv("CISBOP_MODEL", raising=False)


def embed(*images):
    cue = find_cue("subject")
    return cue.describe(Batch([working_picture(image, cue.size) for image in images]))


def python(script, **variables):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def save_tiny_model(folder, seed=0):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    Dinov2Model(config).save_pretrained(folder)
    return folder


@needs_torch
def test_the_model_knows_a_cat_in_any_colour():
    cat = Image.fromarray(skimage.data.chelsea())
    grey_cat = ImageOps.mirror(cat.convert("L").convert("RGB"))
    coffee = Image.fromarray(skimage.data.coffee())
    vectors = embed(cat, grey_cat, coffee)
    assert vectors.shape == (3, 384)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > 0.8 > 0.4 > vectors[0] @ vectors[2]
    np.testing.assert_allclose(embed(coffee)[0], vectors[2], atol=1e-5)


@needs_torch
def test_a_folder_gives_the_length_and_the_vectors(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("CISBOP_MODEL", str(save_tiny_model(tmp_path)))
    monkeypatch.setattr(subject, "PICTURES_AT_ONCE", 2)
    capfd.readouterr()
    vectors = embed(photo(0), photo(1), photo(2, (128, 600)))
    assert vectors.shape == (3, 16)
    np.testing.assert_allclose(embed(photo(2, (128, 600)))[0], vectors[2], atol=1e-5)
    assert capfd.readouterr() == ("", "")


@needs_torch
def test_the_version_follows_the_weights_and_not_their_folder(tmp_path, monkeypatch):
    def version(folder):
        monkeypatch.setenv("CISBOP_MODEL", str(folder))
        return find_cue("subject").version

    first, other = save_tiny_model(tmp_path / "first"), save_tiny_model(tmp_path / "other", seed=1)
    assert version(first) == version(shutil.copytree(first, tmp_path / "moved"))
    assert len({version(first), version(other), version("")}) == 3


@needs_torch
@pytest.mark.parametrize("damage", ["cut short", "a layer missing"])
def test_damaged_weights_are_refused(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("CISBOP_MODEL", str(save_tiny_model(tmp_path)))
    weights, config = tmp_path / "model.safetensors", tmp_path / "config.json"
    if damage == "cut short":
        weights.write_bytes(weights.read_bytes()[:1000])
    else:
        config.write_text(config.read_text().replace('hidden_layers": 1', 'hidden_layers": 2'))
    with pytest.raises(QueryError, match=r"^cannot use the model in .*unset it$"):
        embed(photo(0))


@pytest.mark.parametrize("config", [None, "{", "[]", '{"hidden_sizes": [64]}'])
def test_a_folder_without_a_transformer_is_refused(tmp_path, monkeypatch, config):
    if config:
        (tmp_path / "config.json").write_text(config)
    monkeypatch.setenv("CISBOP_MODEL", str(tmp_path))
    with pytest.raises(QueryError, match=r"^cannot use the model in .*CISBOP_MODEL.*$"):
        find_cue("subject")


@needs_torch
def test_a_model_that_cannot_be_fetched_is_one_line(tmp_path):
    script = """if True:
        import cisbop, numpy
        try:
            cisbop.describe(numpy.zeros((9, 9), "uint8"), "subject")
        except cisbop.CisbopError as error:
            print(error)
    """
    run = python(script, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert run.stdout.startswith("cannot fetch the model facebook/dinov2-small")
    assert (run.stdout.count("\n"), run.stderr) == (1, "")


def test_without_the_extra_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"pip install.*neural"):
        cisbop.describe(photo(0), "neural")


def test_nothing_imports_torch_until_the_model_runs():
    script = """if True:
        import sys, cisbop, numpy
        from cisbop.search.terms import resolve
        resolve("neural")
        vectors = cisbop.describe(numpy.zeros((9, 9), "uint8"))
        print({"torch", "transformers", "huggingface_hub", "subject"} & {*sys.modules, *vectors})
    """
    assert python(script).stdout == "set()\n"


def test_neural_is_half_look_and_half_subject():
    weights = {leaf.cue: leaf.weight for leaf in flatten(parse("neural"))}
    look = {leaf.cue: leaf.weight / 2 for leaf in flatten(parse("look"))}
    assert weights == pytest.approx({**look, "subject": 0.5})
