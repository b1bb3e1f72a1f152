"""The tables of agreement between a reader and coders, and among coders."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from narrative_pipeline.models.agreement import (
    cohens_kappa,
    confusion,
    krippendorffs_alpha,
    majority,
    votes,
)
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.store.tables.estimates import AGREEMENT, CONFUSION
from narrative_pipeline.study.questions import Question, answer_counts

READER, CODERS = "reader", "coders"
MOST_PAIRED_CODERS = 12  # a crowd gets its joint figures only


def consensus(coders: Mapping[str, np.ndarray], questions: Sequence[Question]) -> np.ndarray:
    """The codes that most coders gave, with MISSING for ties."""
    codes = np.stack(list(coders.values()))
    tallies = (votes(codes[..., q], count) for q, count in enumerate(answer_counts(questions)))
    return np.column_stack([majority(tally) for tally in tallies]).astype(np.int8)


def agreement_among(
    parties: Sequence[np.ndarray], questions: Sequence[Question], first: str, second: str | None
) -> pl.DataFrame:
    """A row for each question that two or more parties answered, after one for the mean."""
    codes = np.stack(parties)
    rows: list[dict[str, Any]] = []
    for place, question in enumerate(questions):
        given, count = codes[..., place], len(question.answers)
        tally = votes(given, count)
        tally = tally[tally.sum(axis=1) > 1]
        if not len(tally):
            continue
        voters = tally.sum(axis=1)
        is_pair = len(parties) == 2
        rows.append(
            {
                "question_id": question.id,
                "documents": len(tally),
                "agreement": np.mean((tally * (tally - 1)).sum(axis=1) / (voters * (voters - 1))),
                "kappa": cohens_kappa(confusion(given[0], given[1], count)) if is_pair else None,
                "alpha": krippendorffs_alpha(tally),
            }
        )
    names = {"first": first, "second": second}
    frame = pl.DataFrame([names | row for row in rows], schema=schema_of(AGREEMENT))
    mean = frame.group_by("first", "second").agg(
        pl.col("documents").max(), pl.col("agreement", "kappa", "alpha").mean()
    )
    return pl.concat([mean, frame], how="diagonal").select(frame.columns)


def agreement_table(
    reader: np.ndarray, coders: Mapping[str, np.ndarray], questions: Sequence[Question]
) -> pl.DataFrame:
    """The first row is the headline: the reader against the coders, over all questions."""
    frames = [agreement_among([reader, consensus(coders, questions)], questions, READER, CODERS)]
    if len(coders) > 1:
        frames.append(agreement_among(list(coders.values()), questions, CODERS, None))
    if 1 < len(coders) <= MOST_PAIRED_CODERS:
        named = [(_distinct(name), codes) for name, codes in coders.items()]
        for (first, own), (second, other) in combinations([(READER, reader), *named], 2):
            frames.append(agreement_among([own, other], questions, first, second))
    return pl.concat(frames)


def confusion_table(
    reader: np.ndarray, trusted: np.ndarray, questions: Sequence[Question]
) -> pl.DataFrame:
    rows = []
    for place, question in enumerate(questions):
        answers = question.answers
        counts = confusion(trusted[:, place], reader[:, place], len(answers))
        if counts.any():
            rows += [
                (question.id, answers[own], answers[other], int(count))
                for (own, other), count in np.ndenumerate(counts)
            ]
    return pl.DataFrame(rows, schema=schema_of(CONFUSION), orient="row")


def _distinct(coder: str) -> str:
    return f"coder {coder}" if coder in (READER, CODERS) else coder or "unnamed coder"
