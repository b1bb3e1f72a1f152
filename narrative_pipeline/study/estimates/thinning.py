"""Estimates for a very large corpus, from the read documents and a weighted sample of the rest.

The sample is hundreds of times the size of what was read, and favours the same documents, so it
adds next to nothing to the error. Weights are set within years and groups, whose sizes stay exact.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from narrative_pipeline.engine.rows import Batched, row_hashes
from narrative_pipeline.models.survey import Thinned
from narrative_pipeline.study.estimates.variables import Sample, Samples

if TYPE_CHECKING:
    from narrative_pipeline.models.narratives.tree import ReadShares
    from narrative_pipeline.study.estimates.misreading import Misreading
    from narrative_pipeline.study.extrapolation import Prediction

MOST_DOCUMENTS = 500_000
UNREAD_PER_READ = 200  # or this many, if that is more
_DOCUMENTS_PER_STRATUM = 5


class Thinning:
    """Which documents stay, and what they stand for. Of any other corpus, all stay as they are."""

    def __init__(
        self,
        originals: np.ndarray,
        samples: Sequence[Sample | None],
        groups: pl.DataFrame | None = None,
        keeps_all: bool = False,
    ) -> None:
        """The first of the samples is what was read. The first of the `groups` matter most."""
        known = [rows for one in samples if one for rows in (one.rows, one.failed)]
        read, size = np.unique(np.concatenate(known)), len(originals)
        wanted = max(MOST_DOCUMENTS, UNREAD_PER_READ * len(read))
        self._sources = originals.copy()
        self._sources[read] = read
        self.rows: np.ndarray | None = None
        if size <= wanted or keeps_all:
            return
        assert samples[0]
        is_known = np.isin(self._sources, read)
        self._families = np.bincount(self._sources, minlength=size).astype(np.int32)
        inclusion = (samples[0].inclusion / self._families.clip(1))[self._sources]
        appeal = (1 / size + inclusion / max(inclusion.sum(), 1e-9)) / 2
        halvings = np.rint(-np.log2((wanted * appeal).clip(max=1))).astype(np.int8)
        halvings[is_known] = 0
        del inclusion, appeal
        strata = _strata(halvings, groups, wanted // _DOCUMENTS_PER_STRATUM)
        is_kept = np.random.default_rng(0).random(size, np.float32) < np.float32(0.5) ** halvings
        missed = np.bincount(strata, is_kept) == 0
        rows = np.flatnonzero(missed[strata])
        is_kept[rows[np.unique(strata[rows], return_index=True)[1]]] = True
        self.rows = np.flatnonzero(is_kept)
        self._stands_for = (np.bincount(strata) / np.bincount(strata, is_kept))[strata[self.rows]]
        self._is_known = is_known[self.rows]
        self._sources = self._sources[self.rows]
        self._families = self._families[self._sources]

    def of(self, by_document: np.ndarray) -> np.ndarray:
        return by_document if self.rows is None else by_document[self._sources]

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Of read documents, among those that stay."""
        return rows if self.rows is None else np.searchsorted(self.rows, rows)

    @property
    def sources(self) -> np.ndarray:
        """The row that each takes its answers from. An unread copy stands by itself."""
        if self.rows is None:
            return self._sources
        return np.where(self._is_known, self.places(self._sources), np.arange(len(self.rows)))

    def documents(self, documents: pl.DataFrame) -> pl.DataFrame:
        if self.rows is None:
            return documents
        return documents[self.rows].with_columns(pl.when(pl.Series(self._is_known)).then("copy_of"))

    def prediction(self, stored: Batched[Prediction]) -> Prediction:
        return stored.whole() if self.rows is None else stored.take(self._sources)

    def sample(self, sample: Sample) -> Sample:
        if self.rows is None:
            return sample
        rows, failed = self.places(sample.rows), self.places(sample.failed)
        thinned = Thinned(self._stands_for, np.where(self._is_known, 1.0, self._families))
        inclusion = self.of(sample.inclusion)
        return replace(sample, rows=rows, failed=failed, inclusion=inclusion, thinned=thinned)

    def samples(self, whole: Samples) -> tuple[Sample, Sample | None, Misreading | None]:
        trusted, misreading = whole.trusted, whole.misreading
        return (
            self.sample(whole.read),
            trusted and self.sample(trusted),
            misreading and replace(misreading, on_subject=self.of(misreading.on_subject)),
        )

    def told(self, shares: ReadShares) -> ReadShares:
        return replace(shares, rows=self.places(shares.rows))


def _strata(halvings: np.ndarray, groups: pl.DataFrame | None, most: int) -> np.ndarray:
    """Each document's stratum: its chance of staying, and as many groups as keep the strata few."""
    keys = pl.DataFrame({"_halvings": halvings})
    for column in () if groups is None else groups:
        wider = keys.hstack([column])
        if wider.select(pl.struct(pl.all()).hash().approx_n_unique()).item() <= most:
            keys = wider
    hashes = row_hashes(keys.lazy(), *keys.columns)
    return np.searchsorted(np.sort(pl.Series(hashes).unique().to_numpy()), hashes).astype(np.int32)
