"""The paper's first stage: a pretrained encoder, fine-tuned with focal loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from narrative_pipeline.errors import UserError, require_extra
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.progress import progress

ENGLISH, MULTILINGUAL = "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"
BATCH, RATE, WEIGHT_DECAY, WARM_UP, FOCUS = 8, 2e-5, 0.05, 0.1, 2.0
HEAD_RATE = 1e-3  # the new layer starts from nothing
MOST_TOKENS = 512
_BATCHES_SORTED_TOGETHER = 50

_opened: WeakKeyDictionary[Encoder, tuple[Any, Any]] = WeakKeyDictionary()


@dataclass(eq=False)
class Encoder(Saveable):
    files: dict[str, np.ndarray]  # the bytes of the configuration, the tokenizer and safetensors

    @classmethod
    def fit(cls, name: str, texts: Sequence[str], labels: np.ndarray, epochs: int) -> Self:
        torch, transformers = _libraries()
        torch.manual_seed(0)
        tokenizer, network = _open(name, num_labels=labels.shape[1], ignore_mismatched_sizes=True)
        body = list(network.base_model.parameters())
        head = [weight for weight in network.parameters() if not any(weight is b for b in body)]
        # Starting from the labels' frequencies spares the first steps from learning that all
        # are rare.
        rates = (labels.sum(axis=0) + 1) / (len(labels) + 2)
        head[-1].data[:] = torch.tensor(np.log(rates / (1 - rates)) / (1 + FOCUS))
        groups = [{"params": body}, {"params": head, "lr": HEAD_RATE}]
        optimiser = torch.optim.AdamW(groups, RATE, weight_decay=WEIGHT_DECAY, fused=True)
        steps = epochs * math.ceil(len(texts) / BATCH)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, WARM_UP * steps, steps)
        network.train()
        with progress("Fine-tuning", steps) as advance:
            for rows in _batches(texts, epochs):
                logits = _logits(tokenizer, network, [texts[row] for row in rows])
                truth = torch.tensor(labels[rows], device=network.device)
                right = torch.where(truth, logits, -logits)
                losses = -torch.sigmoid(-right).pow(FOCUS) * torch.nn.functional.logsigmoid(right)
                losses.sum(dim=1).mean().backward()
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
                advance(1)
        with TemporaryDirectory() as folder:
            network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            return cls({f.name: np.fromfile(f, np.uint8) for f in sorted(Path(folder).iterdir())})

    def score(self, documents: pl.DataFrame, embedder: object) -> np.ndarray:
        texts = documents["text"].to_list()
        torch, _ = _libraries()
        if self not in _opened:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                for name, content in self.files.items():
                    content.tofile(Path(folder, Path(name).name))
                _opened[self] = _open(folder)
        tokenizer, network = _opened[self]
        scores = np.zeros((len(texts), network.config.num_labels), np.float32)
        by_length = np.argsort([len(text) for text in texts], kind="stable")
        with torch.inference_mode():
            for start in range(0, len(texts), 4 * BATCH):
                rows = by_length[start : start + 4 * BATCH]
                logits = _logits(tokenizer, network.eval(), [texts[row] for row in rows])
                # Focal loss draws logits towards zero by about this factor.
                scores[rows] = torch.sigmoid((1 + FOCUS) * logits).float().cpu().numpy()
        return scores


def _libraries() -> tuple[Any, Any]:
    require_extra("encoder", "classifier: encoder", "torch", "transformers")
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return torch, transformers


def _open(name: str, **options: Any) -> tuple[Any, Any]:
    torch, transformers = _libraries()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32, **options
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load the encoder '{name}' ({type(error).__name__}): check the connection, and "
            "name a Hugging Face model or a folder with safetensors weights under taxonomy.encoder"
        ) from error
    return tokenizer, network.to(torch.accelerator.current_accelerator(True) or "cpu")


def _logits(tokenizer: Any, network: Any, texts: list[str]) -> Any:
    limit = min(MOST_TOKENS, tokenizer.model_max_length)
    tokens = tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
    return network(**tokens.to(network.device)).logits


def _batches(texts: Sequence[str], epochs: int) -> list[np.ndarray]:
    """Shuffled batches of texts that are alike in length, so that little is spent on padding."""
    rng, lengths = np.random.default_rng(0), np.array([len(text) for text in texts])
    pools = np.arange(len(texts)) // (BATCH * _BATCHES_SORTED_TOGETHER)
    batches = []
    for _ in range(epochs):
        order = np.lexsort((lengths, rng.permutation(pools)))
        epoch = np.split(order, range(BATCH, len(texts), BATCH))
        batches += [epoch[place] for place in rng.permutation(len(epoch))]
    return batches
