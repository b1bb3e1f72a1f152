"""Restarts, the number of narratives, and how well each narrative survives resampling."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from narrative_pipeline.models.mixture import COARSE, FINE, Mixture, Sample, climb, random_start
from narrative_pipeline.models.threads import in_threads

MAX_AUTO, LOOK_AHEAD = 12, 2
FOLDS = 5
HELD_OUT_ANSWERS, MAX_REPEATS = 4000, 3  # small samples are folded again until this many are scored
RESAMPLES = 12
ROUGH, QUICK = 1e-3, 1e-4  # the tolerances for comparing starts, and for folds and resamples
# Fitting noise gains at most about one nat per free parameter. Past this, nothing is held out.
DECISIVE_GAIN = 2.5
FIRST_ANSWERS, MOST_ANSWERS = 40_000, 640_000  # how much of a large sample is searched
THREADED_ANSWERS = 10_000  # below this, threads would only wait for each other

Task = TypeVar("Task")
Result = TypeVar("Result")


def find_narratives(
    sample: Sample, asked: int | None, merge: bool, restarts: int, seed: int
) -> "Search":
    """Search part of a large sample, and more of it for as long as that finds more narratives."""
    order = np.random.default_rng(seed).permutation(len(sample))
    answers, found = FIRST_ANSWERS, 0
    while True:
        rows = order[: int(len(sample) * answers / max(sample.n_tokens, 1)) + FOLDS]
        search = Search(sample.take(rows), restarts, seed)
        count = search.choose(asked) if merge or asked is None else asked
        if len(rows) == len(sample) or count == asked or count <= found or answers >= MOST_ANSWERS:
            search.chosen = search.fit(count)
            return search
        answers, found = 4 * answers, count


class Search:
    """The fits and held-out scores of one sample, each made when it is first needed."""

    chosen: Mixture

    def __init__(self, sample: Sample, restarts: int, seed: int) -> None:
        self.sample, self.restarts, self.seed = sample, restarts, seed
        self._fits: dict[int, Mixture] = {}
        self._scores: dict[int, np.ndarray] = {}

    def fit(self, count: int) -> Mixture:
        """The best of the restarts, each of which runs to the end only if it begins well."""
        if count not in self._fits:
            rng = self._rng(0, count)
            starts = [random_start(self.sample, count, rng) for _ in range(self.restarts)]
            rough = self._map(lambda start: climb(self.sample, start, ROUGH), starts)
            rough.sort(key=lambda fit: -fit.objective)
            ends = self._map(lambda fit: climb(self.sample, fit), rough[: 1 + self.restarts // 4])
            self._fits[count] = climb(self.sample, _best(ends).at(FINE))
        return self._fits[count]

    def choose(self, asked: int | None) -> int:
        """The count asked for unless the answers speak against it, and else the one they support."""
        if asked == 1 or len(self.sample) < FOLDS:
            return 1
        if asked and self._gain(asked) > DECISIVE_GAIN * self.sample.free_parameters:
            return asked
        supported = self._supported(asked - 1 if asked else MAX_AUTO)
        if not asked or self._gain(asked) <= 0:
            return supported
        if asked > supported + LOOK_AHEAD:
            return asked if self._predicts_better(asked, supported) else supported
        return supported if self._predicts_better(supported, asked) else asked

    def held_out(self) -> dict[int, float]:
        """The held-out log-likelihood per document, for each count that was tried."""
        return {k: float(self._scores[k].sum() / self.sample.size) for k in sorted(self._scores)}

    def stability(self) -> np.ndarray:
        """Each narrative's mean correlation, in documents' shares, with its match in a resample."""
        sample, count = self.sample, len(self.chosen)
        if count == 1 or not len(sample):
            return np.full(count, float(count == 1))
        known = climb(sample, self.chosen.at(COARSE), QUICK)
        shares = _standardised(known.posterior(sample.tokens)[0])

        def agreement(rng: np.random.Generator) -> np.ndarray:
            resample = sample.take(rng.integers(len(sample), size=len(sample)))
            # Fresh starts let a rival solution win; without them every narrative would look firm.
            refit = _quick_fit(resample, [known, random_start(resample, count, rng)], COARSE)
            correlation = np.einsum(
                "ik,il->kl", shares, _standardised(refit.posterior(sample.tokens)[0])
            )
            return correlation[linear_sum_assignment(correlation, maximize=True)]

        return np.mean(self._map(agreement, self._rng(1).spawn(RESAMPLES)), axis=0).clip(0, 1)

    def _supported(self, most: int) -> int:
        """Add narratives until LOOK_AHEAD more in a row fail to predict held-out documents better."""
        supported = count = 1
        while count < min(supported + LOOK_AHEAD, most):
            count += 1
            if self._gain(count) > 0 and self._predicts_better(count, supported):
                supported = count
        return supported

    def _gain(self, count: int) -> float:
        """What the last narrative adds to the objective: less than nothing if twin or empty."""
        return self.fit(count).objective - self.fit(count - 1).objective

    def _predicts_better(self, count: int, other: int) -> bool:
        """Whether the held-out gain exceeds its standard error."""
        gain = self._score(count) - self._score(other)
        return bool(gain.sum() > gain.std() * len(gain) ** 0.5)

    def _score(self, count: int) -> np.ndarray:
        """Each document's weighted log-likelihood under fits that never saw it."""
        if count not in self._scores:
            sample = self.sample
            repeats = int(np.clip(HELD_OUT_ANSWERS // sample.n_tokens, 1, MAX_REPEATS))
            folds = [self._rng(2, turn).permutation(len(sample)) % FOLDS for turn in range(repeats)]
            masks = [dealt == fold for dealt in folds for fold in range(FOLDS)]

            def score(task: int) -> np.ndarray:
                held, scores = masks[task], np.zeros(len(sample))
                rest, rng = sample.take(~held), self._rng(3, count, task)
                fit = _quick_fit(rest, [random_start(rest, count, rng) for _ in range(3)], FINE)
                scores[held] = fit.posterior(sample.tokens[held])[1]
                return scores

            total = np.sum(self._map(score, range(len(masks))), axis=0)
            self._scores[count] = total * sample.weights / repeats
        return self._scores[count]

    def _rng(self, *purpose: int) -> np.random.Generator:
        """A stream for each purpose, so that a fit does not depend on which others were made."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))

    def _map(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        if self.sample.n_tokens < THREADED_ANSWERS:
            return [work(task) for task in tasks]
        return in_threads(work, tasks)


def _best(fits: Sequence[Mixture]) -> Mixture:
    return max(fits, key=lambda fit: fit.objective)


def _quick_fit(sample: Sample, starts: Sequence[Mixture], resolution: int) -> Mixture:
    best = _best([climb(sample, start, ROUGH) for start in starts])
    return climb(sample, best.at(resolution), QUICK)


def _standardised(shares: np.ndarray) -> np.ndarray:
    centred = shares - shares.mean(axis=0)
    return centred / (np.sqrt((centred**2).sum(axis=0)) + 1e-9)
