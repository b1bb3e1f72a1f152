"""What can be known of a document's answers without reading it, in a few hundred bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from xxhash import xxh32_intdigest

from narrative_pipeline.corpus.counts import row_index
from narrative_pipeline.corpus.indexed import IndexedCorpus
from narrative_pipeline.corpus.text.batching import text_sizes
from narrative_pipeline.corpus.text.passages import PASSAGE_BYTES
from narrative_pipeline.local.embedder import Embedder
from narrative_pipeline.models.kernels.threads import serial_blas
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import unit_rows
from narrative_pipeline.study.extrapolation.passage_vectors import PassageVectors
from narrative_pipeline.study.questions import Question
from narrative_pipeline.study.relevance.model import EMBEDDED_BYTES, Relevance
from narrative_pipeline.study.relevance.passage_set import (
    PassageSet,
    affordable,
    draw_documents,
    splittable,
)

LEVELS = 127  # cosines are kept as int8
_PASSAGES_PER_DOCUMENT = 16
_FITTED_BYTES = 20_000_000
_DIMENSIONS = 80
_IS_SHORT = pl.col("text").str.len_bytes() <= PASSAGE_BYTES


@dataclass(eq=False)
class Evidence(Saveable, saved_as="Evidence"):
    """A row per document. A long one with no passage on the subject has 0 for all its text."""

    amount: np.ndarray  # float16: relevance, log of the passages' summed scores, part of the text
    vectors: np.ndarray  # int8: the passages' mean vector, reduced
    options: np.ndarray  # int8 (documents, options, 2): best match by meaning, and by wording
    words: sparse.csr_array  # uint8: in how many of the passages each word is
    labels: np.ndarray  # uint32: a hash of each categorical metadata value, 0 where missing
    numbers: np.ndarray  # float16: time and numeric metadata, standardised, NaN where missing

    def __len__(self) -> int:
        return len(self.amount)

    def has_text(self) -> np.ndarray:
        return self.vectors.any(axis=1) | (np.diff(self.words.indptr) > 0)

    def take(self, rows: ArrayLike | slice) -> "Evidence":
        rows = row_index(rows)
        return Evidence(*(getattr(self, name)[rows] for name in _ARRAYS))

    @staticmethod
    def stack(parts: Sequence["Evidence"]) -> "Evidence":
        def join(name: str) -> np.ndarray:
            arrays = [getattr(part, name) for part in parts]
            return sparse.vstack(arrays, "csr") if name == "words" else np.concatenate(arrays)

        return Evidence(*map(join, _ARRAYS))


_ARRAYS = [field.name for field in fields(Evidence)]


class EvidenceModel(Saveable, saved_as="EvidenceModel"):
    """Gathers any document's evidence by itself, on the scales of the corpus it was fitted on."""

    def __init__(
        self,
        corpus: IndexedCorpus,
        relevance: Relevance,
        questions: Sequence[Question],
        embedder: Embedder | None,
        metadata: Sequence[str],
    ) -> None:
        documents = corpus.documents
        self.fit_metadata(documents, metadata)
        subject = np.flatnonzero(_has_passages(documents, relevance))
        sizes = np.maximum(text_sizes(documents["text"])[subject], 300)
        drawn, stands_for = draw_documents(sizes, np.ones(len(subject)), _FITTED_BYTES)
        passages = _subject_passages(documents[subject[drawn]], relevance)

        statements = [text for question in questions for text in question.options.values()]
        self.space = PassageVectors(passages)
        self.statement_words = self.space.weigh_texts(statements, passages)
        passages, weighed, priority = self._choose(passages)
        cost = passages.sizes * (stands_for * corpus.weights[subject[drawn]])[passages.rows]
        self.threshold = affordable(priority, cost, EMBEDDED_BYTES)
        self.embedded = embedder is not None
        if embedder:
            # In a large corpus few of the drawn passages pass the threshold: too few to learn from.
            embedded = np.flatnonzero(
                priority > min(self.threshold, affordable(priority, passages.sizes, EMBEDDED_BYTES))
            )
            self.space.imitate(weighed[embedded], embedder.embed(passages.texts(embedded)))
        self.space.factorise(weighed)
        self.statements = self.space.vectors(
            self.statement_words, embedder.embed(statements) if embedder else None
        )
        means = self._means(
            passages, self._vectors(passages, weighed, priority, embedder), len(drawn)
        )
        self.centre = means.sum(axis=0) / max(len(means), 1)
        centred = (means - self.centre).astype(np.float64)
        self.axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_DIMENSIONS].astype(
            np.float32
        )

    def gather(
        self, corpus: IndexedCorpus, relevance: Relevance, embedder: Embedder | None
    ) -> Evidence:
        parts = []
        with serial_blas():
            for rows in splittable(corpus.documents):
                theirs = Relevance(relevance.scores[rows], relevance.passages)
                parts.append(self._gather(corpus.take(rows), theirs, embedder))
        return Evidence.stack(parts)

    def _gather(
        self, corpus: IndexedCorpus, relevance: Relevance, embedder: Embedder | None
    ) -> Evidence:
        documents, count = corpus.documents, len(corpus)
        passages = PassageSet(_subject_passages(documents, relevance).frame, corpus.counts)
        scores = passages.frame["score"].to_numpy()
        mass = np.bincount(passages.rows, scores, count)
        part = np.bincount(passages.rows, scores * passages.sizes, count)
        part = part / np.maximum(text_sizes(documents["text"]), 1)
        amount = np.column_stack([relevance.scores, np.log1p(mass), np.sqrt(part)])

        passages, weighed, priority = self._choose(passages)
        vectors = self._vectors(passages, weighed, priority, embedder)
        found, first = np.unique(passages.rows, return_index=True)
        reduced = np.zeros((count, self.axes.shape[1]), np.float32)
        reduced[found] = (self._means(passages, vectors, count)[found] - self.centre) @ self.axes
        options = np.zeros((count, len(self.statements), 2), np.int8)
        wording = (weighed @ self.statement_words.T).toarray()
        for kind, cosines in enumerate([vectors @ self.statements.T, wording]):
            options[found, :, kind] = _levels(np.maximum.reduceat(cosines, first))
        words = _membership(passages, np.ones(len(passages)), count) @ weighed.sign()
        return Evidence(
            amount.astype(np.float16),
            _levels(reduced),
            options,
            words.astype(np.uint8),
            *self._metadata(documents),
        )

    def _choose(self, passages: PassageSet) -> tuple[PassageSet, sparse.csr_array, np.ndarray]:
        """Keep each document's best passages; also give their weighted words and their priority."""
        weighed = self.space.weigh(passages)
        scores = passages.frame["score"].to_numpy().clip(0.01, 0.95)
        wording = (weighed @ self.statement_words.T).max(axis=1).toarray()
        log_odds = np.log(scores / (1 - scores)) + 2 * wording
        kept = np.flatnonzero(passages.ranks(log_odds) < _PASSAGES_PER_DOCUMENT)
        return PassageSet(passages.frame[kept]), weighed[kept], passages.priority(log_odds)[kept]

    def _vectors(
        self,
        passages: PassageSet,
        weighed: sparse.csr_array,
        priority: np.ndarray,
        embedder: Embedder | None,
    ) -> np.ndarray:
        if not self.embedded:
            return self.space.vectors(weighed, None)
        embeddings = self.space.sketch(weighed)
        if embedder:
            worth = np.flatnonzero(priority > self.threshold)
            embeddings[worth] = embedder.embed(passages.texts(worth))
        return self.space.vectors(weighed, embeddings)

    def _means(self, passages: PassageSet, vectors: np.ndarray, count: int) -> np.ndarray:
        weights = passages.frame["score"].to_numpy() + 0.01
        return unit_rows(_membership(passages, weights, count) @ vectors)

    def fit_metadata(self, documents: pl.DataFrame, metadata: Sequence[str]) -> None:
        schema = documents.schema
        self.time = "date" if "date" in schema and not documents["date"].has_nulls() else "year"
        named = [name for name in dict.fromkeys(metadata) if name not in ("year", "date")]
        # A few distinct numbers, such as 0 and 1, are more likely codes than quantities.
        numeric = [n for n in named if schema[n].is_numeric() and documents[n].n_unique() > 12]
        self.label_columns = ["language", *(n for n in named if n not in [*numeric, "language"])]
        self.scales = {}
        for name in [self.time, *numeric]:
            values = _numbers(documents, name)
            values = values[np.isfinite(values)]
            self.scales[name] = (values.mean(), values.std() or 1) if len(values) else (0, 1)

    def with_metadata(self, evidence: Evidence, documents: pl.DataFrame) -> Evidence:
        labels, numbers = self._metadata(documents)
        return replace(evidence, labels=labels, numbers=numbers)

    def _metadata(self, documents: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        labels = [_labels(documents, name) for name in self.label_columns]
        numbers = [
            np.clip((_numbers(documents, name) - centre) / spread, -5, 5)
            for name, (centre, spread) in self.scales.items()
        ]
        return np.array(labels, np.uint32).T, np.array(numbers, np.float16).T


def fit_evidence(
    corpus: IndexedCorpus,
    relevance: Relevance,
    questions: Sequence[Question],
    embedder: Embedder | None,
    metadata: Sequence[str] = (),
) -> EvidenceModel:
    """`metadata` names the columns that may bear on the answers; time and language always count."""
    with serial_blas():
        return EvidenceModel(corpus, relevance, questions, embedder, metadata)


def _has_passages(documents: pl.DataFrame, relevance: Relevance) -> np.ndarray:
    listed = pl.col("document_id").is_in(relevance.passages["document_id"].implode())
    return documents.select(listed | _IS_SHORT).to_series().to_numpy()


def _subject_passages(documents: pl.DataFrame, relevance: Relevance) -> PassageSet:
    """A short document counts even if it seems off the subject: its reader may find otherwise."""
    rows = documents.select("document_id", "language", short=_IS_SHORT).with_row_index("row")
    frame = (
        rows.join(relevance.passages, on="document_id", how="left")
        .filter(pl.col("short") | pl.col("start").is_not_null())
        .with_columns(pl.col("start", "score").fill_null(0), pl.col("end").fill_null(PASSAGE_BYTES))
        .sort("row", "start")
    )
    texts = documents["text"].to_list()
    spans = frame.select("row", "start", "end").iter_rows()
    cut = pl.Series([texts[row][start:end] for row, start, end in spans], dtype=pl.String)
    return PassageSet(frame.with_columns(text=cut, is_whole="short"))


def _membership(passages: PassageSet, weights: np.ndarray, count: int) -> sparse.csr_array:
    """(documents, passages), so that a product sums over each document's passages."""
    places = passages.rows.astype(np.int32), np.arange(len(passages), dtype=np.int32)
    return sparse.csr_array((weights.astype(np.float32), places), (count, len(passages)))


def _levels(cosines: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(cosines, -1, 1) * LEVELS).astype(np.int8)


def _nulls(documents: pl.DataFrame) -> pl.Series:
    return pl.repeat(None, len(documents), dtype=pl.Float64, eager=True)


def _labels(documents: pl.DataFrame, name: str) -> list[int]:
    values = documents.get_column(name, default=_nulls(documents)).to_list()
    hashes = {value: xxh32_intdigest(str(value).encode()) for value in set(values) - {None}}
    return [hashes.get(value, 0) for value in values]


def _numbers(documents: pl.DataFrame, name: str) -> np.ndarray:
    column = documents.get_column(name, default=_nulls(documents))
    return column.to_physical().cast(pl.Float64, strict=False).to_numpy()
