"""DINOv2 and SigLIP as ONNX graphs, from checkpoints in the layout of Transformers.

DINOv2: Oquab et al. (2023), arXiv:2304.07193. SigLIP: Zhai et al. (2023), arXiv:2303.15343.

A layer takes and returns the names of values. Sequences have the shape (1, tokens, width).
"""

import importlib
import json
from collections.abc import Callable, Mapping
from itertools import count
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.models.networks import Network

INPUT = "input"
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights could overflow.
_LARGEST_INTEGER = 64
_TINY = np.float32(1e-12)
# Transformers leaves its defaults out of SigLIP's config.json.
_SIGLIP_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}

Config: TypeAlias = Mapping[str, Any]


class Affine(NamedTuple):
    """A layer's parameters. A linear layer's weight has the shape (outputs, inputs)."""

    weight: Floats
    bias: Floats


class GraphBuilder:
    """A graph under construction. `tensor` gives each of a checkpoint's arrays by name."""

    def __init__(self, tensor: Callable[[str], Floats], *, quantised: bool) -> None:
        self.tensor = tensor
        self.quantised = quantised
        # Only building a graph needs it, and it is slow to import.
        self._onnx = importlib.import_module("onnx")
        self._graph = self._onnx.GraphProto(name="network")
        self._names = map("v{}".format, count())

    def input(self, dtype: type[np.generic], *shape: int) -> str:
        """Declare the graph's one input."""
        helper = self._onnx.helper
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(INPUT, kind, shape))
        return INPUT

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add an operator. An array among its inputs becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = next(self._names)
        self._graph.node.append(
            self._onnx.helper.make_node(operator, names, [output], **attributes)
        )
        return output

    def affine(self, layer: str) -> Affine:
        """The weight and bias of the checkpoint's layer of this name."""
        return Affine(self.tensor(f"{layer}.weight"), self.tensor(f"{layer}.bias"))

    def reshape(self, values: str, *shape: int) -> str:
        return self.node("Reshape", values, np.array(shape, np.int64))

    def norm(self, tokens: str, layer: str, epsilon: float) -> str:
        return self.node("LayerNormalization", tokens, *self.affine(layer), epsilon=epsilon)

    def linear(self, tokens: str, layer: Affine, *, exact: bool = False) -> str:
        """``tokens @ weight.T + bias``: in integers if the graph is quantised, unless `exact`."""
        if exact or not self.quantised:
            return self.node("Add", self.node("MatMul", tokens, layer.weight.T), layer.bias)
        integers, steps = quantise(layer.weight)
        return self._extension("DynamicQuantizeMatMul", tokens, integers.T, steps, "", layer.bias)

    def linear_by_token(self, tokens: str, layer: Affine) -> str:
        """`linear` for inputs in which a few tokens are far larger than the others.

        All tokens share one 8-bit scale, which would round the small ones away. So each is divided
        by its own largest value first, and its product is multiplied by that again.
        """
        if not self.quantised:
            return self.linear(tokens, layer)
        largest = self.node("ReduceMax", self.node("Abs", tokens), np.array([-1], np.int64))
        largest = self.node("Max", largest, np.array(_TINY))
        integers, steps = quantise(layer.weight)
        scaled = self.node("Div", tokens, largest)
        product = self._extension("DynamicQuantizeMatMul", scaled, integers.T, steps)
        return self.node("Add", self.node("Mul", product, largest), layer.bias)

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        """Scaled dot-product attention, between its input and output projections."""
        return self._extension("MultiHeadAttention", query, key, value, num_heads=heads)

    def patches(self, pixels: str, layer: str, grid: int) -> str:
        """One token for each square of a `grid` × `grid` division of (1, 3, side, side) pixels."""
        weight, bias = self.affine(layer)
        side = weight.shape[-1]
        squares = self.reshape(pixels, 3, grid, side, grid, side)
        rows = self.reshape(self.node("Transpose", squares, perm=[1, 3, 0, 2, 4]), 1, grid**2, -1)
        return self.linear(rows, Affine(weight.reshape(len(weight), -1), bias), exact=True)

    def positions(self, learnt: Floats, grid: int) -> str:
        """Position embeddings (positions, width) on another grid, by PyTorch's bicubic formula."""
        side, width = isqrt(len(learnt)), learnt.shape[1]
        planes = learnt.T.reshape(1, width, side, side)
        wanted = np.array([1, width, grid, grid], np.int64)
        resized = self.node("Resize", planes, "", "", wanted, mode="cubic", cubic_coeff_a=-0.75)
        return self.node("Transpose", self.reshape(resized, 1, width, -1), perm=[0, 2, 1])

    def save(self, output: str, path: Path) -> None:
        """Write the graph, with its weights in a second file that the runtime maps into memory."""
        onnx, helper = self._onnx, self._onnx.helper
        self._graph.output.append(
            helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        )
        opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=_IR_VERSION)
        onnx.save_model(model, path, save_as_external_data=True, location=f"{path.name}.data")

    def _extension(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add one of the operators that ONNX Runtime has beyond the standard."""
        return self.node(operator, *inputs, domain="com.microsoft", **attributes)

    def _constant(self, array: NDArray[Any]) -> str:
        name = next(self._names)
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        return name


def quantise(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Integers (outputs, inputs), and for each output the weight that the integer 1 stands for."""
    largest = np.maximum(np.abs(weight).max(axis=1), _TINY)
    steps = largest / _LARGEST_INTEGER
    return np.rint(weight / steps[:, None]).astype(np.int8), steps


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
    import safetensors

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
        hidden = _hidden_layer(graph, tokens, block, config, tanh=graph.quantised)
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


def _hidden_layer(
    graph: GraphBuilder, tokens: str, block: _Block, config: Config, *, tanh: bool
) -> str:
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
        hidden = _hidden_layer(graph, tokens, block, config, tanh=True)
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
