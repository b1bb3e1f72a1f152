"""Documents together with what the corpus-wide steps have found in them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from narrative_pipeline.corpus.counts import Counts, row_index


@dataclass(frozen=True, eq=False)
class IndexedCorpus:
    """Row i of each part is the same document."""

    documents: pl.DataFrame
    counts: Counts
    topic_shares: np.ndarray  # (documents, topics)

    def __post_init__(self) -> None:
        sizes = len(self.documents), self.counts.matrix.shape[0], len(self.topic_shares)
        if len(set(sizes)) > 1:
            raise ValueError(f"documents, counts and topic shares differ in their rows: {sizes}")

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: ArrayLike | slice) -> "IndexedCorpus":
        rows = row_index(rows)
        return IndexedCorpus(self.documents[rows], self.counts.take(rows), self.topic_shares[rows])
