"""How often each word occurs in each document."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse

from narrative_pipeline.corpus.text.batching import batches
from narrative_pipeline.models.kernels.threads import in_threads
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import moved_columns

_BATCH_BYTES = 8_000_000


@dataclass(eq=False)
class Counts(Saveable, saved_as="Counts"):
    """Every word is kept, stop words too, so that any can be searched for."""

    matrix: sparse.csr_array  # int32 (documents, words)
    vocabulary: list[str]  # sorted

    def take(self, rows: ArrayLike | slice) -> "Counts":
        return Counts(self.matrix[row_index(rows)], self.vocabulary)

    @staticmethod
    def stack(parts: Sequence["Counts"]) -> "Counts":
        return stack_counts(parts)

    def without_unused_words(self) -> "Counts":
        is_used = np.bincount(self.matrix.indices, minlength=len(self.vocabulary)) > 0
        words = [self.vocabulary[column] for column in np.flatnonzero(is_used).tolist()]
        places = np.cumsum(is_used, dtype=np.int32) - 1
        return Counts(moved_columns(self.matrix, places, len(words)), words)

    def over(self, vocabulary: Sequence[str]) -> sparse.csr_array:
        """The counts of just these distinct words, in this order; zeros for those never seen."""
        places = _places(_series(self.vocabulary), _series(vocabulary))
        matrix = moved_columns(self.matrix, places, len(vocabulary))
        matrix.sort_indices()
        return matrix


def row_index(rows: ArrayLike | slice) -> np.ndarray | slice:
    """Positions, a mask or a slice, in the form that NumPy, SciPy and Polars all take."""
    if isinstance(rows, slice):
        return rows
    index = np.asarray(rows)
    return np.flatnonzero(index) if index.dtype == bool else index.astype(np.int64)


def count_words(texts: pl.Series, language: str) -> Counts:
    # Imported here so that reading saved counts does not load Numba.
    from narrative_pipeline.corpus.text.chunks import count_chunks
    from narrative_pipeline.corpus.text.words import split_words, without_links

    def count_batch(rows: slice) -> Counts:
        chunk_counts, chunks = count_chunks(without_links(texts[rows]))
        found = split_words(chunks, language)
        vocabulary = found["word"].unique().sort()
        pairs = found["text"].to_numpy().astype(np.int32), _places(found["word"], vocabulary)
        shape = len(chunks), len(vocabulary)
        words_in_chunks = sparse.csr_array((np.ones(len(found), np.int32), pairs), shape)
        # Transposing twice sorts each row's columns, several times faster than sorting does.
        return Counts((chunk_counts @ words_in_chunks).tocsc().tocsr(), vocabulary.to_list())

    if texts.is_empty():
        return stack_counts([])
    texts = texts.cast(pl.String)
    return stack_counts(in_threads(count_batch, batches(texts, _BATCH_BYTES)))


def stack_counts(parts: Sequence[Counts]) -> Counts:
    """The documents of all the parts, in order, over all their words."""
    if not parts:
        return Counts(sparse.csr_array((0, 0), dtype=np.int32), [])
    if len(parts) == 1:
        return parts[0]
    spellings = pl.concat([_series(part.vocabulary) for part in parts])
    vocabulary = spellings.unique().sort()
    ends = np.cumsum([len(part.vocabulary) for part in parts])
    blocks = [
        moved_columns(part.matrix, places, len(vocabulary))
        for part, places in zip(parts, np.split(_places(spellings, vocabulary), ends), strict=False)
    ]
    return Counts(sparse.vstack(blocks, format="csr"), vocabulary.to_list())


def _series(words: Sequence[str]) -> pl.Series:
    return pl.Series(words, dtype=pl.String)


def _places(words: pl.Series, vocabulary: pl.Series) -> np.ndarray:
    """Each word's position in the vocabulary, or -1."""
    positions = pl.DataFrame({"word": vocabulary}).with_row_index()
    joined = words.to_frame("word").join(positions, on="word", how="left", maintain_order="left")
    return joined["index"].cast(pl.Int32).fill_null(-1).to_numpy()
