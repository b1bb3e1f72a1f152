"""Arrays with a row for each document, kept in batches and in step with a corpus that changes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
import polars as pl

from narrative_pipeline.models.kernels.threads import in_threads
from narrative_pipeline.models.saving import Saveable

_SAME_DOCUMENT = ("document_id", "text_hash", "language")
# Each thread holds a batch, so the cores of a large machine would otherwise fill its memory.
MOST_THREADS = 8


@dataclass
class Rows(Saveable, saved_as="Rows"):
    values: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.values[rows])

    @staticmethod
    def stack(pieces: Sequence["Rows"]) -> "Rows":
        return Rows(np.concatenate([piece.values for piece in pieces]))


class Stackable(Protocol):
    """One or more arrays with a row for each document."""

    @classmethod
    def stack(cls, pieces: Any) -> Any: ...

    def take(self, rows: np.ndarray) -> Any: ...


ByDocument = TypeVar("ByDocument", bound=pl.DataFrame | Stackable)
Stored = TypeVar("Stored", bound=Stackable)


def take(piece: ByDocument, rows: np.ndarray) -> ByDocument:
    return cast(ByDocument, piece[rows] if isinstance(piece, pl.DataFrame) else piece.take(rows))


def stack(pieces: Sequence[ByDocument]) -> ByDocument:
    first: Any = pieces[0]
    if len(pieces) == 1:
        return first
    join: Any = pl.concat if isinstance(first, pl.DataFrame) else first.stack
    return join(pieces)


def runs(sizes: Sequence[int]) -> list[slice]:
    """The rows of batches of these sizes."""
    return [slice(*pair) for pair in pairwise(np.cumsum([0, *sizes]).tolist())]


def positions(rows: slice) -> np.ndarray:
    return np.arange(rows.start, rows.stop)


class Batched(Generic[ByDocument]):
    """Rows that lie on disk, a batch to a file. Only the batches that are asked for are opened."""

    def __init__(
        self,
        sizes: Sequence[int],
        load: Callable[[int], ByDocument],
        detach: Callable[[ByDocument], ByDocument] = lambda part: part,
    ) -> None:
        """`detach` frees some of a batch's rows from whatever they still hold of the rest."""
        self.sizes, self.load, self._detach = sizes, load, detach
        self._ends = np.cumsum(sizes)

    def __len__(self) -> int:
        return int(self._ends[-1])

    def __iter__(self) -> Iterator[ByDocument]:
        return map(self.load, range(len(self.sizes)))

    def whole(self) -> ByDocument:
        return stack(list(self))

    def batches_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._ends, rows, side="right")

    def take(self, rows: np.ndarray | Sequence[int]) -> ByDocument:
        rows = np.asarray(rows, np.intp)
        order = np.argsort(rows, kind="stable")
        numbers, firsts = np.unique(self.batches_of(rows[order]), return_index=True)
        wanted = dict(zip(numbers.tolist(), np.split(rows[order], firsts[1:]), strict=False))

        def piece(number: int) -> ByDocument:
            return self._within(number, wanted[number] - self._ends[number] + self.sizes[number])

        pieces = in_threads(piece, wanted, MOST_THREADS)
        found = stack(pieces or [self._within(0, rows)])
        return found if (np.diff(order) > 0).all() else take(found, np.argsort(order))

    def _within(self, number: int, rows: np.ndarray) -> ByDocument:
        piece = self.load(number)
        is_all = np.array_equal(rows, np.arange(self.sizes[number]))
        return piece if is_all else self._detach(take(piece, rows))


def row_hashes(rows: pl.LazyFrame, *columns: str) -> np.ndarray:
    """Eight bytes to compare each row by. They hold only within one process."""
    return rows.select(pl.struct(columns).hash()).collect(engine="streaming")[:, 0].to_numpy()


def places_among(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` stands among `known`, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    order, by_size = np.argsort(known), np.argsort(wanted)
    places = np.empty(len(wanted), np.intp)
    places[by_size] = order[np.searchsorted(known[order], wanted[by_size]).clip(0, len(known) - 1)]
    return np.where(known[places] == wanted, places, -1)


class RowUpdate:
    """Lines up today's documents with an earlier list of them. An edited document is new."""

    def __init__(self, index: pl.LazyFrame, earlier_index: pl.LazyFrame) -> None:
        self._index, self._earlier_index = index, earlier_index

    @cached_property
    def earlier_rows(self) -> np.ndarray:
        """Each document's row in the earlier list; -1 for a new one."""
        if self._earlier_index is self._index:
            return np.arange(self._index.select(pl.len()).collect().item())
        lists = self._earlier_index, self._index
        return places_among(*(row_hashes(index, *_SAME_DOCUMENT) for index in lists))

    @cached_property
    def new_rows(self) -> np.ndarray:
        return np.flatnonzero(self.earlier_rows < 0)

    def unchanged(self, rows: pl.DataFrame) -> pl.DataFrame:
        is_named = pl.col("document_id").is_in(rows["document_id"].implode())
        now, before = (i.filter(is_named) for i in (self._index, self._earlier_index))
        same = now.join(before, _SAME_DOCUMENT, "semi").select("document_id").collect()
        return rows.filter(pl.col("document_id").is_in(same[:, 0].implode()))

    def carry_over(
        self,
        rows: np.ndarray,
        stored: Batched[ByDocument],
        compute: Callable[[np.ndarray], ByDocument],
    ) -> ByDocument:
        """These rows' values: the earlier ones, and for new documents what `compute` gives."""
        earlier = self.earlier_rows[rows]
        is_new = earlier < 0
        if is_new.all():
            return compute(rows)
        kept = stored.take(earlier[~is_new])
        if not is_new.any():
            return kept
        both = stack([kept, compute(rows[is_new])])
        return take(both, np.argsort(np.argsort(is_new, kind="stable")))


def long_form(
    documents: pl.DataFrame, columns: pl.DataFrame, value: str, values: np.ndarray
) -> pl.DataFrame:
    """An array with a row for each cell. The frames label its rows and its columns."""
    labelled = documents.join(columns, how="cross", maintain_order="left_right")
    return labelled.with_columns(pl.Series(value, values.ravel()))
