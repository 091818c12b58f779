"""Writing an ONNX graph from the layers that transformers are made of.

A layer takes and returns the names of values. Sequences have the shape (1, tokens, width).
"""

from collections.abc import Callable
from itertools import count
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.errors import import_extra

INPUT = "input"
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights could overflow.
_LARGEST_INTEGER = 64
_TINY = np.float32(1e-12)


class Affine(NamedTuple):
    """A layer's parameters. A linear layer's weight has the shape (outputs, inputs)."""

    weight: Floats
    bias: Floats


class GraphBuilder:
    """A graph under construction. `tensor` gives each of a checkpoint's arrays by name."""

    def __init__(self, tensor: Callable[[str], Floats], *, quantised: bool) -> None:
        self.tensor = tensor
        self.quantised = quantised
        self._onnx = import_extra("onnx", extra="neural")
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
