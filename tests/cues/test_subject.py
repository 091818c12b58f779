import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import cisbop
from cisbop.colour.display import LINEARISED
from cisbop.cues.cue import Batch
from cisbop.cues.registry import find_cue, for_indexing
from cisbop.decoding.resizing import working_picture
from cisbop.descriptors import describe_picture
from cisbop.errors import MissingExtraError, QueryError
from cisbop.models import pytorch
from cisbop.models.networks import DINOV2
from cisbop.query.cue_tree import flatten, parse
from tests.photos import photo
from tests.tiny_models import needs, real, write_dinov2

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
RELEASED_VERSION = "1-ed25f3a31f01"


@pytest.fixture(autouse=True)
def _default_model(monkeypatch):
    monkeypatch.delenv("CISBOP_MODEL", raising=False)


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    needs("transformers", "torch")
    monkeypatch.setenv("CISBOP_MODEL", str(write_dinov2(tmp_path / "own", width=16, layers=1)))
    return tmp_path / "own"


def embed(*images):
    cue = find_cue("subject")
    return cue.describe(Batch([working_picture(image, cue.size) for image in images]))


def test_the_model_knows_a_cat_in_any_colour():
    real(DINOV2)
    cat = Image.fromarray(skimage.data.chelsea())
    grey_cat = ImageOps.mirror(cat.convert("L").convert("RGB"))
    coffee = Image.fromarray(skimage.data.coffee())
    vectors = embed(cat, grey_cat, coffee)
    assert vectors.shape == (3, 384)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > 0.8 > 0.4 > vectors[0] @ vectors[2]
    np.testing.assert_array_equal(embed(coffee)[0], vectors[2])


@pytest.mark.parametrize("name", ["000.jpg", "letterboxed.jpg"])
def test_a_released_version_still_gives_the_vectors_that_it_stored(name):
    real(DINOV2)
    (file,) = (RELEASED / "library" / "vectors").glob("subject-*")
    stored = np.fromfile(file, "<f2").reshape(-1, 384)
    cue = for_indexing(find_cue("subject", RELEASED_VERSION))
    vector = describe_picture(RELEASED / "photos" / name, [cue], LINEARISED)["subject"]
    assert cue.version == RELEASED_VERSION != find_cue("subject").version
    assert np.abs(stored - vector).max(axis=1).min() < 2e-4


def test_an_unknown_version_gives_the_current_cue():
    assert find_cue("subject", "0-unknown").version == find_cue("subject").version


def test_a_library_of_the_built_in_model_keeps_it_beside_a_folder(own_model):
    assert find_cue("subject").length == 16
    assert find_cue("subject", RELEASED_VERSION).length == 384


def test_a_folder_gives_the_length_and_the_vectors(own_model, monkeypatch, capfd):
    monkeypatch.setattr(pytorch, "PICTURES_AT_ONCE", 2)
    vectors = embed(photo(0), photo(1), photo(2, (128, 600)))
    assert vectors.shape == (3, 16)
    np.testing.assert_allclose(embed(photo(2, (128, 600)))[0], vectors[2], atol=1e-5)
    assert capfd.readouterr() == ("", "")


def test_a_folder_runs_on_the_cpu_if_the_gpu_fails(own_model, monkeypatch, caplog):
    expected = embed(photo(0))
    monkeypatch.setattr(pytorch, "find_gpu", lambda: "cuda:99")
    monkeypatch.setattr(pytorch, "_failed_devices", set())
    np.testing.assert_allclose(embed(photo(0)), expected, atol=1e-3)
    assert "Using the CPU" in caplog.text


def test_the_version_follows_the_weights_and_not_their_folder(own_model, tmp_path, monkeypatch):
    def version(folder):
        monkeypatch.setenv("CISBOP_MODEL", str(folder))
        return find_cue("subject").version

    other = write_dinov2(tmp_path / "other", width=16, layers=1, seed=1)
    assert version(own_model) == version(shutil.copytree(own_model, tmp_path / "moved"))
    assert len({version(own_model), version(other), version("")}) == 3


def test_a_folders_version_is_the_one_that_was_released(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"hidden_size": 8}')
    (tmp_path / "model.safetensors").write_text("weights")
    monkeypatch.setenv("CISBOP_MODEL", str(tmp_path))
    assert find_cue("subject").version == "1-0c71ab79c393"


@pytest.mark.parametrize("damage", ["cut short", "a layer missing"])
def test_damaged_weights_are_refused(own_model, damage):
    weights, config = own_model / "model.safetensors", own_model / "config.json"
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


def test_a_folder_needs_the_extra_torch(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"hidden_size": 8}')
    monkeypatch.setenv("CISBOP_MODEL", str(tmp_path))
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"pip install.*torch"):
        cisbop.describe(photo(0), "neural")


def test_neural_is_half_look_and_half_subject():
    weights = {leaf.cue: leaf.weight for leaf in flatten(parse("neural"))}
    look = {leaf.cue: leaf.weight / 2 for leaf in flatten(parse("look"))}
    assert weights == pytest.approx({**look, "subject": 0.5})
