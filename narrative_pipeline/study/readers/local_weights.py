"""The local reader's pretrained models, and the weights that were learned on top of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from narrative_pipeline.local.adapter import Adapter
from narrative_pipeline.local.embedder import (
    Embedder,
    EnglishEmbedder,
    LargeEnglishEmbedder,
    MultilingualEmbedder,
)
from narrative_pipeline.local.entailment import EntailmentModel

LEARNED = Path(__file__).parent / "local_learned"


class Weights(NamedTuple):
    """Logistic regressions, each with its intercept last. `benchmarks.local_learning` fits them."""

    prior: np.ndarray  # cues to the log odds that a sentence makes a statement
    support: np.ndarray  # the same log odds, once the entailment model has checked the sentence
    answer: np.ndarray  # all evidence for an option to its log odds against silence


@dataclass(frozen=True)
class ReadingModels:
    name: str
    embedders: tuple[type[Embedder], ...]
    entailment: EntailmentModel

    @property
    def weights_file(self) -> Path:
        return LEARNED / f"{self.name}.npz"

    def weights(self) -> Weights:
        with np.load(self.weights_file) as arrays:
            return Weights(**arrays)


ENGLISH = ReadingModels(
    "english",
    (EnglishEmbedder, LargeEnglishEmbedder),
    EntailmentModel(
        "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
        "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
        Adapter(LEARNED / "english_adapter.npz"),
    ),
)
MULTILINGUAL = ReadingModels(
    "multilingual",
    (MultilingualEmbedder,),
    EntailmentModel(
        "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
        "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
        Adapter(LEARNED / "multilingual_adapter.npz"),
    ),
)
# Those that the multilingual embedder was trained on, by its model card.
_LANGUAGES = """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv
    mk mn mr ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
LANGUAGES = frozenset(_LANGUAGES.split())
