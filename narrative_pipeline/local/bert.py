"""A BERT encoder from its safetensors file, as an int8 ONNX Runtime graph.

It starts in a second and runs several times faster than the same weights do in PyTorch.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

# With all eight bits, the sums of products that AVX2 takes in 16 bits would overflow.
_LARGEST_WEIGHT = 63


class _Graph:
    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(
        self, operator: str, *inputs: str | np.ndarray, domain: str = "", **options: Any
    ) -> str:
        names = [part if isinstance(part, str) else self._constant(part) for part in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **options))
        return output

    def dense(self, value: str, name: str) -> str:
        weight, bias = self._pair(name)
        scale = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
        rounded = np.rint(weight.T / scale).astype(np.int8)
        return self.add(
            "DynamicQuantizeMatMul", value, rounded, scale, "", bias, domain="com.microsoft"
        )

    def normalise(self, value: str, name: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.add("LayerNormalization", value, *self._pair(name), epsilon=epsilon)

    def layer(self, value: str, name: str) -> str:
        parts = [self.dense(value, f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        attended = self.add("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=heads)
        value = self._join(value, attended, f"{name}.attention.output")
        widened = self.dense(value, f"{name}.intermediate.dense")
        return self._join(
            value, self.add("Gelu", widened, domain="com.microsoft"), f"{name}.output"
        )

    def _join(self, skipped: str, value: str, name: str) -> str:
        summed = self.add("Add", skipped, self.dense(value, f"{name}.dense"))
        return self.normalise(summed, f"{name}.LayerNorm")

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights.get_tensor(f"{name}.weight"), self.weights.get_tensor(f"{name}.bias")

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def token_table(weights_file: Path) -> Any:
    """The input layer. It is most of the file, so it stays on disk and is read by slices."""
    return safe_open(weights_file, "numpy").get_slice("embeddings.word_embeddings.weight")


def load_bert(
    weights_file: Path, config_file: Path, open_session: Callable[[bytes], Any]
) -> Callable[[list[int]], np.ndarray]:
    """Return the function from one text's token ids to their vectors, (tokens, width)."""
    config = json.loads(config_file.read_bytes())
    weights = safe_open(weights_file, "numpy")
    graph = _Graph(weights, config)
    value = graph.normalise("embedded", "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        value = graph.layer(value, f"encoder.layer.{layer}")
    shape = (1, "tokens", int(config["hidden_size"]))
    first, last = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in ("embedded", value)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [first], [last], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    session = open_session(model.SerializeToString())

    table = token_table(weights_file)
    places = weights.get_tensor("embeddings.position_embeddings.weight")
    places = places + weights.get_tensor("embeddings.token_type_embeddings.weight")[0]

    def run(ids: list[int]) -> np.ndarray:
        embedded = np.concatenate([table[token : token + 1] for token in ids]) + places[: len(ids)]
        return session.run(None, {"embedded": embedded[None]})[0][0]

    return run
