"""DINOv2 and SigLIP as ONNX graphs, from checkpoints in the layout of Transformers.

DINOv2: Oquab et al. (2023), arXiv:2304.07193. SigLIP: Zhai et al. (2023), arXiv:2303.15343.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cisbop.errors import import_extra
from cisbop.models.graph_builder import Affine, GraphBuilder
from cisbop.models.networks import Network

Config: TypeAlias = Mapping[str, Any]

# Transformers leaves its defaults out of SigLIP's config.json.
_SIGLIP_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}


class _Block(NamedTuple):
    """The parameters of one transformer block. The two norms are given by name."""

    norms: tuple[str, str]
    query: Affine
    key: Affine
    value: Affine
    merge: Affine
    widen: Affine
    narrow: Affine


def build_graph(network: Network, checkpoint: Path, path: Path) -> None:
    """Write the network's graph to `path`, from the files in the folder `checkpoint`."""
    safetensors = import_extra("safetensors", extra="neural")
    config = json.loads((checkpoint / "config.json").read_bytes())
    with safetensors.safe_open(checkpoint / "model.safetensors", "numpy") as weights:
        graph = GraphBuilder(weights.get_tensor, quantised=network.quantised)
        graph.save(_ARCHITECTURES[network.architecture](graph, config, network.size), path)


def dinov2(graph: GraphBuilder, config: Config, side: int) -> str:
    """From pixels (1, 3, side, side) to the class token and the mean patch token (1, 2, width)."""
    grid, learnt = side // config["patch_size"], graph.tensor("embeddings.position_embeddings")[0]
    pixels = graph.input(np.float32, 1, 3, side, side)
    patches = graph.patches(pixels, "embeddings.patch_embeddings.projection", grid)
    placed = graph.node("Add", patches, graph.positions(learnt[1:], grid))
    tokens = graph.node("Concat", graph.tensor("embeddings.cls_token") + learnt[0], placed, axis=1)
    for number in range(config["num_hidden_layers"]):
        block = _dinov2_block(graph, f"encoder.layer.{number}")
        tokens = _attend(graph, tokens, block, config)
        # The approximation is quicker, and its error is far below that of quantising.
        hidden = _widen(graph, tokens, block, config, tanh=graph.quantised)
        tokens = graph.node("Add", tokens, graph.linear(hidden, block.narrow))
    tokens = graph.norm(tokens, "layernorm", config["layer_norm_eps"])
    whole = graph.node("Gather", tokens, np.array([0], np.int64), axis=1)
    parts = graph.node("Gather", tokens, np.arange(1, 1 + grid**2, dtype=np.int64), axis=1)
    mean = graph.node("ReduceMean", parts, np.array([1], np.int64))
    return graph.node("Concat", whole, mean, axis=1)


def siglip_vision(graph: GraphBuilder, config: Config, side: int) -> str:
    """From pixels (1, 3, side, side) to the picture's embedding (1, 1, width)."""
    config = {**_SIGLIP_DEFAULTS, **config["vision_config"]}
    grid, epsilon = side // config["patch_size"], config["layer_norm_eps"]
    pixels = graph.input(np.float32, 1, 3, side, side)
    patches = graph.patches(pixels, "vision_model.embeddings.patch_embedding", grid)
    learnt = graph.tensor("vision_model.embeddings.position_embedding.weight")
    tokens = graph.node("Add", patches, graph.positions(learnt, grid))
    tokens = _siglip_encoder(graph, tokens, "vision_model", config)
    tokens = graph.norm(tokens, "vision_model.post_layernorm", epsilon)
    return _attention_pool(graph, tokens, "vision_model.head", config)


def siglip_text(graph: GraphBuilder, config: Config, length: int) -> str:
    """From token ids (1, length) to the text's embedding (1, 1, width)."""
    config = {**_SIGLIP_DEFAULTS, **config["text_config"]}
    table = graph.tensor("text_model.embeddings.token_embedding.weight")
    positions = graph.tensor("text_model.embeddings.position_embedding.weight")[:length]
    embedded = graph.node("Gather", table, graph.input(np.int64, 1, length))
    tokens = _siglip_encoder(graph, graph.node("Add", embedded, positions), "text_model", config)
    last = graph.node("Gather", tokens, np.array([-1], np.int64), axis=1)
    last = graph.norm(last, "text_model.final_layer_norm", config["layer_norm_eps"])
    return graph.linear(last, graph.affine("text_model.head"), exact=True)


