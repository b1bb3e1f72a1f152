"""Building an ONNX Runtime graph from a model's published weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from narrative_pipeline.digest import digest
from narrative_pipeline.local.pretrained import open_session
from narrative_pipeline.store.user_cache import kept_for_user

# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_BYTE_STEP, _BYTE_ZERO = np.float32(1 / 127), np.uint8(128)
_ROTATED_CHANNELS = 32


class OnnxGraph:
    """Methods add nodes and return the name of their result."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self.config, self.weights = config, weights
        self.width, self.heads = config["hidden_size"], config["num_attention_heads"]
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}{len(self.nodes)}"
        self.nodes.append((kind, names, [result], attributes))
        return result

    def norm(self, values: str, name: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", values, *self.parameters(name), epsilon=epsilon)

    def gelu(self, values: str) -> str:
        return self.op("Gelu", values, domain="com.microsoft")

    def by_head(self, hidden: str, layers: list[str]) -> list[str]:
        """Each layer's projection of the tokens, as (texts, heads, tokens, width of a head)."""
        quantized = self.quantize(hidden)
        projected = (self.linear(quantized, name) for name in layers)
        split = [self.op("Reshape", values, [0, 0, self.heads, -1]) for values in projected]
        return [self.op("Transpose", values, perm=[0, 2, 1, 3]) for values in split]

    def attend(self, scores: str, value: str) -> str:
        context = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", context, perm=[0, 2, 1, 3]), [0, 0, -1])

    def feed_forward(self, hidden: str, layer: str) -> str:
        wide = self.gelu(self.linear(self.quantize(hidden), f"{layer}.intermediate.dense"))
        narrow = self.rotated_linear(wide, f"{layer}.output.dense")
        return self.norm(self.op("Add", narrow, hidden), f"{layer}.output.LayerNorm")

    def quantize(self, values: str) -> tuple[str, str]:
        """Bytes, and a scale for each token."""
        largest = self.op("ReduceMax", self.op("Abs", values), axes=[-1])
        unit = self.op("Mul", values, self.op("Reciprocal", largest))
        return self.op("QuantizeLinear", unit, _BYTE_STEP, _BYTE_ZERO), largest

    def linear(self, quantized: tuple[str, str], name: str) -> str:
        return self.product(quantized, *self.parameters(name))

    def rotated_linear(self, values: str, name: str) -> str:
        """For inputs where a few channels dwarf the rest, which rounding would then wipe out.

        Rotating groups of channels spreads them out; rotating the weights alike keeps the product.
        """
        rotation = (scipy.linalg.hadamard(_ROTATED_CHANNELS) / _ROTATED_CHANNELS**0.5).astype(
            np.float32
        )
        groups = self.op("MatMul", self.op("Reshape", values, [-1, len(rotation)]), rotation)
        rotated = self.op("Reshape", groups, self.op("Shape", values))
        weight, bias = self.parameters(name)
        weight = (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
        return self.product(self.quantize(rotated), weight, bias)

    def product(self, quantized: tuple[str, str], weight: np.ndarray, bias: np.ndarray) -> str:
        values, token_scales = quantized
        rounded, scales = in_bytes(weight)
        inputs = (values, rounded, _BYTE_STEP, scales, _BYTE_ZERO)
        product = self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        return self.op("Add", self.op("Mul", product, token_scales), bias)

    def parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def tensor(self, name: str) -> np.ndarray:
        return self.weights.get_tensor(name).astype(np.float32)

    def serialized(self, source: str, shape: tuple[int | str, ...], *results: str) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        graph = helper.make_graph(
            [helper.make_node(*node, **attributes) for *node, attributes in self.nodes],
            "model",
            [helper.make_tensor_value_info(source, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(value)
        return name


def open_built(weights_file: Path, part: str, build: Callable[[], bytes], variant: str = "") -> Any:
    """A session of a graph that is built once for these weights and this code."""
    code = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py"))]
    return open_session(kept_for_user(f"{part}-{digest(weights_file)}", [code, variant], build))


def in_bytes(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A layer's weights as int8, (inputs, outputs), and the scale of each output."""
    scales = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
    return np.rint(weight.T / scales).astype(np.int8), scales
