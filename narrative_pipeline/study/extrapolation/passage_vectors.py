"""Vectors for passages from their words alone, where embedding them is too slow or impossible."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import linalg, sparse

from narrative_pipeline.models.kernels.topics import multiply, padded
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import unit_rows
from narrative_pipeline.study.relevance.passage_set import PassageSet

_VOCABULARY = 10_000
_FACTORS = 48
_MOST_TAUGHT = 2500
_RIDGE = 0.3
_FACTORS_PART = 0.25


class PassageVectors(Saveable, saved_as="PassageVectors"):
    """Linear maps from TF-IDF weights: to latent factors, and to an imitation of the embedder."""

    def __init__(self, passages: PassageSet) -> None:
        vocabulary = passages.counts.vocabulary
        users = passages.content(vocabulary).sum(axis=0)
        common = np.argsort(-users, kind="stable")[: min(_VOCABULARY, (users > 1).sum())]
        # The empty word gives the matrices a column even where no word is used twice.
        self.vocabulary = ["", *(vocabulary[column] for column in common)]
        self.rarity = np.log1p(len(passages) / np.append(1, users[common])).astype(np.float32)

    def weigh(self, passages: PassageSet) -> sparse.csr_array:
        weighed = passages.content(self.vocabulary)
        weighed.data *= self.rarity[weighed.indices]
        return unit_rows(weighed)

    def weigh_texts(self, texts: Sequence[str], like: PassageSet) -> sparse.csr_array:
        """Weigh loose texts, split into words as the corpus's own are."""
        languages = like.frame["language"].unique().sort().to_list() or ["en"]
        language = "zh" if "zh" in languages else languages[0]
        return self.weigh(PassageSet(pl.DataFrame({"text": texts, "language": language})))

    def imitate(self, weighed: sparse.csr_array, embeddings: np.ndarray) -> None:
        """Ridge regression on the passages that were embedded."""
        step = 1 + len(embeddings) // _MOST_TAUGHT
        weighed, embeddings = weighed[::step], embeddings[::step]
        self.offset = embeddings.sum(axis=0) / max(len(embeddings), 1)
        gram = (weighed @ weighed.T).toarray() + _RIDGE * np.eye(len(embeddings))
        dual = linalg.solve(gram, embeddings - self.offset, assume_a="pos")
        self.loadings = (weighed.T @ dual).astype(np.float16)

    def factorise(self, weighed: sparse.csr_array) -> None:
        """Latent semantic analysis, by subspace iteration."""
        basis = np.random.default_rng(0).standard_normal((weighed.shape[1], _FACTORS))
        for _ in range(6):
            basis = linalg.qr(weighed.T @ (weighed @ basis), mode="economic")[0]
        self.factors = basis.astype(np.float16)

    def sketch(self, weighed: sparse.csr_array) -> np.ndarray:
        """The embeddings that `imitate` expects for these words."""
        expected = _times(weighed, self.loadings)
        expected += self.offset
        return expected

    def vectors(self, weighed: sparse.csr_array, embeddings: np.ndarray | None) -> np.ndarray:
        """An embedding knows the language, and the factors know this subject's own words."""
        factors = unit_rows(_times(weighed, self.factors))
        if embeddings is None:
            return factors
        both = np.hstack([embeddings, factors])
        parts = [1 - _FACTORS_PART, _FACTORS_PART]
        both *= np.repeat(np.sqrt(parts, dtype=np.float32), [embeddings.shape[1], factors.shape[1]])
        return both


def _times(weighed: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    return multiply(weighed, padded(dense))[:, : dense.shape[1]]
