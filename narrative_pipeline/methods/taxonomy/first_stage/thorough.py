"""The local reader's slower English models, for a corpus small enough to afford them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from narrative_pipeline.local.embedder import Embedder, EnglishEmbedder, LargeEnglishEmbedder
from narrative_pipeline.local.entailment import Entailment, Pair
from narrative_pipeline.study.readers.local_weights import ENGLISH


class ThoroughEmbedder(EnglishEmbedder):
    """Its cosine is the mean of two embedders'. It can also tell a claim from its mere subject."""

    def __init__(self, cache_dir: Path) -> None:
        super().__init__(cache_dir)
        self._large = LargeEnglishEmbedder(cache_dir)
        self._entailment = Entailment(cache_dir, ENGLISH.entailment)

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        texts = list(texts)
        return np.hstack([super().embed(texts), self._large.embed(texts)]) / np.float32(2**0.5)

    def support(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The log odds that each text makes its statement."""
        return self._entailment.scores(pairs)


def thorough(embedder: Embedder | None, cache_dir: Path) -> Embedder | None:
    """These models know only English, so any other embedder stays as it is."""
    return ThoroughEmbedder(cache_dir) if isinstance(embedder, EnglishEmbedder) else embedder
