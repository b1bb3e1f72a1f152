"""Every table of estimates, from one study's sample and predictions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from narrative_pipeline.corpus.indexed import originals
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.store.tables import Table
from narrative_pipeline.store.tables import estimates as declared
from narrative_pipeline.study.estimates import cells
from narrative_pipeline.study.estimates.differences import differences, plan_contrasts
from narrative_pipeline.study.estimates.nearest import nearest
from narrative_pipeline.study.estimates.outcomes import (
    Sample,
    answer_outcomes,
    narrative_outcome,
    speaking_outcome,
)
from narrative_pipeline.study.estimates.shares import answer_shares, prevalence, selection_recall
from narrative_pipeline.study.questions import Question, answer_counts

if TYPE_CHECKING:
    from narrative_pipeline.models.narratives import NarrativeModel
    from narrative_pipeline.study.extrapolation import Prediction

SPEAKER_NAMES = ("speaker", "author", "country", "outlet", "publisher", "user", "username")


def usual_speaker(columns: Sequence[str]) -> str | None:
    """The column that names the speaker, where the study does not say."""
    return next((name for name in SPEAKER_NAMES if name in columns), None)


def estimate(
    documents: pl.DataFrame,
    questions: Sequence[Question],
    model: NarrativeModel,
    prediction: Prediction,
    read: Sample,
    trusted: Sample | None = None,
    compare: Sequence[str] = (),
    speaker: str | None = None,
) -> dict[Table, pl.DataFrame]:
    """`prediction` has a row for each document; a read one's must come from a fit without it."""
    sources = originals(documents, read.rows)
    groups = cells.years_and_groups(documents, compare, sources)
    periods = cells.periods(documents, sources)
    answers = answer_outcomes(prediction.answers, answer_counts(questions), read, trusted)
    narratives = narrative_outcome(prediction.shares, prediction.salience, model, read, trusted)
    ids = [int(narrative) for narrative in model.ids_]
    contrasts = plan_contrasts(documents, compare, speaker, sources)
    names = [pl.DataFrame({"question_id": q.id, "answer": q.answers}) for q in questions]
    gaps = differences([narratives], [pl.DataFrame({"narrative_id": ids})], contrasts, True)
    gaps += differences(answers, names, contrasts, False)
    speaking = speaking_outcome(prediction.salience, model, read)
    dated = len(periods.labels) > 0
    frames = {
        declared.PREVALENCE: [prevalence(narratives, ids, groups)],
        declared.PREVALENCE_BY_PERIOD: [prevalence(narratives, ids, periods)] if dated else [],
        declared.ANSWER_SHARES: [answer_shares(answers, questions, groups)],
        declared.ANSWER_SHARES_BY_PERIOD: [answer_shares(answers, questions, periods)]
        if dated
        else [],
        declared.DIFFERENCES: gaps,
        declared.SELECTION_RECALL: [selection_recall(speaking, sources)],
        declared.NEAREST: [],
    }
    if speaker:
        shares, salience = prediction.shares.copy(), prediction.salience.copy()
        shares[read.rows] = model.transform(read.codes)
        salience[read.rows] = model.salience(read.codes)
        is_read = np.isin(sources, read.rows)
        frames[declared.NEAREST] = [
            nearest(
                documents[speaker], documents["year"], shares[sources], salience[sources], is_read
            )
        ]
    return {table: as_declared(table, parts) for table, parts in frames.items()}


def as_declared(table: Table, parts: list[pl.DataFrame]) -> pl.DataFrame:
    empty = pl.DataFrame(schema=schema_of(table))
    return (
        pl.concat([empty, *parts], how="diagonal_relaxed").select(empty.columns).cast(empty.schema)
    )
