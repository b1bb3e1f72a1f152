"""Equation 4 with each document's shares integrated out, fitted by accelerated EM.

A few answers cannot fix a document's shares, so a point estimate of them is mostly noise. Here a
document is made of equal parts, dealt to narratives by a Dirichlet-multinomial whose concentration
is learned. The ways to deal them are few enough to sum over, so the likelihood and the posterior
means are exact.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from narrative_pipeline.models import mixture_kernels as kernels

MAX_PARTS, MIN_PARTS, MAX_POINTS = 10, 2, 130
SMOOTHING = 1.0  # answers per question and narrative that are imagined to follow the whole corpus
CONCENTRATION_SHAPE, CONCENTRATION_RATE = 1.0, 2.0
TOLERANCE = 1e-5  # nats per document, per accelerated step
MAX_STEPS = 300


@cache
def lattice(n_narratives: int) -> tuple[np.ndarray, np.ndarray]:
    """Every way to deal the parts, as counts and as shares, shaped (narratives, points)."""
    n_parts = MAX_PARTS
    while n_parts > MIN_PARTS and comb(n_parts + n_narratives - 1, n_parts) > MAX_POINTS:
        n_parts -= 1
    deals = combinations_with_replacement(range(n_narratives), n_parts)
    parts = np.stack([np.bincount(deal, minlength=n_narratives) for deal in deals], axis=1)
    return parts, parts / n_parts


@dataclass(frozen=True)
class Sample:
    """Documents to learn from."""

    tokens: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray

    def __len__(self) -> int:
        return len(self.tokens)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.tokens[rows], self.weights[rows], self.blocks)

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def counts(self) -> np.ndarray:
        by_slot = (np.bincount(t + 1, self.weights, len(self.blocks) + 1) for t in self.tokens.T)
        return np.sum(list(by_slot), axis=0)[1:]

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The profile of the whole sample, shaped (tokens, 1)."""
        return kernels.normalise_blocks(self.counts[:, None] + 0.5, self.blocks)

    @cached_property
    def imagined(self) -> np.ndarray:
        return SMOOTHING * self.frequencies


@dataclass(frozen=True)
class Mixture:
    profiles: np.ndarray  # Ω, (tokens, narratives)
    concentration: np.ndarray
    objective: float = -np.inf  # the log-likelihood less the penalties
    converged: bool = False
    steps: int = 0

    def __len__(self) -> int:
        return len(self.concentration)

    def posterior(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each document's expected shares and its log-likelihood."""
        parts, points = lattice(len(self))
        table = kernels.token_table(self.profiles, points)
        prior = kernels.point_prior(self.concentration, parts)
        return kernels.posterior_means(tokens, table, prior, points)


def random_start(sample: Sample, n_narratives: int, rng: np.random.Generator) -> Mixture:
    noise = rng.gamma(2.0, size=(len(sample.blocks), n_narratives))
    profiles = kernels.normalise_blocks(sample.frequencies * noise, sample.blocks)
    return Mixture(profiles, np.full(n_narratives, 0.5 / n_narratives))


def em_step(sample: Sample, current: Mixture) -> tuple[float, Mixture]:
    """The objective at `current`, and parameters at which it is no lower."""
    profiles, concentration = current.profiles, current.concentration
    log_likelihood, counts, above = kernels.expected_counts(
        sample.tokens, sample.weights, profiles, concentration, *lattice(len(current))
    )
    shape, rate = CONCENTRATION_SHAPE, CONCENTRATION_RATE
    relative = concentration * (rate / shape)
    # Both penalties are zero at their best, so that objectives compare across narrative counts.
    log_prior = (sample.imagined * np.log(profiles / sample.frequencies)).sum()
    log_prior += shape * (np.log(relative) - relative + 1).sum()
    return log_likelihood + log_prior, Mixture(
        kernels.normalise_blocks(counts + sample.imagined, sample.blocks),
        kernels.raise_concentration(concentration, above, sample.size, shape, rate),
    )


def climb(
    sample: Sample, start: Mixture, tolerance: float = TOLERANCE, max_steps: int = MAX_STEPS
) -> Mixture:
    """EM with squared extrapolation (SQUAREM). A leap that would lower the objective is dropped."""
    current, reach = start, 4.0
    objective, first = em_step(sample, current)
    for step in range(1, max_steps + 1):
        plain_objective, second = em_step(sample, first)
        leap, length = _extrapolate(sample, current, first, second, reach)
        leap_objective, landed = em_step(sample, leap)
        if leap_objective >= plain_objective:
            current, reach = landed, max(reach, 4 * length)
        else:
            current, reach = second, max(1.0, length / 4)
        previous = objective
        objective, first = em_step(sample, current)
        if objective - previous <= tolerance * sample.size:
            return replace(current, objective=objective, converged=True, steps=step)
    return replace(current, objective=objective, converged=False, steps=max_steps)


def _extrapolate(
    sample: Sample, start: Mixture, first: Mixture, second: Mixture, reach: float
) -> tuple[Mixture, float]:
    # On square roots, as on logarithms rare answers would set the length of the leap.
    origin, middle, end = (
        np.sqrt(np.concatenate([m.profiles, m.concentration[None]])) for m in (start, first, second)
    )
    change, bend = middle - origin, end - 2 * middle + origin
    length = min(reach, max(1.0, ((change**2).sum() / ((bend**2).sum() + 1e-300)) ** 0.5))
    leap = np.maximum(origin + 2 * length * change + length**2 * bend, end / 4) ** 2
    return Mixture(kernels.normalise_blocks(leap[:-1], sample.blocks), leap[-1]), length
