"""Restarts, the number of narratives, and how well each narrative survives resampling."""

from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from narrative_pipeline.models.mixture import Mixture, Sample, climb, random_start

MAX_AUTO = 12
FOLDS = 5
RESAMPLES = 12
ROUGH = 1e-3  # the tolerance at which starts are compared


def best_fit(sample: Sample, n_narratives: int, restarts: int, rng: np.random.Generator) -> Mixture:
    starts = [random_start(sample, n_narratives, rng) for _ in range(restarts)]
    rough = sorted((climb(sample, start, ROUGH) for start in starts), key=lambda m: -m.objective)
    finished = [climb(sample, fit) for fit in rough[: 1 + restarts // 4]]
    return max(finished, key=lambda fit: fit.objective)


def choose_count(sample: Sample, rng: np.random.Generator) -> tuple[int, list[float]]:
    """The count past which held-out documents gain under a standard error, and every score."""
    folds = rng.permutation(len(sample)) % FOLDS
    splits = [(sample.take(folds != fold), folds == fold) for fold in range(FOLDS)]
    scores: list[np.ndarray] = []
    chosen = 1
    while len(scores) < min(chosen + 2, MAX_AUTO):
        score = np.zeros(len(sample))
        for training, held in splits:
            fit = best_fit(training, len(scores) + 1, 2, rng)
            score[held] = fit.posterior(sample.tokens[held])[1]
        scores.append(score * sample.weights)
        gain = scores[-1] - scores[chosen - 1]
        if gain.sum() > gain.std() * len(gain) ** 0.5 + 1e-6:
            chosen = len(scores)
    return chosen, [float(score.sum() / sample.size) for score in scores]


def merge_twins(sample: Sample, fit: Mixture) -> Mixture:
    """Join narratives for as long as telling them apart gains no more than chance would."""
    free = np.count_nonzero(sample.counts) - len(np.unique(sample.blocks[sample.counts > 0]))
    while len(fit) > 1:
        joined = climb(sample, _join_closest(sample, fit))
        if fit.objective - joined.objective > 0.8 * free + 1e-6:
            break
        fit = joined
    return fit


def _join_closest(sample: Sample, fit: Mixture) -> Mixture:
    sizes = fit.concentration
    asked = np.bincount(sample.blocks, sample.counts)[sample.blocks]

    def pooled(pair: tuple[int, int]) -> tuple[float, np.ndarray]:
        profiles, size = fit.profiles[:, pair], sizes[list(pair)]
        profile = (profiles * size).sum(axis=1, keepdims=True) / size.sum()
        return (asked[:, None] * size * profiles * np.log(profiles / profile)).sum(), profile

    pair = min(combinations(range(len(fit)), 2), key=lambda pair: pooled(pair)[0])
    return Mixture(
        np.ascontiguousarray(np.hstack([np.delete(fit.profiles, pair, axis=1), pooled(pair)[1]])),
        np.append(np.delete(sizes, pair), sizes[list(pair)].sum()),
    )


def stability(sample: Sample, fit: Mixture, rng: np.random.Generator) -> np.ndarray:
    """Each narrative's mean correlation, in documents' shares, with its match in a resample."""
    if len(fit) == 1:
        return np.ones(1)
    shares = fit.posterior(sample.tokens)[0]
    agreement = np.zeros(len(fit))
    for _ in range(RESAMPLES):
        resample = sample.take(rng.integers(len(sample), size=len(sample)))
        refit = best_fit(resample, len(fit), 2, rng).posterior(sample.tokens)[0]
        correlation = np.corrcoef(shares.T, refit.T)[: len(fit), len(fit) :]
        agreement += correlation[linear_sum_assignment(correlation, maximize=True)]
    return np.clip(agreement / RESAMPLES, 0, 1)
