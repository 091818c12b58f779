"""Small random stand-ins for DINOv2 and SigLIP, which need neither PyTorch nor the network.

Their vectors have the real lengths and follow the picture or the text, but mean nothing.
"""

import json
import os
import string
from importlib.util import find_spec

import numpy as np
import pytest

from cisbop.errors import CisbopError
from cisbop.models import networks, runtime


def needs(module, extra):
    """Skip without an extra, except in CI, which installs them all."""
    if not find_spec(module) and not os.environ.get("CI"):
        pytest.skip(f"needs the extra {extra}: run `make torch`")


def real(checkpoint):
    """The folder of a real checkpoint. The test is skipped if the hub does not give it."""
    try:
        return networks.fetch(checkpoint)
    except CisbopError as error:
        pytest.skip(str(error))


@pytest.fixture
def tiny_models(_tiny_cache, monkeypatch):
    """`subject` and `words` run on the stand-ins, here and in the processes started from here."""
    monkeypatch.setenv(runtime.CACHE_VARIABLE, str(_tiny_cache))
    monkeypatch.delenv("CISBOP_MODEL", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("cisbop.models.pytorch.find_gpu", lambda: None)


@pytest.fixture(scope="session")
def _tiny_cache(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiny-models")
    dinov2, siglip = write_dinov2(root / "dinov2"), write_siglip(root / "siglip")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(runtime.CACHE_VARIABLE, str(root))
        for network, checkpoint in [
            (networks.DINOV2_168, dinov2),
            (networks.DINOV2_224, dinov2),
            (networks.SIGLIP_160, siglip),
            (networks.SIGLIP_192, siglip),
            (networks.SIGLIP_TEXT, siglip),
        ]:
            runtime.build_folder(network, checkpoint, runtime.graph_folder(network))
    return root


def write_dinov2(folder, width=384, layers=0, seed=0):
    """A checkpoint as Transformers would save it."""
    shapes = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.mask_token": (1, width),
        "embeddings.position_embeddings": (1, 1 + 20**2, width),
        **_layer("embeddings.patch_embeddings.projection", width, 3, 14, 14),
        **_layer("layernorm", width),
    }
    for name in (f"encoder.layer.{number}" for number in range(layers)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            shapes |= _layer(f"{name}.attention.{part}", width, width)
        for number in (1, 2):
            shapes |= _layer(f"{name}.norm{number}", width)
            shapes[f"{name}.layer_scale{number}.lambda1"] = (width,)
        shapes |= _perceptron(name, width, 2 * width)
    config = {
        "model_type": "dinov2",
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "mlp_ratio": 2,
        "image_size": 280,
        "patch_size": 14,
        "layer_norm_eps": 1e-6,
    }
    return _write(folder, config, shapes, seed)


def write_siglip(folder, width=768, layers=0, seed=0):
    """A checkpoint as Transformers would save it, with a tokenizer that spells words out."""
    tokens = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase, *string.digits]
    inner = 24
    shapes = {
        "logit_scale": (1,),
        "logit_bias": (1,),
        **_layer("vision_model.embeddings.patch_embedding", width, 3, 16, 16),
        "vision_model.embeddings.position_embedding.weight": (14**2, width),
        **_layer("vision_model.post_layernorm", width),
        "vision_model.head.probe": (1, 1, width),
        "vision_model.head.attention.in_proj_weight": (3 * width, width),
        "vision_model.head.attention.in_proj_bias": (3 * width,),
        **_layer("vision_model.head.attention.out_proj", width, width),
        **_layer("vision_model.head.layernorm", width),
        **_perceptron("vision_model.head", width, inner),
    }
    vision = {
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "patch_size": 16,
    }
    # Only attention lets the last token, which is the one read, depend on the words.
    text = {**vision, "hidden_size": 16, "num_hidden_layers": max(layers, 1)}
    text |= {"vocab_size": len(tokens), "projection_size": width}
    shapes |= {
        "text_model.embeddings.token_embedding.weight": (len(tokens), 16),
        "text_model.embeddings.position_embedding.weight": (64, 16),
        **_layer("text_model.final_layer_norm", 16),
        **_layer("text_model.head", width, 16),
        **_siglip_encoder("vision_model", vision),
        **_siglip_encoder("text_model", text),
    }
    config = {"model_type": "siglip", "vision_config": vision, "text_config": text}
    _write(folder, config, shapes, seed)

    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def _siglip_encoder(tower, config):
    shapes, width = {}, config["hidden_size"]
    for number in range(config["num_hidden_layers"]):
        name = f"{tower}.encoder.layers.{number}"
        for part in ("q", "k", "v", "out"):
            shapes |= _layer(f"{name}.self_attn.{part}_proj", width, width)
        shapes |= _layer(f"{name}.layer_norm1", width) | _layer(f"{name}.layer_norm2", width)
        shapes |= _perceptron(name, width, config["intermediate_size"])
    return shapes


def _perceptron(name, width, inner):
    return _layer(f"{name}.mlp.fc1", inner, width) | _layer(f"{name}.mlp.fc2", width, inner)


def _layer(name, outputs, *inputs):
    return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}


def _write(folder, config, shapes, seed):
    from safetensors.numpy import save_file

    random = np.random.default_rng(seed)

    def values(name, shape):
        """No parameter is left at 0 or 1, where a graph could leave it out unnoticed."""
        noise = random.standard_normal(shape, np.float32)
        if len(shape) == 1:
            return noise / 10 + (not name.endswith("bias"))
        return noise / np.float32(np.sqrt(np.prod(shape[1:]) if name.endswith("weight") else 10))

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {name: values(name, shape) for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
