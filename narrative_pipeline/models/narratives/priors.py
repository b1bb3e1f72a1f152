"""What is expected of a document before its answers: that it is like others with its words.

As in equation 9 of the paper, each document sends its posterior minus the prior through a kernel.
A document never hears its own message, so words count only as far as they foretell answers.
"""

from dataclasses import replace

import numpy as np

from narrative_pipeline.models.kernels.mixture import normalise_blocks
from narrative_pipeline.models.narratives.answer_tokens import CONFIDENCES
from narrative_pipeline.models.narratives.mixture import (
    COARSE,
    SWAY_OF_WORDS_ALONE,
    Mixture,
    Sample,
    climb,
    lattice,
)

# The log odds that one standard deviation of the words' evidence is worth: a normal prior's mean
# and spread. Where no options declare sides, words may follow something else, such as the period.
TRUST, TRUST_WITH_SIDES = (0.7, 0.5), (1.4, 0.35)
MOST_ROUNDS, SETTLED = 12, 0.01  # the second is a mean change in documents' priors
TOLERANCE = 1e-3


def priors_of(sample: Sample, fit: Mixture) -> np.ndarray | None:
    """Each document's concentration, if the fit goes by words."""
    if sample.resemblance is None or fit.messages is None:
        return None
    return fit.tilted(sample.resemblance @ fit.messages)


def with_words(sample: Sample, start: Mixture) -> Mixture:
    """Fit the priors to the narratives and the narratives to the priors, in turn."""
    fit, trust, before = replace(start, sway=SWAY_OF_WORDS_ALONE), None, np.zeros(1)
    for _ in range(MOST_ROUNDS):
        fit, trust = fit_priors(sample, fit, sample.weights, trust, steps=1)
        priors = priors_of(sample, fit)
        assert priors is not None
        fit = replace(climb(sample, fit, TOLERANCE, priors), messages=fit.messages, sway=fit.sway)
        if np.abs(priors - before).mean() < SETTLED * fit.concentration.sum():
            break
        before = priors
    return fit


def fit_priors(
    sample: Sample, fit: Mixture, weights: np.ndarray, trust: float | None = None, steps: int = 4
) -> tuple[Mixture, float]:
    """How common each narrative is and how far to trust words, by scoring steps with Ω fixed."""
    count, total = len(fit), fit.concentration.sum()
    expected, doubt = TRUST if sample.sides is None else TRUST_WITH_SIDES
    trust = expected if trust is None else trust
    messages, heard = None, np.zeros((len(sample), count))
    if sample.resemblance is not None:
        shares = fit.posterior(sample.tokens)[0]
        sent = sample.weights / sample.emphasis
        messages = sent[:, None] * (shares - np.average(shares, 0, sent))
        heard = sample.resemblance @ messages
        spread = np.sqrt(np.average((heard**2).mean(axis=1), weights=weights)) + 1e-9
        messages, heard = messages / spread, heard / spread
    # A document's score for its log odds is about this many times its posterior minus its prior.
    n_slices = lattice(count, fit.resolution)[0][0, 0]
    scale = (1 + total) * n_slices / (n_slices + total)
    precision = np.append(np.ones(count), doubt**-2)
    for _ in range(steps):
        priors = fit.tilted(trust * heard)
        moved = scale * (fit.posterior(sample.tokens, priors)[0] - priors / total)
        slopes = heard * (1 - np.tanh(trust * heard / fit.sway) ** 2)
        scores = np.column_stack([moved, (moved * slopes).sum(axis=1)])
        pull = np.append(1 - count * fit.concentration / total, precision[-1] * (expected - trust))
        information = (scores.T * weights) @ scores + np.diag(precision)
        step = np.linalg.solve(information, weights @ scores + pull).clip(-1, 1)
        fit = replace(fit, concentration=fit.tilted(step[None, :count])[0])
        trust = max(trust + step[-1], 0.0)
    return replace(fit, messages=None if messages is None else trust * messages), trust


def start_from_words(sample: Sample, count: int, rng: np.random.Generator) -> Mixture:
    """Narratives along the directions in which similar documents give the same answers.

    Documents of one answer each never show which answers go together; their words do.
    """
    rows, slots = np.nonzero(sample.tokens >= 0)
    levels, tokens = np.divmod(sample.tokens[rows, slots], len(sample.blocks))
    given = np.zeros((len(sample), len(sample.blocks)))
    np.add.at(given, (rows, tokens), sample.weights[rows] * CONFIDENCES[levels])
    same_block = sample.blocks[:, None] == sample.blocks
    scales = np.sqrt(sample.counts + 1)
    surprises = (given - (given @ same_block) * sample.frequencies.T) / scales
    axes = np.linalg.eigh(surprises.T @ sample.resemblance @ surprises)[1][:, 1 - count :]
    directions = rng.normal(size=(axes.shape[1], count))
    log_odds = axes @ (directions - directions.mean(axis=1, keepdims=True))
    profiles = sample.frequencies * np.exp(0.7 * np.tanh(log_odds / (log_odds.std() + 1e-9)))
    return Mixture(normalise_blocks(profiles, sample.blocks), np.full(count, 1 / count), COARSE)
