"""Whether a sentence implies a statement, by an entailment model on this machine."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logsumexp

from narrative_pipeline.digest import digest
from narrative_pipeline.errors import require_extra
from narrative_pipeline.local.adapter import Adapter
from narrative_pipeline.local.batches import by_length
from narrative_pipeline.local.installed import EMBEDDER_MODULES
from narrative_pipeline.local.pretrained import download, open_tokenizer
from narrative_pipeline.store.cache import Cache

MAX_TOKENS = 256
_PAIRS_PER_SAVE = 256
# The tokenizer would take these for its own markers, even in a document.
_MARKERS = re.compile(r"\[(CLS|SEP|PAD|MASK)\]")

Pair = tuple[str, str]  # sentence and statement
Network = Callable[[list[list[int]]], Sequence[np.ndarray]]  # the token ids of pairs to logits


@dataclass(frozen=True)
class EntailmentModel:
    """A DeBERTa-v3 classifier whose first label is entailment, and what it has learned since."""

    name: str
    revision: str
    adapter: Adapter

    def file(self, filename: str) -> Path:
        return download(self.name, self.revision, filename)

    def folder(self) -> Path:
        self.file("config.json")
        return self.file("model.safetensors").parent

    def token_ids(self, pair: Pair) -> list[int]:
        return _tokenizer(self).encode(*(_MARKERS.sub(r"\1", text) for text in pair)).ids


class Entailment:
    """Scores are kept on disk by their text, and the model loads only when one is missing."""

    def __init__(self, cache_dir: Path, model: EntailmentModel) -> None:
        self._cache, self._model = Cache(Path(cache_dir) / "entailment.sqlite"), model

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The log odds that each sentence makes its statement."""
        model = self._model
        asked = digest(model.name, model.revision, model.adapter.fingerprint)
        keys = [digest(asked, pair) for pair in pairs]
        found = self._cache.get(set(keys))
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in found}
        tokens = {key: model.token_ids(pair) for key, pair in missing.items()}
        # Pairs of one length share a batch. On a GPU it is padded to its longest.
        waiting = sorted(tokens, key=lambda key: len(tokens[key]))
        for start in range(0, len(waiting), _PAIRS_PER_SAVE):
            batch = waiting[start : start + _PAIRS_PER_SAVE]
            odds = log_odds(_network(model)([tokens[key] for key in batch])).astype(np.float16)
            entries = {key: value.tobytes() for key, value in zip(batch, odds, strict=True)}
            self._cache.put(entries)
            found |= entries
        return np.frombuffer(b"".join(found[key] for key in keys), np.float16).astype("f")


def require_entailment() -> None:
    require_extra("local", "The local reader", *EMBEDDER_MODULES)


def log_odds(logits: Sequence[np.ndarray]) -> np.ndarray:
    rows = np.array(logits)
    return rows[:, 0] - logsumexp(rows[:, 1:], axis=1)


@cache
def int8_network(model: EntailmentModel) -> Network:
    from narrative_pipeline.local.deberta import load_classifier

    return partial(by_length, load_classifier(model.folder(), MAX_TOKENS, model.adapter))


def torch_network(model: EntailmentModel, device: str) -> Network:
    """The same model in float32, as transformers runs it."""
    import torch
    from transformers import DebertaV2ForSequenceClassification as Classifier

    classifier = Classifier.from_pretrained(model.folder(), dtype=torch.float32).eval()
    for name, weight in classifier.requires_grad_(False).named_parameters():
        weight += torch.as_tensor(model.adapter.change(name))
    classifier.to(device)
    return lambda batch: list(torch_logits(classifier, batch).cpu().numpy())


def torch_logits(classifier: Any, batch: Sequence[list[int]]) -> Any:
    import torch

    rows = [torch.tensor(ids) for ids in batch]
    ids, mask = (
        torch.nn.utils.rnn.pad_sequence(each, batch_first=True).to(classifier.device)
        for each in (rows, list(map(torch.ones_like, rows)))
    )
    return classifier(ids, attention_mask=mask).logits.float()


def find_gpu() -> str | None:
    """PyTorch's name for this machine's GPU, if it has one that PyTorch can use."""
    # Importing torch takes seconds, which a build for processors alone would not repay.
    if not (find_spec("torch") and find_spec("transformers")) or version("torch").endswith("+cpu"):
        return None
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else None


@cache
def _network(model: EntailmentModel) -> Network:
    return torch_network(model, device) if (device := find_gpu()) else int8_network(model)


@cache
def _tokenizer(model: EntailmentModel) -> Any:
    return open_tokenizer(model.file("tokenizer.json"), MAX_TOKENS)
