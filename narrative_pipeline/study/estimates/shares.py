"""The tables of shares: a row for each cell and narrative, or for each cell and answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from narrative_pipeline.models.intervals import Interval, shares
from narrative_pipeline.models.survey import Outcome, Totals, totals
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


def why_no_interval(sums: Totals, corrected: bool = False) -> pl.Series:
    """For each cell, the reason why the sample allows no interval, or null."""
    unreachable = pl.Series(sums.unreachable[:, 0] > MOST_UNREACHABLE * sums.size[:, 0])
    reason = (
        pl.when(unreachable)
        .then(pl.lit(NO_CHANCE))
        .when(pl.Series(sums.observed[:, 0] == 0))
        .then(pl.lit(NONE_VALIDATED if corrected else NONE_READ))
    )
    return pl.select(no_interval=reason)[:, 0]


def prevalence(outcome: Outcome, narrative_ids: Sequence[int], cells: Cells) -> pl.DataFrame:
    (sums,) = totals([outcome], cells.members)
    of_all, of_speaking = shares(sums)
    silent = np.isnan(of_speaking.value[:, :1])
    overall = np.nan_to_num(shares(whole_corpus([outcome])[0])[1].value, nan=1 / len(narrative_ids))
    of_speaking = of_speaking._replace(value=np.where(silent, overall, of_speaking.value))
    basis = _basis(outcome, sums, cells).with_columns(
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
    for outcome, sums, question in zip(
        outcomes, totals(outcomes, cells.members), questions, strict=True
    ):
        of_all, of_speaking = shares(sums)
        gap = np.full((len(cells.labels), 1), np.nan)
        of_speaking = Interval(
            *(np.hstack([gap, part + 0 * of_speaking.value]) for part in of_speaking)
        )
        basis = _basis(outcome, sums, cells).with_columns(question_id=pl.lit(question.id))
        answers = pl.Series("answer", question.answers)
        frames.append(_long(basis, answers, of_all, of_speaking, "_of_addressing"))
    return pl.concat(frames)


def selection_recall(speaking: Outcome, sources: np.ndarray) -> pl.DataFrame:
    (sums,) = whole_corpus([speaking], sources)
    read, size = sums.known[0, 1], sums.size[0, 0]
    missed, low, high = (max(part[0, 1] * size - read, 0.0) for part in shares(sums)[0])
    reason = why_no_interval(sums)
    row = {
        "documents": int(size),
        "documents_read": int(sums.observed[0, 0]),
        "relevant_read": int(read),
        "missed": missed,
        "low": None if reason[0] else low,
        "high": None if reason[0] else high,
    }
    return pl.DataFrame([row]).with_columns(reason)


def whole_corpus(outcomes: Sequence[Outcome], sources: np.ndarray | None = None) -> list[Totals]:
    count = len(outcomes[0].source)
    weights = np.ones(count) if sources is None else np.bincount(sources, minlength=count)
    return totals(outcomes, sparse.csr_array(weights[:, None].astype(float)))


def _basis(outcome: Outcome, sums: Totals, cells: Cells) -> pl.DataFrame:
    return cells.labels.with_columns(
        why_no_interval(sums, outcome.is_corrected),
        documents=sums.size[:, 0].astype(int),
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
