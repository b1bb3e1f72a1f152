"""Whether a sentence implies a statement, by an entailment model on this machine."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from narrative_pipeline.digest import digest
from narrative_pipeline.errors import require_extra
from narrative_pipeline.local.embedder import download
from narrative_pipeline.store.cache import Cache

Pair = tuple[str, str]  # premise and statement
Network = Callable[[list[list[int]]], np.ndarray]  # token ids of several pairs to their logits

BASE = ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8")


class Entailment:
    """Scores are kept on disk by their text, and the model loads only when one is missing."""

    def __init__(self, cache_dir: Path, model: tuple[str, str] = BASE) -> None:
        self._model = model
        self._cache = Cache(Path(cache_dir) / "entailment.sqlite")

    def log_odds(self, pairs: Sequence[Pair]) -> np.ndarray:
        keys = [digest(self._model, pair) for pair in pairs]
        found = self._cache.get(set(keys))
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in found}
        if missing:
            logits = self._classify(list(missing.values()))
            scores = (logits[:, 0] - logits[:, 1]).astype(np.float32)
            entries = {key: score.tobytes() for key, score in zip(missing, scores, strict=True)}
            self._cache.put(entries)
            found |= entries
        return np.frombuffer(b"".join(found[key] for key in keys), np.float32)

    @cached_property
    def _classify(self) -> Callable[[list[Pair]], np.ndarray]:
        require_extra("local", "The local reader", "tokenizers", "onnx", "onnxruntime")
        from joblib import cpu_count
        from tokenizers import Tokenizer

        from narrative_pipeline.local.deberta import MAX_TOKENS, load_classifier

        for filename in ("config.json", "tokenizer.json", "model.safetensors"):
            folder = download(*self._model, filename).parent
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        network = load_classifier(folder)

        def classify(pairs: list[Pair]) -> np.ndarray:
            with ThreadPoolExecutor(cpu_count()) as pool:
                return np.array(list(pool.map(network, (tokenizer.encode(*p).ids for p in pairs))))

        return classify
