"""Equation 4 with each document's shares integrated out, fitted by accelerated EM.

A few answers cannot fix a document's shares, so a point estimate of them is mostly noise. Here a
document is made of equal slices, dealt to narratives by a Dirichlet-multinomial whose concentration
is learned. The ways to deal them are few enough to sum over, so the likelihood and the posterior
means are exact.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement
from math import comb
from operator import add

import numpy as np

from narrative_pipeline.models.kernels import mixture as kernels
from narrative_pipeline.models.kernels.threads import in_threads
from narrative_pipeline.models.narratives.answer_tokens import CONFIDENCES, emphasis
from narrative_pipeline.models.saving import Saveable

MAX_SLICES, MIN_SLICES = 12, 3
FINE, COARSE = 128, 32  # the most points of a lattice, unless MIN_SLICES needs more
CHUNK = 4096  # documents in one thread's task; fixed, so that sums keep their order
SMOOTHING, SMOOTHING_FADES = 1.0, 50.0  # both in answers to one question
# Options that declare their side: their lean, and the answers to a question that it counts as.
SIDE_LOG_ODDS, SIDE_ANSWERS = 1.0, 10.0
TOLERANCE = 1e-5  # nats per document, per accelerated step
MAX_STEPS = 300
# The most log odds that words give for or against a narrative. One who answers the other side uses
# its words, so they must not outweigh a plain answer, unless answers alone show no narratives.
SWAY, SWAY_OF_WORDS_ALONE = 1.0, 3.0


@cache
def lattice(n_narratives: int, resolution: int = FINE) -> tuple[np.ndarray, np.ndarray]:
    """Every way to deal the slices, as counts and as shares, shaped (narratives, points)."""
    n_slices = MAX_SLICES
    while n_slices > MIN_SLICES and comb(n_slices + n_narratives - 1, n_slices) > resolution:
        n_slices -= 1
    deals = combinations_with_replacement(range(n_narratives), n_slices)
    slices = np.stack([np.bincount(deal, minlength=n_narratives) for deal in deals], axis=1)
    padding = -slices.shape[1] % kernels.PANEL
    return slices, np.pad(slices / n_slices, [(0, 0), (0, padding)], mode="edge")


@dataclass(frozen=True)
class Sample:
    """Documents to learn from."""

    tokens: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray
    sides: np.ndarray | None = None  # 1, -1 or 0 for each token, if options declare their side
    resemblance: np.ndarray | None = None  # (documents, documents), of their words

    def __len__(self) -> int:
        return len(self.tokens)

    def take(self, rows: np.ndarray) -> "Sample":
        among = None if self.resemblance is None else self.resemblance[rows][:, rows]
        return replace(
            self, tokens=self.tokens[rows], weights=self.weights[rows], resemblance=among
        )

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def emphasis(self) -> np.ndarray:
        """The factor in each weight that is due to how much the document says."""
        said = emphasis(self.tokens, len(self.blocks))
        return said / said.mean()

    @cached_property
    def n_tokens(self) -> int:
        return int(np.count_nonzero(self.tokens >= 0))

    @cached_property
    def free_parameters(self) -> int:
        """Of one narrative, its concentration included."""
        seen = self.blocks[self.counts > 0]
        return len(seen) - len(np.unique(seen)) + 1

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each token was given, less the times that the reader is expected to err."""
        weights, bins = (
            self.weights.repeat(self.tokens.shape[1]),
            len(CONFIDENCES) * len(self.blocks),
        )
        given = np.bincount(self.tokens.ravel() + 1, weights, 1 + bins)[1:]
        return CONFIDENCES @ given.reshape(len(CONFIDENCES), -1)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The profile of the whole sample, shaped (tokens, 1)."""
        return kernels.normalise_blocks(self.counts[:, None] + 0.5, self.blocks)

    @cached_property
    def _fade(self) -> np.ndarray:
        answered = np.bincount(self.blocks, self.counts)[self.blocks, None]
        return 1 / (1 + answered / SMOOTHING_FADES)

    @cached_property
    def declared(self) -> np.ndarray:
        """The two narratives that the options' sides lead one to expect, (tokens, 2)."""
        assert self.sides is not None
        odds = np.exp(SIDE_LOG_ODDS * np.outer(self.sides, [1, -1]))
        return kernels.normalise_blocks(self.frequencies * odds, self.blocks)

    def imagined(self, n_narratives: int) -> np.ndarray:
        """Counts added to every narrative, so that none rules out an answer it has yet to give.

        Most follow the whole sample; half an answer per option is shared out besides. They fade
        where a question is often answered, or they would blunt every narrative.
        """
        return (SMOOTHING * self.frequencies + 0.5 / n_narratives) * self._fade


