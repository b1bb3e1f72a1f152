"""What is estimated: each question's answers, the narratives, and whether a document speaks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from narrative_pipeline.models.scoring import one_hot
from narrative_pipeline.models.survey import Outcome, correct, observe
from narrative_pipeline.study.answers import MISSING

if TYPE_CHECKING:
    from narrative_pipeline.models.narratives import NarrativeModel


@dataclass(frozen=True)
class Sample:
    """The answer codes of some rows, and every document's chance of being among them."""

    rows: np.ndarray
    codes: np.ndarray
    inclusion: np.ndarray

    def codes_of(self, rows: np.ndarray) -> np.ndarray:
        order = np.argsort(self.rows)
        return self.codes[order[np.searchsorted(self.rows, rows, sorter=order)]]


def answer_outcomes(
    predicted: np.ndarray, n_answers: Sequence[int], read: Sample, trusted: Sample | None = None
) -> list[Outcome]:
    """One outcome for each question. The trusted rows must be among those read."""
    observed = _observed(read.codes, n_answers)
    outcomes = observe(predicted, n_answers, read.rows, observed, read.inclusion)
    if trusted is None:
        return outcomes
    return correct(outcomes, trusted.rows, _observed(trusted.codes, n_answers), trusted.inclusion)


def narrative_outcome(
    shares: np.ndarray,
    salience: np.ndarray,
    model: NarrativeModel,
    read: Sample,
    trusted: Sample | None = None,
) -> Outcome:
    """A document's salience, divided among the narratives; the rest of it is silence."""

    def from_codes(codes: np.ndarray) -> np.ndarray:
        return _with_silence(model.transform(codes), model.salience(codes))

    predicted = _with_silence(shares, salience)
    sizes = [predicted.shape[1]]
    outcomes = observe(predicted, sizes, read.rows, from_codes(read.codes), read.inclusion)
    if trusted is not None:
        codes = np.where(trusted.codes == MISSING, read.codes_of(trusted.rows), trusted.codes)
        outcomes = correct(outcomes, trusted.rows, from_codes(codes), trusted.inclusion)
    return outcomes[0]


def speaking_outcome(salience: np.ndarray, model: NarrativeModel, read: Sample) -> Outcome:
    """Whether the reader finds an answer to any question."""
    speaks = (read.codes > 0).any(axis=1)
    typical = model.salience(read.codes[speaks]).mean() if speaks.any() else 1
    predicted = _with_silence(np.ones((len(salience), 1)), (salience / typical).clip(0, 1))
    observed = np.column_stack([~speaks, speaks]).astype(float)
    return observe(predicted, [2], read.rows, observed, read.inclusion)[0]


def _observed(codes: np.ndarray, n_answers: Sequence[int]) -> np.ndarray:
    return np.where(
        np.repeat(codes == MISSING, n_answers, axis=1),
        np.nan,
        one_hot(codes, n_answers).astype(float),
    )


def _with_silence(shares: np.ndarray, salience: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - salience, salience[:, None] * shares])
