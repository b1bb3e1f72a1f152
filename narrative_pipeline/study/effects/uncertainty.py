"""A coefficient's interval: the speakers' variety, the draw, the fit, and the reader's errors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from narrative_pipeline.models.regression_errors import (
    effective_count,
    jackknife,
    leverages,
    plain_variance,
)
from narrative_pipeline.models.survey import SAMPLE_PART, Variable
from narrative_pipeline.study.effects.fitting import Fit, Model
from narrative_pipeline.study.effects.rows import Part
from narrative_pipeline.study.effects.terms import matrix
from narrative_pipeline.study.effects.variables import Measured
from narrative_pipeline.study.estimates.differences import FEWEST_SPEAKERS
from narrative_pipeline.study.estimates.estimands import estimates, whole_corpus
from narrative_pipeline.study.estimates.misreading import UNSHARED

FEWEST_DECIDING = 3
FEW_DECIDE = f"It rests on fewer than {FEWEST_DECIDING} speakers"
MOST_DISSENT = 4  # times the rest of a variance; log odds then rest on under half a dissenter
UNANIMOUS = (
    "The outcome hardly varies in a group, so its log odds are unknown: use the linear model"
)
FEW_SPEAKERS = f"There are fewer than {FEWEST_SPEAKERS} speakers"


def intervals(model: Model, found: Fit, measured: Sequence[Measured]) -> pl.DataFrame:
    """A row for each of the fit's columns."""
    equation, rows, count = found.equation, found.rows, len(found.columns)
    means, clusters = equation.means(found.coefficients), model.clusters[rows.documents]
    slopes, sizes = equation.slopes(means), found.outcome.sums(rows.documents, rows.best_guess)[1]
    variance = _by_speakers(model, found, means, sizes)[:count]
    leverage = leverages(equation.x, found.inverse, sizes * slopes)
    stray = _reader_bias(found.outcome.source, found.outcome.column, model, found)
    deciding, dissent, inward, outward = np.zeros((4, count))
    is_sampled = rows.corrections and not model.measures_covariates and model.reliance != 0
    unseen = _unseen(model, found, means, measured[0].estimand.variable) if is_sampled else None
    for place, column in enumerate(found.columns):
        unit = equation.x @ found.inverse[:, place]
        pull = unit * sizes
        deciding[place] = effective_count(pull**2 * slopes, clusters)
        if found.outcome.is_share:
            # One imagined dissenting document a side keeps unanimous groups from looking certain.
            dissent[place] = 2 * np.average(pull**2, weights=leverage)
        if unseen is not None:
            variance[place] += max(unit**2 @ unseen, 0)
        # The two sides of the comparison that a coefficient makes are misread much alike.
        up, down = stray * pull.clip(0).sum(), -stray * pull.clip(max=0).sum()
        outward[place] = up**2 + down**2
        inward[place] = outward[place] - 2 * (1 - UNSHARED**2) * up * down
        # A misread covariate blurs the ends of its scale, each by the reader's error.
        blur = sum(_reader_bias(piece.source, piece.place, model, found) for piece in column)
        outward[place] += 2 * (blur * found.coefficients[place]) ** 2
    is_unanimous = model.is_logistic & (dissent > MOST_DISSENT * variance)
    variance += dissent + _by_refits(model, found, measured, means)[:count]
    value, freedom = found.coefficients[:count], np.maximum(deciding, FEWEST_DECIDING) - 1
    toward, away = np.sqrt(variance + inward), np.sqrt(variance + outward)
    reach = stdtrit(freedom, 0.975)
    toward = np.where(reach * toward < np.abs(value), toward, away)  # as for a difference
    figures = pl.DataFrame(
        {
            "low": value - reach * np.where(value > 0, toward, away),
            "high": value + reach * np.where(value > 0, away, toward),
            "std_error": toward,
            "p_value": 2 * stdtr(freedom, -np.abs(value) / toward.clip(1e-300)),
        }
    )
    speakers = int(np.count_nonzero(np.bincount(clusters, sizes)))
    reason = pl.select(
        no_interval=pl.when(speakers < FEWEST_SPEAKERS)
        .then(pl.lit(FEW_SPEAKERS))
        .when(pl.Series(deciding < FEWEST_DECIDING))
        .then(pl.lit(FEW_DECIDE))
        .when(pl.Series(is_unanimous))
        .then(pl.lit(UNANIMOUS))
    )[:, 0]
    shown = figures.select(pl.when(reason.is_null()).then(pl.all()))
    return pl.DataFrame({"estimate": value}).hstack(shown).with_columns(reason)


