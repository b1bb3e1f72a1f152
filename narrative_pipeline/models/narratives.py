"""The narrative model: each document mixes a few ways of answering the questions."""

from collections.abc import Hashable, Sequence
from typing import Literal, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from narrative_pipeline.models.answer_tokens import AnswerTokens, Silence
from narrative_pipeline.models.mixture import Mixture, Sample, climb
from narrative_pipeline.models.mixture_kernels import normalise_blocks
from narrative_pipeline.models.narrative_search import find_narratives
from narrative_pipeline.models.saving import Saveable

MAX_NARRATIVES = 30


class NarrativeModel(Saveable):
    """Narratives from answer codes: 0 is silence, 1 and up are options, -1 is missing."""

    def __init__(
        self,
        n_narratives: int | Literal["auto"] = "auto",
        silence: Silence = "separate",
        seed: int = 0,
        restarts: int = 12,
        merge: bool = True,
    ) -> None:
        self.n_narratives = n_narratives
        self.silence = silence
        self.seed = seed
        self.restarts = restarts
        self.merge = merge

    def fit(
        self,
        codes: np.ndarray,
        n_answers: Sequence[int] | np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Self:
        self.tokens_ = AnswerTokens(n_answers, self.silence)
        codes = self.tokens_.checked(codes)
        weights = np.ones(len(codes)) if weights is None else np.asarray(weights, float)
        sample = self._sample(codes, weights)
        asked = None if self.n_narratives == "auto" else int(self.n_narratives)
        search = find_narratives(sample, asked, self.merge, self.restarts, self.seed)
        fit = climb(sample, search.chosen)
        self.stability_, self.held_out_ = search.stability(), search.held_out()
        self.profiles_, self.concentration_ = fit.profiles, fit.concentration
        self.n_narratives_, self.converged_ = len(fit), fit.converged
        self._describe(codes, weights)
        self._reorder(np.argsort(-self.sizes_, kind="stable"))
        self.ids_ = np.arange(len(fit))
        return self

    def transform(self, codes: np.ndarray) -> np.ndarray:
        """Posterior mean shares, (documents, narratives). A silent document gets the prior's."""
        return self._posterior(codes)[0]

    def salience(self, codes: np.ndarray) -> np.ndarray:
        """From 0 for silence, each answer halves the distance to 1, which answering all reaches."""
        answered = (self.tokens_.checked(codes) > 0).sum(axis=1)
        return (1 - 0.5**answered) / (1 - 0.5 ** len(self.tokens_.n_answers))

    def score(self, codes: np.ndarray) -> float:
        """The log-likelihood per modelled answer; higher is better."""
        modelled = (np.asarray(codes) >= (1 if self.silence == "separate" else 0)).sum()
        return float(self._posterior(codes)[1].sum() / max(modelled, 1))

    def contributions(self, codes_row: np.ndarray) -> np.ndarray:
        """Each answer's pull on the shares, posterior minus prior, (questions, narratives)."""
        tokens = self.tokens_.encode(np.asarray(codes_row)[None])[0]
        prior = self.concentration_ / self.concentration_.sum()
        pulls = np.zeros((len(codes_row), self.n_narratives_))
        posterior = self.profiles_[tokens[tokens >= 0]] * prior
        posterior /= posterior.sum(axis=1, keepdims=True)
        np.add.at(pulls, self.tokens_.slot_questions()[tokens >= 0], posterior - prior)
        return pulls

    def match(
        self,
        earlier: "NarrativeModel",
        earlier_columns: Sequence[Hashable] | None = None,
        columns: Sequence[Hashable] | None = None,
    ) -> Self:
        """Take the ids and order of an earlier fit; label the answer columns if they changed."""
        before, now = earlier.answer_probabilities_, self.answer_probabilities_
        if earlier_columns is not None and columns is not None:
            places = {label: place for place, label in enumerate(earlier_columns)}
            shared = [place for place, label in enumerate(columns) if label in places]
            before, now = before[:, [places[columns[place]] for place in shared]], now[:, shared]
        distances = ((now[:, None] ** 0.5 - before**0.5) ** 2).sum(axis=2)
        rows, matches = linear_sum_assignment(distances)
        ids = np.full(self.n_narratives_, -1)
        ids[rows] = earlier.ids_[matches]
        ids[ids < 0] = earlier.ids_.max() + 1 + np.arange((ids < 0).sum())
        self._reorder(np.argsort(ids))
        self.ids_ = np.sort(ids)
        return self

    def _posterior(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return Mixture(self.profiles_, self.concentration_).posterior(self.tokens_.encode(codes))

    def _sample(self, codes: np.ndarray, weights: np.ndarray) -> Sample:
        tokens = self.tokens_.encode(codes)
        informative = (tokens >= 0).any(axis=1) & (weights > 0)
        weights = weights[informative]
        if len(weights):
            # Unequal weights carry the evidence of fewer documents: Kish's effective size.
            weights = weights * (weights.sum() / (weights**2).sum())
        return Sample(tokens[informative], weights, self.tokens_.blocks)

    def _describe(self, codes: np.ndarray, weights: np.ndarray) -> None:
        layout = self.tokens_
        held = self.transform(codes) * (weights * self.salience(codes))[:, None]
        totals = held.sum(axis=0) + 1e-9
        self.sizes_ = totals / totals.sum()
        probabilities = self.profiles_[layout.of_column]
        if self.silence == "separate":
            spoken = np.einsum("iq,ik->qk", codes > 0, held)
            asked = np.einsum("iq,ik->qk", codes >= 0, held)
            speaking = (spoken + 0.25) / (asked + 0.5)
            probabilities[layout.starts] = 0
            probabilities = normalise_blocks(probabilities, layout.questions)
            probabilities *= speaking[layout.questions]
            probabilities[layout.starts] = 1 - speaking
        self.answer_probabilities_ = probabilities.T

    def _reorder(self, order: np.ndarray) -> None:
        self.profiles_ = np.ascontiguousarray(self.profiles_[:, order])
        self.concentration_ = self.concentration_[order]
        self.answer_probabilities_ = self.answer_probabilities_[order]
        self.sizes_, self.stability_ = self.sizes_[order], self.stability_[order]