@dataclass(frozen=True)
class Mixture(Saveable, saved_as="NarrativeMixture"):
    profiles: np.ndarray  # Ω, (tokens, narratives)
    concentration: np.ndarray
    resolution: int = FINE
    objective: float = -np.inf  # the log-likelihood less the penalties
    converged: bool = False
    # (documents, narratives): what each fitted document adds to the log odds of those like it
    messages: np.ndarray | None = None
    sway: float = SWAY

    def __len__(self) -> int:
        return len(self.concentration)

    def at(self, resolution: int) -> "Mixture":
        return Mixture(self.profiles, self.concentration, resolution)

    def reordered(self, order: np.ndarray) -> "Mixture":
        messages = None if self.messages is None else self.messages[:, order]
        profiles, concentration = self.profiles.take(order, 1), self.concentration[order]
        return replace(self, profiles=profiles, concentration=concentration, messages=messages)

    def tilted(self, log_odds: np.ndarray) -> np.ndarray:
        """Each document's concentration, once `log_odds` are added to those of the narratives."""
        odds = self.concentration * np.exp(self.sway * np.tanh(log_odds / self.sway))
        return odds * (self.concentration.sum() / odds.sum(axis=1, keepdims=True))

    def posterior(
        self, tokens: np.ndarray, priors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each document's expected shares and its log-likelihood.

        `priors` (documents, narratives) takes the place of the concentration.
        """
        profiles = self._as_read(tokens)

        def chunk(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            prior = self.concentration[None] if priors is None else priors[rows]
            return kernels.posterior_means(tokens[rows], profiles, prior, *self._lattice)

        shares, log_likelihoods = zip(*in_threads(chunk, _chunks(len(tokens))), strict=True)
        return np.concatenate(shares), np.concatenate(log_likelihoods)

    def expected_counts(
        self, sample: Sample, priors: np.ndarray | None = None
    ) -> tuple[float, np.ndarray, np.ndarray]:
        profiles = self._as_read(sample.tokens)

        def chunk(rows: slice) -> tuple[float, np.ndarray, np.ndarray]:
            prior = self.concentration[None] if priors is None else priors[rows]
            given = sample.tokens[rows], sample.weights[rows]
            return kernels.expected_counts(*given, profiles, prior, *self._lattice)

        parts = zip(*in_threads(chunk, _chunks(len(sample))), strict=True)
        log_likelihood, counts, above = (reduce(add, terms) for terms in parts)
        if len(profiles) > len(self.profiles):
            by_level = (counts / profiles).reshape(len(CONFIDENCES), -1)
            counts = (CONFIDENCES @ by_level).reshape(self.profiles.shape) * self.profiles
        return log_likelihood, counts, above

    def _as_read(self, tokens: np.ndarray) -> np.ndarray:
        """Ω at each level of confidence. A wrong answer is as likely in any narrative."""
        if tokens.max(initial=0) < len(self.profiles):
            return self.profiles
        anywhere = self.profiles @ self.concentration[:, None] / self.concentration.sum()
        right = CONFIDENCES[:, None, None]
        return (right * self.profiles + (1 - right) * anywhere).reshape(-1, len(self))

    @property
    def _lattice(self) -> tuple[np.ndarray, np.ndarray]:
        return lattice(len(self), self.resolution)


def effective(weights: np.ndarray) -> np.ndarray:
    """Weights that sum to Kish's effective size, as unequal ones carry less evidence."""
    return weights * (weights.sum() / (weights**2).sum()) if weights.any() else weights


def _chunks(n_documents: int) -> list[slice]:
    return [slice(first, first + CHUNK) for first in range(0, max(n_documents, 1), CHUNK)]


def random_start(sample: Sample, n_narratives: int, rng: np.random.Generator) -> Mixture:
    noise = rng.gamma(2.0, size=(len(sample.blocks), n_narratives))
    profiles = kernels.normalise_blocks(sample.frequencies * noise, sample.blocks)
    return Mixture(profiles, np.full(n_narratives, 0.5 / n_narratives), COARSE)


def em_step(
    sample: Sample, current: Mixture, priors: np.ndarray | None = None
) -> tuple[float, Mixture]:
    """The objective at `current`, and better parameters. With `priors`, only Ω moves."""
    profiles, concentration = current.profiles, current.concentration
    log_likelihood, counts, above = current.expected_counts(sample, priors)
    imagined = sample.imagined(len(current))
    # Scaled so that twins earn nothing, and objectives compare across narrative counts.
    log_prior = (imagined * np.log(profiles / sample.frequencies)).sum()
    if sample.sides is not None and len(current) == 2:
        has_side = np.bincount(sample.blocks, np.abs(sample.sides))[sample.blocks, None] > 0
        declared = SIDE_ANSWERS * has_side * sample.declared
        log_prior += (declared * np.log(profiles / sample.declared)).sum()
        imagined = imagined + declared
    log_prior += (np.log(concentration) - concentration + 1).sum()
    if priors is None:
        concentration = kernels.raise_concentration(concentration, above, sample.size)
    profiles = kernels.normalise_blocks(counts + imagined, sample.blocks)
    return log_likelihood + log_prior, Mixture(profiles, concentration, current.resolution)


def climb(
    sample: Sample, start: Mixture, tolerance: float = TOLERANCE, priors: np.ndarray | None = None
) -> Mixture:
    """EM with squared extrapolation (SQUAREM). A leap that would lower the objective is dropped."""
    current, reach = start, 4.0
    objective, first = em_step(sample, current, priors)
    for _ in range(MAX_STEPS):
        plain_objective, second = em_step(sample, first, priors)
        leap, length = _extrapolate(sample, current, first, second, reach)
        leap_objective, landed = em_step(sample, leap, priors)
        if leap_objective >= plain_objective:
            current, reach = landed, max(reach, 4 * length)
        else:
            current, reach = second, max(1.0, length / 4)
        previous = objective
        objective, first = em_step(sample, current, priors)
        if objective - previous <= tolerance * sample.size:
            return replace(current, objective=objective, converged=True)
    return replace(current, objective=objective, converged=False)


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
    profiles = kernels.normalise_blocks(leap[:-1], sample.blocks)
    return Mixture(profiles, leap[-1], start.resolution), length
