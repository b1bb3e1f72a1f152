"""Training the entailment model's adapter in PyTorch, for `benchmarks.local_learning --adapt`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, linear
from transformers import DebertaV2ForSequenceClassification as Classifier

from narrative_pipeline.local.entailment import EntailmentModel, Pair, torch_logits
from narrative_pipeline.progress import progress

# The lower half stays as published. That halves the way back, and keeps languages aligned.
FIRST_LAYER, RANK = 6, 8
CHANGED = (
    "attention.self.query_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
BATCH, RATE, WARM_UP = 16, 1.4e-3, 30
LONGEST = 128  # tokens; within it, each distance has a vector of its own


class Changed(torch.nn.Module):
    def __init__(self, published: torch.nn.Linear) -> None:
        super().__init__()
        outputs, inputs = published.weight.shape
        self.published = published
        self.down = torch.nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = torch.nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        narrow = linear(values, self.down.to(values.dtype))
        return self.published(values) + linear(narrow, self.up.to(values.dtype))


def write_adapter(model: EntailmentModel, lessons: Iterable[Mapping[Pair, float]]) -> None:
    """A member for each set of lessons."""
    members = [train(model, own, seed) for seed, own in enumerate(lessons)]
    arrays = {name: np.array([one[name] for one in members], np.float16) for name in members[0]}
    np.savez(model.adapter.file, **arrays)


def train(model: EntailmentModel, lessons: Mapping[Pair, float], seed: int) -> dict[str, Any]:
    torch.manual_seed(seed)
    classifier, changed = _opened(model)
    learned = [part for layer in changed.values() for part in (layer.up, layer.down)]
    tokens, truth = list(map(model.token_ids, lessons)), torch.tensor([*lessons.values()]).float()
    batches = _batches(np.array(list(map(len, tokens))), np.random.default_rng(seed))
    optimiser = torch.optim.AdamW(learned, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP, 1 - step / len(batches))
    )
    with progress("Adapting", len(batches)) as advance:
        for rows in batches:
            logits = torch_logits(classifier, [tokens[row] for row in rows])
            log_odds = logits[:, 0] - logits[:, 1:].logsumexp(dim=1)
            binary_cross_entropy_with_logits(log_odds, truth[rows]).backward()
            torch.nn.utils.clip_grad_norm_(learned, 1)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            advance(1)
    return {
        f"{name}.weight.{part}": getattr(layer, part).detach().numpy()
        for name, layer in changed.items()
        for part in ("up", "down")
    }


def _opened(model: EntailmentModel) -> tuple[Any, dict[str, Changed]]:
    has_halves = torch.cpu.get_capabilities().get("avx512_bf16", False)
    kind = torch.bfloat16 if has_halves else torch.float32
    classifier = Classifier.from_pretrained(model.folder(), dtype=kind).eval().requires_grad_(False)
    encoder, changed = classifier.deberta.encoder, {}
    for number in range(FIRST_LAYER, len(encoder.layer)):
        for name in (f"deberta.encoder.layer.{number}.{part}" for part in CHANGED):
            changed[name] = Changed(classifier.get_submodule(name))
            classifier.set_submodule(name, changed[name])
    distances = encoder.get_rel_embedding()

    def only_distances_in_reach(_: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        # Projecting all 512 at every layer would take a third of the time.
        middle, reach = len(distances) // 2, inputs[0].shape[1]
        encoder.get_rel_embedding = lambda: distances[middle - reach : middle + reach]
        for layer in encoder.layer:
            layer.attention.self.pos_ebd_size = reach

    encoder.register_forward_pre_hook(only_distances_in_reach)
    return classifier, changed


def _batches(lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Of pairs that are alike in length, in a random order."""
    order = np.argsort(lengths + 4 * random.random(len(lengths)))
    order = order[lengths[order] <= LONGEST]
    batches = np.split(order, range(BATCH, len(order), BATCH))
    return [batches[place] for place in random.permutation(len(batches))]
