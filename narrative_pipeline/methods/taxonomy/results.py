"""Every document's labels, whoever decided them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from narrative_pipeline.methods.taxonomy.entries import Taxonomy
from narrative_pipeline.methods.taxonomy.first_stage.decisions import Decisions
from narrative_pipeline.methods.taxonomy.tables import NONE
from narrative_pipeline.models.saving import Saveable

DECIDERS = ("classifier", "model", "user")
BY_CLASSIFIER, BY_MODEL, BY_USER = range(3)
_PART = 100_000


@dataclass(eq=False)
class Labelling(Saveable, saved_as="Labelling"):
    labels: np.ndarray  # bool (documents, leaves)
    dominant: np.ndarray  # a narrative, or -1
    decided_by: np.ndarray

    @classmethod
    def by_classifier(cls, taxonomy: Taxonomy, decisions: Decisions, scores: np.ndarray) -> Self:
        count = len(scores)
        labelling = cls(
            np.zeros(scores.shape, bool), np.zeros(count, np.int32), np.zeros(count, np.int8)
        )
        for rows in _parts(count):
            labelling.decide(rows, decisions.labels(scores[rows]), scores[rows], taxonomy)
        return labelling

    def decide(
        self, rows: slice | np.ndarray, labels: np.ndarray, scores: np.ndarray, taxonomy: Taxonomy
    ) -> None:
        """The narrative of the best-scoring label dominates."""
        best = taxonomy.parents[np.where(labels, scores, -1).argmax(axis=1)]
        self.labels[rows], self.dominant[rows] = labels, np.where(labels.any(axis=1), best, -1)

    def take(self, rows: np.ndarray) -> "Labelling":
        return Labelling(self.labels[rows], self.dominant[rows], self.decided_by[rows])

    def dominant_leaves(self, row: int, taxonomy: Taxonomy) -> list[int]:
        return np.flatnonzero(self.labels[row] & (taxonomy.parents == self.dominant[row])).tolist()

    def table(
        self, ids: pl.Series, taxonomy: Taxonomy, scores: np.ndarray
    ) -> Iterator[pl.DataFrame]:
        names = pl.DataFrame(
            [*(leaf[1:3] for leaf in taxonomy.leaves), (NONE, NONE)],
            dict.fromkeys(["narrative", "sub_narrative"], pl.String),
            orient="row",
        )
        for part in _parts(len(ids)):
            labels, own = self.labels[part], scores[part].astype(np.float32)
            rows, leaves = np.nonzero(np.column_stack([labels, ~labels.any(axis=1)]))
            own = np.column_stack([own, (1 - own.sum(axis=1)).clip(0)])
            yield (
                names[leaves]
                .with_columns(
                    document_id=ids[part].gather(rows),
                    score=own[rows, leaves],
                    dominant=np.append(taxonomy.parents, -1)[leaves] == self.dominant[part][rows],
                    decided_by=pl.Series(DECIDERS).gather(self.decided_by[part][rows]),
                )
                .sort("document_id", ~pl.col("dominant"), -pl.col("score"), maintain_order=True)
            )


def entries_table(taxonomy: Taxonomy) -> pl.DataFrame:
    """A row for each narrative, and then for each leaf that is a sub-narrative or OTHER."""
    rows: list[tuple[str, str | None, str]] = [
        (entry.label, None, entry.definition) for entry in taxonomy.narratives
    ]
    rows += [
        (leaf.narrative, leaf.sub_narrative, leaf.entry.definition if leaf.is_listed else "")
        for leaf in taxonomy.leaves
        if leaf.sub_narrative
    ]
    columns = dict.fromkeys(["narrative", "sub_narrative", "definition"], pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + _PART) for start in range(0, count, _PART))
