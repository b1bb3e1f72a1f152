"""Passages of many documents as arrays, and the rule for which of them are worth embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh32_intdigest

from narrative_pipeline.corpus.counts import Counts, count_words, stack_counts
from narrative_pipeline.corpus.text.batching import batches
from narrative_pipeline.corpus.text.passages import PASSAGE_BYTES, passage_spans, sentence_spans
from narrative_pipeline.corpus.text.stop_words import is_content

_BATCH_BYTES = 16_000_000
_BATCH_DOCUMENTS = 50_000


@dataclass(eq=False)
class PassageSet:
    """`frame` holds each passage's document `row`, `start`, `end`, `text` and `language`.

    A document's passages stand together.
    """

    frame: pl.DataFrame
    # The documents' own counts, which serve for each passage that the frame marks `is_whole`.
    of_documents: Counts | None = None

    @classmethod
    def split(cls, documents: pl.DataFrame, counts: Counts | None = None) -> "PassageSet":
        texts = documents.select("text", "language").with_row_index("row")
        is_short = pl.col("text").str.len_bytes() <= PASSAGE_BYTES
        short = texts.filter(is_short).select(
            "row",
            start=pl.col("text").str.len_chars()
            - pl.col("text").str.strip_chars_start().str.len_chars(),
            end=pl.col("text").str.strip_chars_end().str.len_chars(),
            text=pl.col("text").str.strip_chars(),
            language="language",
            is_whole=True,
        )
        long = [
            (row, start, end, text[start:end], language, False)
            for row, text, language in texts.filter(~is_short).iter_rows()
            for start, end in passage_spans(text, language)
        ]
        frame = pl.concat([short, pl.DataFrame(long, short.schema, orient="row")])
        return cls(frame.filter(pl.col("text") != "").sort("row", "start"), counts)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.frame["row"].to_numpy().astype(np.int64)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.frame["text"].str.len_bytes().to_numpy().astype(np.float64)

    @cached_property
    def counts(self) -> Counts:
        parts, order = [], []
        cells = self.frame.select("text", "language").with_row_index()
        if self.of_documents and (is_whole := self.frame["is_whole"]).any():
            order.append(is_whole.arg_true().to_numpy())
            parts.append(self.of_documents.take(self.rows[order[0]]))
            cells = cells.filter(~is_whole)
        for (language,), cell in cells.group_by("language", maintain_order=True):
            parts.append(count_words(cell["text"], language))
            order.append(cell["index"].to_numpy())
        counts = stack_counts(parts)
        return counts.take(np.argsort(np.concatenate(order))) if len(parts) > 1 else counts

    def by_language(self) -> dict[str, np.ndarray]:
        languages = self.frame["language"]
        return {code: (languages == code).to_numpy() for code in languages.unique().sort()}

    def texts(self, chosen: np.ndarray) -> list[str]:
        return self.frame["text"].gather(chosen).to_list()

    def sentences(self, chosen: np.ndarray) -> list[list[str]]:
        """Each passage's sentences, but for those too short to say much alone."""
        found = []
        for text, language in self.frame[chosen].select("text", "language").iter_rows():
            parts = (text[start:end] for start, end in sentence_spans(text, language))
            found.append([part for part in parts if len(part.encode()) > 40] or [text])
        return found

    def content(self, vocabulary: list[str], also: Sequence[str] = ()) -> sparse.csr_array:
        """1 where a passage has a word that is not a stop word of its own language."""
        found = self.counts.over(vocabulary).astype(np.float32)
        found.data[:] = 1
        spelled = pl.Series(vocabulary, dtype=pl.String)
        for language, passages in self.by_language().items():
            stopped = ~(is_content(spelled, language) | spelled.is_in(list(also))).to_numpy()
            theirs = np.repeat(passages, np.diff(found.indptr))
            found.data[theirs & stopped[found.indices]] = 0
        found.eliminate_zeros()
        return found

    def ranks(self, merit: np.ndarray) -> np.ndarray:
        """Each passage's place in its own document, from 0 for the best."""
        ranks = np.empty(len(self), np.int64)
        first = np.searchsorted(self.rows, self.rows)
        ranks[np.lexsort((-merit, self.rows))] = np.arange(len(self)) - first
        return ranks

    def priority(self, log_odds: np.ndarray) -> np.ndarray:
        """What embedding a passage is worth: a document's tenth tells less than its first."""
        # The hash breaks ties, or a threshold could not cut a million equal passages in two.
        hashes = np.fromiter(map(xxh32_intdigest, self.frame["text"].cast(pl.Binary)), float)
        return log_odds - 0.7 * np.log1p(self.ranks(log_odds)) + 0.01 * hashes / 2**32


def affordable(priority: np.ndarray, cost: np.ndarray, budget: float) -> float:
    """The priority above which the costs sum to no more than the budget."""
    order = np.argsort(-priority)
    taken = np.searchsorted(np.cumsum(cost[order]), budget, side="right")
    return float(priority[order[taken]]) if taken < len(order) else -1e9


def draw_documents(
    sizes: np.ndarray, appeal: np.ndarray, budget: float
) -> tuple[np.ndarray, np.ndarray]:
    """Rows whose sizes sum to about the budget, and how many documents each stands for."""
    if sizes.sum() <= budget:
        return np.arange(len(sizes)), np.ones(len(sizes))
    keys = np.random.default_rng(0).random(len(sizes)) / appeal
    order = np.argsort(keys)
    taken = max(1, int(np.searchsorted(np.cumsum(sizes[order]), budget)))
    rows = np.sort(order[:taken])
    return rows, 1 / np.minimum(1, appeal[rows] * keys[order[min(taken, len(order) - 1)]])


def splittable(documents: pl.DataFrame) -> list[slice]:
    """Runs of documents small enough to split into passages at once."""
    return batches(documents["text"], _BATCH_BYTES, _BATCH_DOCUMENTS)