def _by_speakers(model: Model, found: Fit, means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A speaker's corrected residuals hold both their variety and the error of the draw."""
    equation, documents = found.equation, found.rows.documents
    residuals, clusters = equation.hits - equation.totals * means, model.clusters[documents]
    curvatures = equation.totals * equation.slopes(means)
    variance = jackknife(equation.x, residuals, curvatures, found.inverse, clusters)
    originals = model.sources[documents]
    if (originals != documents).any():
        # Copies share one reading, whoever published them: a second way of clustering.
        both = np.unique(clusters * len(model.sources) + originals, return_inverse=True)[1]
        shared, counted = (
            plain_variance(equation.x, residuals, found.inverse, own) for own in (originals, both)
        )
        variance += (shared - counted).clip(0)
    used = sizes > 0
    fitted = 0  # fixed effects that cut across clusters, and so take from their residuals
    for groups in (own[used].astype(np.int64) for own in found.absorbed):
        levels = int(np.count_nonzero(np.bincount(groups)))
        is_nested = len(np.unique(groups * (clusters.max() + 1) + clusters[used])) == levels
        fitted += 0 if is_nested else levels
    return variance * used.sum() / max(used.sum() - fitted, 1)


def _unseen(model: Model, found: Fit, means: np.ndarray, variable: Variable) -> np.ndarray:
    """Each document's variance from the draw as the predictions foresee it, less as it was found.

    A sample that misses a rare answer also understates its own variance.
    """
    outcome, (reliance,) = found.outcome, found.reliance
    assert isinstance(outcome.source, Measured)
    originals, name = model.sources[found.rows.documents], outcome.source.label

    def sums(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return outcome.sums(originals, Part(np.ones(len(values)), {name: values}))

    hits, totals = sums(variable.predicted[originals].astype(float))
    mean, unseen = means.clip(0, 1), np.zeros(len(means))
    unused = (1 - reliance) * (hits - mean * totals)

    def about_mean(hits: np.ndarray) -> np.ndarray:
        return hits * (1 - mean) ** 2 + (totals - hits) * mean**2 - (hits - mean * totals) ** 2

    # Where part of a prediction is used, either that part or the whole may be the better guess.
    chances = variable.stages[0].inclusion[originals]
    spread = min(
        about_mean(hits - unused), about_mean(hits) + unused**2, key=lambda q: (q / chances).sum()
    )
    for stage in variable.stages:
        chances = stage.inclusion[originals] * stage.response
        others = np.divide(1 - chances, chances, out=np.zeros_like(chances), where=chances > 0)
        places = np.full(len(model.sources), -1)
        places[stage.rows] = np.arange(len(stage.rows))
        seen = np.flatnonzero(places[originals] >= 0)
        missed, of_total = sums(stage.errors[places[originals[seen]]])
        errors = missed - mean[seen] * of_total + unused[seen] * (stage is variable.stages[0])
        weights, dispersion = others[seen] * (1 + others[seen]), stage.dispersion
        if outcome.source.is_narratives and weights.any():
            # Documents divide among narratives, so err by less than p(1 - p). The stage's own
            # measure of that counts as one whole error, which decides for a rare narrative.
            prior = weights.mean()
            dispersion = (weights @ errors**2 + prior * dispersion) / (
                weights @ spread[seen] + prior
            )
        unseen += dispersion * others * spread * variable.multiples[originals]
        unseen[seen] -= weights * errors**2
    # A narrative pools many answers and is seldom missed, so it is allowed for as its share is.
    return unseen * (1 - SAMPLE_PART if outcome.source.is_narratives else 1)


def _by_refits(
    model: Model, found: Fit, measured: Sequence[Measured], means: np.ndarray
) -> np.ndarray:
    """How the coefficients move when the narratives are fitted again, to other samples."""
    narratives = next((one for one in measured if one.estimand.refits), None)
    if narratives is None or (refits := narratives.estimand.refits) is None:
        return np.zeros(len(found.coefficients))
    places = np.full(len(model.sources), -1)
    places[refits.rows] = np.arange(len(refits.rows))
    at = places[model.sources[found.rows.documents]]
    chosen = found.rows.is_read & (at >= 0)
    rows, at, name = found.rows.where(chosen), at[chosen], narratives.label
    weights, values = rows.best_guess
    salience, x = narratives.speaking(values), found.equation.x[chosen]
    if not model.measures_covariates:
        weights = refits.weights[at] / salience.clip(1e-9)
    offset = np.broadcast_to(found.equation.offset, len(means))[chosen]
    columns = matrix(found.columns, rows.documents, values)

    def score(change: np.ndarray) -> np.ndarray:
        moved = {
            **values,
            name: values[name] + np.pad(salience[:, None] * change, [(0, 0), (1, 0)]),
        }
        hits, totals = found.outcome.sums(rows.documents, Part(weights, moved))
        own = x.copy()
        own[:, : columns.shape[1]] += matrix(found.columns, rows.documents, moved) - columns
        fitted = replace(found.equation, x=own, offset=offset).means(found.coefficients)
        return (hits - totals * fitted) @ own

    changes = refits.changes[at].transpose(1, 0, 2)
    shifts = (np.array(list(map(score, changes))) - score(0 * changes[0])) @ found.inverse
    return (shifts**2).mean(axis=0)


def _reader_bias(source: object, column: int, model: Model, found: Fit) -> float:
    """The standard deviation of the reader's lasting error in a column's share."""
    if not isinstance(source, Measured) or not source.estimand.misreading:
        return 0.0
    (whole,) = estimates([source.estimand], whole_corpus(len(model.sources), model.sources))
    bias = float(whole.reader_bias[0, column - source.is_narratives])
    is_among = any(one.label == source.label for one in found.outcome.among)
    # The same misread documents weigh more among the few that address a question.
    return (
        bias / max(float(whole.salience[0, 0]), bias) if is_among > source.is_narratives else bias
    )