_ARCHITECTURES = {each.__name__: each for each in (dinov2, siglip_vision, siglip_text)}


def _attend(graph: GraphBuilder, tokens: str, block: _Block, config: Config) -> str:
    """The first half of a block: the tokens plus self-attention among them."""
    normal = graph.norm(tokens, block.norms[0], config["layer_norm_eps"])
    query, key, value = (
        graph.linear(normal, each) for each in (block.query, block.key, block.value)
    )
    attended = graph.attention(query, key, value, config["num_attention_heads"])
    return graph.node("Add", tokens, graph.linear(attended, block.merge))


def _widen(graph: GraphBuilder, tokens: str, block: _Block, config: Config, *, tanh: bool) -> str:
    """The hidden layer of a block's perceptron. `tanh` chooses the approximate GELU."""
    normal = graph.norm(tokens, block.norms[1], config["layer_norm_eps"])
    hidden = graph.linear(normal, block.widen)
    return graph.node("Gelu", hidden, approximate="tanh" if tanh else "none")


def _dinov2_block(graph: GraphBuilder, name: str) -> _Block:
    def scaled(layer: str, scale: str) -> Affine:
        """A linear layer with the LayerScale that follows it folded in."""
        weight, bias = graph.affine(f"{name}.{layer}")
        factors = graph.tensor(f"{name}.{scale}.lambda1")
        return Affine(weight * factors[:, None], bias * factors)

    return _Block(
        norms=(f"{name}.norm1", f"{name}.norm2"),
        query=graph.affine(f"{name}.attention.attention.query"),
        key=graph.affine(f"{name}.attention.attention.key"),
        value=graph.affine(f"{name}.attention.attention.value"),
        merge=scaled("attention.output.dense", "layer_scale1"),
        widen=graph.affine(f"{name}.mlp.fc1"),
        narrow=scaled("mlp.fc2", "layer_scale2"),
    )


def _siglip_encoder(graph: GraphBuilder, tokens: str, tower: str, config: Config) -> str:
    for number in range(config["num_hidden_layers"]):
        name = f"{tower}.encoder.layers.{number}"
        block = _Block(
            norms=(f"{name}.layer_norm1", f"{name}.layer_norm2"),
            query=graph.affine(f"{name}.self_attn.q_proj"),
            key=graph.affine(f"{name}.self_attn.k_proj"),
            value=graph.affine(f"{name}.self_attn.v_proj"),
            merge=graph.affine(f"{name}.self_attn.out_proj"),
            widen=graph.affine(f"{name}.mlp.fc1"),
            narrow=graph.affine(f"{name}.mlp.fc2"),
        )
        tokens = _attend(graph, tokens, block, config)
        hidden = _widen(graph, tokens, block, config, tanh=True)
        tokens = graph.node("Add", tokens, graph.linear_by_token(hidden, block.narrow))
    return tokens


def _attention_pool(graph: GraphBuilder, tokens: str, name: str, config: Config) -> str:
    """One learnt query attends to all tokens, and a perceptron refines what it finds."""

    def exactly(values: str, layer: str) -> str:
        return graph.linear(values, graph.affine(f"{name}.{layer}"), exact=True)

    weights, biases = (
        np.split(graph.tensor(f"{name}.attention.in_proj_{part}"), 3) for part in ("weight", "bias")
    )
    to_query, to_key, to_value = map(Affine, weights, biases)
    query = graph.linear(
        graph.node("Identity", graph.tensor(f"{name}.probe")), to_query, exact=True
    )
    key, value = graph.linear(tokens, to_key), graph.linear(tokens, to_value)
    attended = graph.attention(query, key, value, config["num_attention_heads"])
    pooled = exactly(attended, "attention.out_proj")
    normal = graph.norm(pooled, f"{name}.layernorm", config["layer_norm_eps"])
    hidden = graph.node("Gelu", exactly(normal, "mlp.fc1"), approximate="tanh")
    return graph.node("Add", pooled, exactly(hidden, "mlp.fc2"))
