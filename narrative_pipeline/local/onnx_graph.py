"""Building an ONNX Runtime graph from a model's published weights."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63


class OnnxGraph:
    """Methods add nodes and return the name of their result."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self.config, self.weights = config, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def norm(self, values: str, name: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", values, *self.parameters(name), epsilon=epsilon)

    def gelu(self, values: str) -> str:
        return self.op("Gelu", values, domain="com.microsoft")

    def parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def tensor(self, name: str) -> np.ndarray:
        return self.weights.get_tensor(name).astype(np.float32)

    def serialized(self, source: str, shape: tuple[int | str, ...], result: str) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "model",
            [helper.make_tensor_value_info(source, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def in_bytes(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A layer's weights as int8, (inputs, outputs), and the scale of each output."""
    scales = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
    return np.rint(weight.T / scales).astype(np.int8), scales
