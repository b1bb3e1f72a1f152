"""A DeBERTa-v3 classifier as an int8 ONNX graph, built from its published weights.

It is several times faster on a processor than the same model in transformers: the products are in
int8, the position tables are projected once instead of at every call, and the last layer finishes
only the token that is classified. The graph takes texts of one length, so nothing is padded, and
rounds each token by itself, so no score depends on another text.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from narrative_pipeline.local.adapter import Adapter
from narrative_pipeline.local.onnx_graph import OnnxGraph, open_built


def load_classifier(
    folder: Path, max_tokens: int, adapter: Adapter
) -> Callable[[np.ndarray], list[np.ndarray]]:
    """Give the function from token ids, (texts, tokens), to logits. Threads may share it."""
    weights = safe_open(file := folder / "model.safetensors", "numpy")
    config = json.loads((folder / "config.json").read_bytes())
    session = open_built(
        file,
        f"deberta{max_tokens}",
        lambda: _Graph(config, weights, max_tokens, adapter).build(),
        adapter.fingerprint,
    )
    head = open_built(file, "head", lambda: _head(OnnxGraph(config, weights)))
    words = weights.get_tensor("deberta.embeddings.word_embeddings.weight")

    def classify(ids: np.ndarray) -> list[np.ndarray]:
        (summaries,) = session.run(None, {"words": words[ids].astype(np.float32)})
        return [head.run(None, {"summary": summary})[0][0] for summary in summaries]

    return classify


def _head(graph: OnnxGraph) -> bytes:
    """For one text at a time, since a product in floats is rounded otherwise for several."""
    pooled = graph.gelu(graph.op("Gemm", "summary", *graph.parameters("pooler.dense"), transB=1))
    logits = graph.op("Gemm", pooled, *graph.parameters("classifier"), transB=1)
    return graph.serialized("summary", (1, graph.width), logits)


class _Graph(OnnxGraph):
    def __init__(
        self, config: dict[str, Any], weights: Any, max_tokens: int, adapter: Adapter
    ) -> None:
        super().__init__(config, weights)
        self.max_tokens, self.adapter = max_tokens, adapter
        self.distances = self._distance_vectors()
        self.tokens = self.op("Shape", "words", start=1, end=2)

    def build(self) -> bytes:
        hidden = self.norm("words", "deberta.embeddings.LayerNorm")
        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            hidden = self.layer(hidden, f"deberta.encoder.layer.{number}", number == layers - 1)
        return self.serialized("words", ("texts", "tokens", self.width), hidden)

    def tensor(self, name: str) -> np.ndarray:
        return super().tensor(name) + self.adapter.change(name)

    def layer(self, hidden: str, name: str, is_last: bool) -> str:
        context = self.attention(hidden, f"{name}.attention.self")
        if is_last:
            hidden, context = (self.op("Slice", x, [0], [1], [1]) for x in (hidden, context))
        attended = self.linear(self.quantize(context), f"{name}.attention.output.dense")
        hidden = self.norm(self.op("Add", attended, hidden), f"{name}.attention.output.LayerNorm")
        return self.feed_forward(hidden, name)

    def attention(self, hidden: str, name: str) -> str:
        parts = [f"{name}.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = self.by_head(hidden, parts)
        by_content = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        to_position = self.by_distance(query, self.distances[::-1], f"{name}.key_proj")
        from_position = self.by_distance(key, self.distances, f"{name}.query_proj")
        from_position = self.op("Transpose", from_position, perm=[0, 1, 3, 2])
        scores = self.op("Add", self.op("Add", by_content, to_position), from_position)
        scores = self.op("Mul", scores, np.float32((3 * self.width / self.heads) ** -0.5))
        return self.attend(scores, value)

    def by_distance(self, content: str, distances: np.ndarray, projection: str) -> str:
        """Score token i against the vector of distance j - i, as (texts, heads, i, j)."""
        weight, bias = self.parameters(projection)
        table = (distances @ weight.T + bias).reshape(len(distances), self.heads, -1)
        start = self.op("Sub", [self.max_tokens], self.tokens)
        end = self.op("Add", [self.max_tokens + 1], self.tokens)
        within_reach = self.op("Slice", table.transpose(1, 2, 0), start, end, [2])
        scores = self.op("Reshape", self.op("MatMul", content, within_reach), [0, 0, -1])
        # Reading rows of 2n + 1 as rows of 2n shifts each one place further than the last.
        scores = self.op("Slice", scores, self.tokens, [np.iinfo(np.int64).max], [2])
        shape = self.op("Concat", [0, 0], self.tokens, [-1], axis=0)
        return self.op("Slice", self.op("Reshape", scores, shape), [0], self.tokens, [3])

    def _distance_vectors(self) -> np.ndarray:
        """The vector of each distance from -max_tokens to max_tokens. Far ones share buckets."""
        buckets = self.config["position_buckets"]
        exact, furthest = buckets // 2, self.config["max_position_embeddings"] - 1
        distance = np.arange(-self.max_tokens, self.max_tokens + 1)
        beyond = np.log(np.maximum(np.abs(distance), exact) / exact) / np.log(furthest / exact)
        bucket = np.clip(distance, -exact, exact) + np.sign(distance) * np.ceil(
            beyond * (exact - 1)
        )
        vectors = self.tensor("deberta.encoder.rel_embeddings.weight")[buckets + bucket.astype(int)]
        vectors -= vectors.mean(axis=1, keepdims=True)
        vectors /= np.sqrt(vectors.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        gain, bias = self.parameters("deberta.encoder.LayerNorm")
        return vectors * gain + bias
