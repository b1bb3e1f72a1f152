"""Rows whose weighted sum, of anything, estimates its sum over a corpus that was read in full.

The read documents give such a sum alone, each standing for those that were not drawn. Predictions
add a correction: their sum over all documents, less that over the read ones weighted up. It is zero
on average whatever the predictor was told, so it can narrow an interval but cannot bias it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from narrative_pipeline.models.survey import Stage, Variable
from narrative_pipeline.study.answers import WHOLE_CHANCE

Values = Mapping[str, np.ndarray]  # by variable: (rows, columns), of which the first is silence
Block = tuple[np.ndarray, Values, dict[int, np.ndarray]]


class Part(NamedTuple):
    weights: np.ndarray
    values: Values


@dataclass(frozen=True)
class Rows:
    documents: np.ndarray  # of each row
    reading: Part  # unbiased by itself
    corrections: list[Part]  # each zero on average
    best_guess: Part  # no weight is negative, and a document counts once
    is_read: np.ndarray

    def where(self, kept: np.ndarray) -> "Rows":
        if kept.all():
            return self

        def some(part: Part) -> Part:
            return Part(part.weights[kept], {name: one[kept] for name, one in part.values.items()})

        corrections = list(map(some, self.corrections))
        parts = some(self.reading), corrections, some(self.best_guess)
        return Rows(self.documents[kept], *parts, self.is_read[kept])


def outcome_rows(name: str, variable: Variable, sources: np.ndarray) -> Rows:
    """A row for each document, for sums that are linear in one variable, as the shares are.

    Documents that failed are left out, with the unread ones that they stand for.
    """
    first, failed = variable.stages[0], variable.failed
    tried, kept = np.append(first.rows, failed), variable.multiples.copy()
    kept[tried] -= 1 / first.inclusion[tried]
    correction = kept[:, None] * variable.predicted
    reading, guess = variable.values() - correction, variable.predicted.astype(float)
    is_read = np.zeros(len(kept), bool)
    guess[first.rows], is_read[first.rows] = first.observed, True
    reading[failed], guess[failed] = 0, 0
    ones = np.ones(len(sources))
    parts = [Part(ones, {name: values[sources]}) for values in (reading, correction)]
    parts.append(Part(variable.multiples, {name: guess[sources]}))
    corrections = parts[1:2] if kept.any() else []
    return Rows(np.arange(len(sources)), parts[0], corrections, parts[2], is_read[sources])


def covariate_rows(variables: Mapping[str, Variable], sources: np.ndarray) -> Rows:
    """For sums of any form: rows of predictions, of the reader's answers and of the coders'."""
    if not variables:
        ones = Part(np.ones(len(sources)), {})
        return Rows(np.arange(len(sources)), ones, [], ones, np.ones(len(sources), bool))
    firsts = [variable.stages[0] for variable in variables.values()]
    chances, read = firsts[0].inclusion, _in_all(firsts)
    any_one = next(iter(variables.values()))
    kept, tried = any_one.multiples.copy(), np.append(firsts[0].rows, any_one.failed)
    kept[tried] -= 1 / chances[tried]
    guessed = np.flatnonzero(kept)
    given = {name: _observed(one.stages[0], read) for name, one in variables.items()}
    predicted = {name: one.predicted[guessed] for name, one in variables.items()}
    # Each block is some originals, their values, and their weights in the reading and corrections.
    blocks: list[Block] = [(guessed, predicted, {1: kept[guessed]})]
    if seconds := [one.stages[1] for one in variables.values() if one.is_corrected]:
        coded = np.intersect1d(_in_all(seconds), read)
        response = seconds[0].response * len(coded) / len(seconds[0].rows)
        weights = 1 / (seconds[0].inclusion[coded] * response)
        trusted = {name: _observed(one.stages[-1], coded) for name, one in variables.items()}
        others = 1 / chances[read]
        others[np.searchsorted(read, coded)] -= weights
        blocks += [(coded, trusted, {0: weights}), (read, given, {2: others})]
    else:
        blocks += [(read, given, {0: 1 / chances[read]})]
    guesses = sum(len(block[0]) for block in blocks[:2])
    if not seconds and any(stage.is_rough is not None for stage in firsts):
        blocks += _whole_readings(variables, read, given, chances)
    return _with_copies(blocks, sources, len(guessed), guesses)


def _whole_readings(
    variables: Mapping[str, Variable], read: np.ndarray, given: Values, chances: np.ndarray
) -> list[Block]:
    """What reading a document whole changed counts also for those read in passages alone."""
    others, rough = 1 / WHOLE_CHANCE - 1, {}
    for name, variable in variables.items():
        errors = variable.stages[0].errors[_places(variable.stages[0], read)]
        rough[name] = given[name] - (errors - given[name] + variable.predicted[read]) / others
    changed = np.hstack([np.abs(rough[name] - given[name]) for name in given]).max(axis=1) > 1e-5
    weights = others / chances[read[changed]]
    return [
        (read[changed], {name: one[changed] for name, one in values.items()}, {0: sign * weights})
        for sign, values in ((1, given), (-1, rough))
    ]


def _with_copies(blocks: list[Block], sources: np.ndarray, start: int, stop: int) -> Rows:
    """Each block's rows for every document that takes its answers from one of its originals.

    The blocks' rows from `start` to `stop` are the most trusted reading.
    """
    documents, places, earlier = [], [], 0
    for originals, _, _ in blocks:
        place = np.full(len(sources), -1)
        place[originals] = earlier + np.arange(len(originals))
        documents.append(np.flatnonzero(place[sources] >= 0))
        places.append(place[sources[documents[-1]]])
        earlier += len(originals)
    at = np.concatenate(places)
    values = {name: np.vstack([block[1][name] for block in blocks])[at] for name in blocks[0][1]}
    reading, *corrections = (
        np.concatenate([own.get(part, np.zeros(len(rows))) for rows, _, own in blocks])[at]
        for part in range(3)
    )
    is_read = (start <= at) & (at < stop)
    return Rows(
        np.concatenate(documents),
        Part(reading, values),
        [Part(weights, values) for weights in corrections if weights.any()],
        Part(reading * is_read, values),
        is_read,
    )


def _in_all(stages: list[Stage]) -> np.ndarray:
    return reduce(np.intersect1d, (np.sort(stage.rows) for stage in stages))


def _places(stage: Stage, rows: np.ndarray) -> np.ndarray:
    order = np.argsort(stage.rows)
    return order[np.searchsorted(stage.rows, rows, sorter=order)]


def _observed(stage: Stage, rows: np.ndarray) -> np.ndarray:
    return stage.observed[_places(stage, rows)]
