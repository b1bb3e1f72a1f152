"""The first stage: a score for every leaf of the taxonomy, for any document."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import sparse

from narrative_pipeline.errors import UserError
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.threads import serial_blas
from narrative_pipeline.progress import progress
from narrative_pipeline.taxonomy.blend import Blend
from narrative_pipeline.taxonomy.decisions import Decisions
from narrative_pipeline.taxonomy.encoder import Encoder
from narrative_pipeline.taxonomy.entries import Taxonomy
from narrative_pipeline.taxonomy.learners import FOLDS, TermLearner, VectorLearner
from narrative_pipeline.taxonomy.resemblance import Described, Resemblance, embed, entry_texts

if TYPE_CHECKING:
    from narrative_pipeline.local.embedder import Embedder

FEWEST_LABELLED = 20  # documents with a narrative; fewer only serve as further examples
FEWEST_WITH_NONE = 5
EM_STEPS, LEAST_RARITY = 30, 0.01
_BATCH_ROWS, _BATCH_BYTES = 5000, 8_000_000


@dataclass(eq=False)
class Learned(Saveable):
    resemblance: Resemblance
    parents: np.ndarray
    by_terms: TermLearner
    by_vectors: VectorLearner | None
    blend: Blend
    knows_none: bool  # whether it saw documents that tell no narrative
    rarity: float = 1.0  # the corpus's odds of any narrative, over the labelled documents'

    def score(self, documents: pl.DataFrame, embedder: Embedder | None) -> np.ndarray:
        described = self.resemblance.describe(documents, embedder)
        scores = [self.by_terms.score(described.terms)]
        if self.by_vectors:
            scores.append(self.by_vectors.score(described.vectors))
        blended = self.blend.score(_clues(scores, described, self.parents))
        if self.knows_none:
            return _rarer(blended, self.rarity)
        return blended * described.guess.sum(axis=1, keepdims=True).clip(0, 1)


@dataclass(eq=False)
class Classifier(Saveable):
    decisions: Decisions
    scorer: Resemblance | Learned | Encoder

    def score(self, documents: pl.DataFrame, embedder: Embedder | None) -> np.ndarray:
        """(documents, leaves), from columns `text` and `language`. Halves keep a million small."""
        scores = np.zeros((len(documents), len(self.decisions.domains)), np.float16)
        size = pl.col("text").str.len_bytes().cast(pl.Int64).clip(_BATCH_BYTES // _BATCH_ROWS)
        batches = documents.with_columns(batch=size.cum_sum() // _BATCH_BYTES).partition_by("batch")
        start = 0
        with serial_blas(), progress("Classifying", len(documents)) as advance:
            for batch in batches:
                scores[start : start + len(batch)] = self.scorer.score(batch, embedder)
                start += len(batch)
                advance(len(batch))
        return scores


def fit_classifier(
    taxonomy: Taxonomy,
    unlabelled: pl.DataFrame,
    texts: pl.DataFrame,
    labels: np.ndarray,
    embedder: Embedder | None,
) -> tuple[Classifier, np.ndarray | None]:
    """Also gives the labelled `texts`' held-out scores, if there were enough to learn from.

    `unlabelled` is a sample of the corpus. Both frames have just `text` and `language`.
    """
    told = np.flatnonzero(labels.any(axis=1))
    if len(told) < FEWEST_LABELLED:
        examples = texts[told], labels[told]
        resemblance = Resemblance.fit(taxonomy, unlabelled, embedder, examples)
        return Classifier(Decisions.untuned(taxonomy.domains), resemblance), None
    with serial_blas():
        resemblance = Resemblance.fit(taxonomy, pl.concat([texts, unlabelled]), embedder)
        learned, held_out = _learn(taxonomy, resemblance, texts, labels, embedder)
        if learned.knows_none:
            learned.rarity = _rarity(learned.score(unlabelled, embedder), len(told) / len(labels))
    decisions = Decisions.tune(taxonomy.domains, held_out, labels)
    held_out = _rarer(held_out, learned.rarity)
    decisions.floor = Decisions.tune(taxonomy.domains, held_out, labels).floor
    return Classifier(decisions, learned), held_out


def _rarity(scores: np.ndarray, labelled_share: float) -> float:
    """People collect examples of narratives, so a corpus has fewer than its labels suggest.

    The corpus's own share is found by the EM method of Saerens, Latinne and Decaestecker (2002).
    """
    rarity = 1.0
    for _ in range(EM_STEPS):
        share = float(_rarer(scores, rarity).sum(axis=1).clip(0, 0.999).mean())
        odds = share / (1 - share) * (1 - labelled_share) / labelled_share
        rarity = min(max(odds, LEAST_RARITY), 1.0)
    return rarity if rarity < 0.5 else 1.0  # a smaller gap is within the method's own error


def _rarer(scores: np.ndarray, rarity: float) -> np.ndarray:
    told = scores.sum(axis=1, keepdims=True).clip(0, 1)
    return scores * rarity / (rarity * told + 1 - told)


def fit_encoder(
    taxonomy: Taxonomy, texts: pl.DataFrame, labels: np.ndarray, name: str, epochs: int
) -> tuple[Classifier, np.ndarray]:
    """As `fit_classifier`. A fifth of the texts tune the thresholds; the rest's scores are NaN."""
    if (told := labels.any(axis=1).sum()) < FEWEST_LABELLED:
        raise UserError(
            f"The encoder needs {FEWEST_LABELLED} labelled documents that tell a narrative, and "
            f"there are {told}: label more, or remove classifier: encoder"
        )
    out = _folds(labels) == 0
    encoder = Encoder.fit(name, texts["text"].filter(~out).to_list(), labels[~out], epochs)
    held_out = np.full(labels.shape, np.nan, np.float32)
    held_out[out] = encoder.score(texts.filter(out), None)
    decisions = Decisions.tune(taxonomy.domains, held_out[out], labels[out])
    return Classifier(decisions, encoder), held_out


