"""How good predicted answer probabilities are. Missing answers (-1) are left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

AnswerCounts = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Calibration:
    """Answers in bands by the probability of the likeliest one; empty bands are left out."""

    confidence: np.ndarray
    accuracy: np.ndarray
    answers: np.ndarray
    error: float  # the gap between confidence and accuracy, averaged over answers


def block_starts(n_answers: AnswerCounts) -> np.ndarray:
    """The first column of each question in an array of answer probabilities."""
    return np.cumsum(n_answers) - np.asarray(n_answers)


def one_hot(codes: np.ndarray, n_answers: AnswerCounts) -> np.ndarray:
    """Codes as answer probabilities; a missing answer's block is all zeros."""
    within = np.arange(np.sum(n_answers)) - np.repeat(block_starts(n_answers), n_answers)
    return (np.repeat(codes, n_answers, axis=1) == within).astype(np.float64)


def cross_entropy(probabilities: np.ndarray, codes: np.ndarray, n_answers: AnswerCounts) -> float:
    """In nats per answer; NaN if there is no answer."""
    rows, questions = np.nonzero(codes >= 0)
    given = probabilities[rows, block_starts(n_answers)[questions] + codes[rows, questions]]
    return float(-np.log(np.maximum(given, 1e-12)).mean()) if len(given) else float("nan")


def calibration(
    probabilities: np.ndarray, codes: np.ndarray, n_answers: AnswerCounts, bands: int = 10
) -> Calibration:
    blocks = np.split(probabilities, block_starts(n_answers)[1:], axis=1)
    known = codes >= 0
    confidence = np.column_stack([block.max(axis=1) for block in blocks])[known]
    right = (np.column_stack([block.argmax(axis=1) for block in blocks]) == codes)[known]
    band = np.minimum((confidence * bands).astype(int), bands - 1)
    answers, claimed, found = (np.bincount(band, part, bands) for part in (None, confidence, right))
    used = answers > 0
    error = np.abs(claimed - found).sum() / len(band) if len(band) else np.nan
    return Calibration(
        claimed[used] / answers[used], found[used] / answers[used], answers[used], float(error)
    )
