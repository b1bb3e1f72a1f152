"""The tables of shares: a row for each cell and narrative, or for each cell and answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from narrative_pipeline.models.intervals import Interval, shares
from narrative_pipeline.models.survey import Outcome, Totals
from narrative_pipeline.study.estimates.cells import Cells
from narrative_pipeline.study.questions import Question

# Up to this share of a cell may have had no chance; the interval then allows them any answer.
MOST_UNREACHABLE = 0.05
NO_CHANCE = (
    "Some of these documents had no chance of being read: they came after the draw, "
    "or only the most relevant were read"
)
NONE_READ = "None of these documents was read"
NONE_VALIDATED = "None of these documents is in the validation sheet"
ALL_SILENT = "None of these documents addresses the subject, so the share is the whole corpus's"


def why_no_interval(totals: Totals, corrected: bool = False) -> pl.Series:
    """For each cell, the reason why the sample allows no interval, or null."""
    unreachable = pl.Series(totals.unreachable[:, 0] > MOST_UNREACHABLE * totals.size[:, 0])
    reason = (
        pl.when(unreachable)
        .then(pl.lit(NO_CHANCE))
        .when(pl.Series(totals.observed[:, 0] == 0))
        .then(pl.lit(NONE_VALIDATED if corrected else NONE_READ))
    )
    return pl.select(no_interval=reason)[:, 0]


def prevalence(outcome: Outcome, narrative_ids: Sequence[int], cells: Cells) -> pl.DataFrame:
    totals = outcome.totals(cells.members)
    of_all, of_speaking = shares(totals)
    silent = np.isnan(of_speaking.value[:, :1])
    overall = np.nan_to_num(shares(whole_corpus(outcome))[1].value, nan=1 / len(narrative_ids))
    of_speaking = of_speaking._replace(value=np.where(silent, overall, of_speaking.value))
    basis = _basis(outcome, totals, cells).with_columns(
        salience=1 - of_all.value[:, 0], silent=silent[:, 0]
    )
    spoken = Interval(*(part[:, 1:] for part in of_all))
    rows = _long(basis, pl.Series("narrative_id", narrative_ids), of_speaking, spoken, "_of_all")
    return rows.with_columns(
        pl.when(~pl.col("silent")).then(pl.col("low", "high")),
        no_interval=pl.coalesce("no_interval", pl.when("silent").then(pl.lit(ALL_SILENT))),
    ).drop("silent")


def answer_shares(
    outcomes: Sequence[Outcome], questions: Sequence[Question], cells: Cells
) -> pl.DataFrame:
    frames = []
    for outcome, question in zip(outcomes, questions, strict=True):
        totals = outcome.totals(cells.members)
        of_all, of_speaking = shares(totals)
        gap = np.full((len(cells.labels), 1), np.nan)
        of_speaking = Interval(
            *(np.hstack([gap, part + 0 * of_speaking.value]) for part in of_speaking)
        )
        basis = _basis(outcome, totals, cells).with_columns(question_id=pl.lit(question.id))
        answers = pl.Series("answer", question.answers)
        frames.append(_long(basis, answers, of_all, of_speaking, "_of_addressing"))
    return pl.concat(frames)


def selection_recall(speaking: Outcome, sources: np.ndarray) -> pl.DataFrame:
    totals = whole_corpus(speaking, sources)
    read, size = totals.known[0, 1], totals.size[0, 0]
    missed, low, high = (max(part[0, 1] * size - read, 0.0) for part in shares(totals)[0])
    reason = why_no_interval(totals)
    row = {
        "documents": int(size),
        "documents_read": int(totals.observed[0, 0]),
        "relevant_read": int(read),
        "missed": missed,
        "low": None if reason[0] else low,
        "high": None if reason[0] else high,
    }
    return pl.DataFrame([row]).with_columns(reason)


def whole_corpus(outcome: Outcome, sources: np.ndarray | None = None) -> Totals:
    count = len(outcome.predicted)
    weights = np.ones(count) if sources is None else np.bincount(sources, minlength=count)
    return outcome.totals(sparse.csr_array(weights[:, None].astype(float)))


def _basis(outcome: Outcome, totals: Totals, cells: Cells) -> pl.DataFrame:
    return cells.labels.with_columns(
        why_no_interval(totals, outcome.is_corrected),
        documents=totals.size[:, 0].astype(int),
        documents_read=cells.members[outcome.stages[0].rows].sum(axis=0).astype(int),
        corrected=outcome.is_corrected,
    )


def _long(
    basis: pl.DataFrame, columns: pl.Series, main: Interval, other: Interval, suffix: str
) -> pl.DataFrame:
    figures = {
        name + end: pl.Series(part.ravel(), nan_to_null=True)
        for end, interval in (("", main), (suffix, other))
        for name, part in zip(("share", "low", "high"), interval, strict=True)
    }
    rows = basis.join(columns.to_frame(), how="cross", maintain_order="left_right")
    limits = pl.col("low", "high", f"low{suffix}", f"high{suffix}")
    return rows.with_columns(**figures).with_columns(
        pl.when(pl.col("no_interval").is_null()).then(limits)
    )