def _folds(labels: np.ndarray) -> np.ndarray:
    """Each document's fold, with every label spread evenly."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = np.lexsort((shuffled, labels.argmax(axis=1) + labels.any(axis=1)))
    return np.argsort(order) % FOLDS


def _learn(
    taxonomy: Taxonomy,
    resemblance: Resemblance,
    texts: pl.DataFrame,
    labels: np.ndarray,
    embedder: Embedder | None,
) -> tuple[Learned, np.ndarray]:
    described = resemblance.describe(texts, embedder)
    # The entries' own texts are learnt too, so that a leaf needs no labelled document.
    own, own_labels = entry_texts(taxonomy)
    leaves = np.vstack([labels, own_labels])
    targets = np.column_stack([leaves, taxonomy.of_narratives(leaves), leaves.any(axis=1)])
    folds = np.append(_folds(labels), np.full(len(own), -1))
    terms = sparse.vstack([described.terms, resemblance.terms.rows(own)], format="csr")
    by_terms, scores = TermLearner.fit(terms, targets, folds)
    held_out, by_vectors = [scores[: len(labels)]], None
    if embedder:
        vectors = np.vstack([described.vectors, embed(own["text"].to_list(), embedder)])
        by_vectors, scores = VectorLearner.fit(vectors, targets)
        held_out.append(scores[: len(labels)])
    clues = _clues(held_out, described, taxonomy.parents)
    blend = Blend.fit(clues, labels)
    knows_none = int((~labels.any(axis=1)).sum()) >= FEWEST_WITH_NONE
    learned = Learned(resemblance, taxonomy.parents, by_terms, by_vectors, blend, knows_none)
    return learned, blend.score(clues)


def _clues(scores: list[np.ndarray], described: Described, parents: np.ndarray) -> np.ndarray:
    """For each leaf: its scores, their gaps to the best, its narrative's and any narrative's."""
    count = len(parents)
    own = [described.likeness, *(found[:, :count] for found in scores)]
    clues = [*own, *(found - found.max(axis=1, keepdims=True) for found in own)]
    for found in scores:
        clues += [found[:, count + parents], found[:, np.full(count, -1)]]
    return np.stack(clues, axis=2, dtype=np.float32)
