"""Fitting narratives to answers, and every figure that follows from a fit."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Literal, Self

import numpy as np

from narrative_pipeline.errors import UserError
from narrative_pipeline.models.kernels.threads import serial_blas
from narrative_pipeline.models.narratives import counts
from narrative_pipeline.models.narratives.answer_tokens import AnswerTokens, Silence, emphasis
from narrative_pipeline.models.narratives.matching import matched_ids
from narrative_pipeline.models.narratives.mixture import SWAY, Mixture, Sample, climb, effective
from narrative_pipeline.models.narratives.profiles import answer_probabilities, stances
from narrative_pipeline.models.narratives.search import QUICK
from narrative_pipeline.models.narratives.words import Resemblance, Words
from narrative_pipeline.models.saving import Saveable

MAX_NARRATIVES = 30
MOST_SCORED = 5000
MOST_RESEMBLING = 800  # the fitted documents whose words are compared with any other's


class NarrativeModel(Saveable, saved_as="NarrativeModel"):
    """Narratives from answer codes: 0 is silence, 1 and up are options, -1 is missing.

    "auto" finds the main narratives. A number is an upper limit unless `merge` is off. With
    silence="separate" narratives differ in what they say when they speak; see `AnswerTokens`.

    After `fit`, with narratives from largest to smallest:
        n_narratives_, ids_, converged_
        answer_probabilities_: (narratives, sum(n_answers)), among documents that speak at all
        sizes_: each narrative's share of the documents, weighted by salience
        stability_: the chance that each narrative comes back in another sample
        concentration_: of the Dirichlet prior; a sum well under 1 means documents seldom blend
        support_: what speaks for this number of narratives, and for those around it
        held_out_: the log-likelihood per held-out document, for each count that was tested
    """

    # What a model has that was fitted without words, or saved in format 1.
    resemblance_: Resemblance | None = None
    messages_: np.ndarray | None = None
    sway_ = SWAY
    poor_score_ = -np.inf
    refits_: Sequence[Mixture] = ()
    support_: Sequence[counts.Support] = ()

    def __init__(
        self,
        n_narratives: int | Literal["auto"] = "auto",
        silence: Silence = "separate",
        seed: int = 0,
        restarts: int = 12,
        merge: bool = True,
    ) -> None:
        in_range = isinstance(n_narratives, Integral) and 1 <= int(n_narratives) <= MAX_NARRATIVES
        if n_narratives != "auto" and not in_range:
            raise UserError(
                f"cannot fit {n_narratives!r} narratives: ask for 1 to {MAX_NARRATIVES}, or auto"
            )
        if restarts < 1:
            raise ValueError(f"restarts must be 1 or more, not {restarts}")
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
        confidence: np.ndarray | None = None,
        words: Words | None = None,
        outcomes: Sequence[int] = (),
        sides: Sequence[int] | None = None,
    ) -> Self:
        """`weights`, on any scale, say how much of the corpus each document stands for.

        `confidence` is each answer's chance of being right, and `outcomes` are the questions that
        are kept out of the fit. `sides` has 1 or -1 for each answer column known to take a side.
        """
        self.tokens_ = AnswerTokens(n_answers, self.silence, outcomes)
        tokens = self.tokens_.encode(codes, confidence)
        weights = np.ones(len(tokens)) if weights is None else _checked(weights, len(tokens))
        said = weights * emphasis(tokens, len(self.tokens_.blocks))
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(said))
        declared = self.tokens_.sides(sides)
        sample = Sample(tokens[rows], effective(said[rows]), self.tokens_.blocks, declared)
        in_order = np.append(rows, np.flatnonzero(said == 0))
        with serial_blas():
            self._fit(sample, None if words is None or len(rows) < 2 else words.take(in_order))
        self._describe(codes, self.transform(codes, confidence, self.by_words(words)), weights)
        scores = self.score_documents(np.asarray(codes)[rows[:MOST_SCORED]])
        self.poor_score_ = np.quantile(scores, 0.05, method="lower") if len(rows) else -np.inf
        return self.numbered_by_size()

    def numbered_by_size(self) -> Self:
        self._reorder(np.argsort(-self.sizes_, kind="stable"))
        self.ids_, self.next_id_ = np.arange(self.n_narratives_), self.n_narratives_
        return self

    def _fit(self, sample: Sample, words: Words | None) -> None:
        asked = None if self.n_narratives == "auto" else int(self.n_narratives)
        search, supported = counts.search_answers(
            sample, asked or counts.MAX_AUTO, self.restarts, self.seed
        )
        with_words, self.resemblance_ = None, None
        if words is not None:
            self.resemblance_ = Resemblance(words.take(slice(MOST_RESEMBLING)))
            first = np.arange(min(len(sample), MOST_RESEMBLING))
            kernel = self.resemblance_.among_fitted[first][:, first].astype(float)
            among = replace(sample.take(first), resemblance=kernel)
            with_words = counts.search_words(search, supported, among)
        is_given = not self.merge or asked == supported
        if asked and (is_given or counts.stands(search, asked, supported)):
            count = asked
        elif self.silence == "matters":
            count = counts.stable_count(search, supported)
        else:
            count = counts.main_count(search, with_words, supported)
            count = min(count, asked or count)
        last = with_words or search
        found = last.refitted(count)
        fit, self.refits_, self.stability_ = found.mean, found.refits, found.stability
        self.profiles_, self.concentration_ = fit.profiles, fit.concentration
        self.messages_, self.converged_, self.n_narratives_ = fit.messages, fit.converged, count
        self.sway_ = fit.sway
        if len(last.sample) < len(sample):
            priors = None if words is None else self._priors(fit, words.take(slice(len(sample))))
            fit = climb(sample, fit, QUICK, priors)
            self.profiles_, self.concentration_ = fit.profiles, fit.concentration
        self.evenness_ = counts.evenness(sample, fit)
        decided = last if supported == 1 and last.scores else search
        self.support_ = [] if self.silence == "matters" else counts.support(decided, count)
        size = decided.sample.size
        self.held_out_ = {k: float(decided.scores[k].sum() / size) for k in sorted(decided.scores)}

    @property
    def root(self) -> "NarrativeModel":
        """The fit that these narratives were split or merged from."""
        return self

    def by_words(self, words: Words | None) -> np.ndarray | None:
        """Each document's prior, from its words and the answers of other documents.

        None if the fit had no words. Scaled to sum to 1, it is the shares of a silent document.
        """
        with serial_blas():
            return self._priors(self._mixture(), words)

    def transform(
        self,
        codes: np.ndarray,
        confidence: np.ndarray | None = None,
        by_words: np.ndarray | None = None,
    ) -> np.ndarray:
        """Posterior mean shares, (documents, narratives). A silent document gets the prior's."""
        return self._mixture().posterior(self.tokens_.encode(codes, confidence), by_words)[0]

    def replicates(
        self, codes: np.ndarray, confidence: np.ndarray | None = None, words: Words | None = None
    ) -> np.ndarray:
        """The shares under each refit, (refits, documents, narratives): how the fit might vary."""
        tokens = self.tokens_.encode(codes, confidence)
        shares = np.empty((len(self.refits_), len(tokens), self.n_narratives_), np.float32)
        with serial_blas():
            for found, refit in zip(shares, self.refits_, strict=True):
                found[:] = refit.posterior(tokens, self._priors(refit, words))[0]
        return shares

    def salience(self, codes: np.ndarray) -> np.ndarray:
        """From 0 for silence, each answer halves the distance to 1, which answering all reaches.

        Nothing in it is fitted, so prevalence means the same in every round and every refit.
        """
        given = self.tokens_.checked(codes)[:, self.tokens_.fitted] > 0
        return (1 - 0.5 ** np.count_nonzero(given, axis=1)) / (1 - 0.5 ** given.shape[1])

    def score(self, codes: np.ndarray) -> float:
        """The log-likelihood per modelled answer; higher is better."""
        return float(self._log_likelihoods(codes).sum() / max(self._modelled(codes).sum(), 1))

    def score_documents(self, codes: np.ndarray) -> np.ndarray:
        """Each document's log-likelihood per modelled answer; NaN where it has none."""
        modelled = self._modelled(codes)
        return self._log_likelihoods(codes) / np.where(modelled, modelled, np.nan)

    def fits_no_narrative(self, codes: np.ndarray) -> np.ndarray:
        """Whether each document scores below all but one in twenty of those that were fitted."""
        return self.score_documents(codes) < self.root.poor_score_

    def contributions(self, codes_row: np.ndarray) -> np.ndarray:
        """Each answer's pull on the shares, posterior minus prior, (questions, narratives)."""
        alone = np.where(np.eye(len(codes_row), dtype=bool), codes_row, -1)
        return self.transform(alone) - self.transform(np.full((1, len(codes_row)), -1))

    def match(
        self,
        earlier: "NarrativeModel",
        earlier_columns: Sequence[Hashable] | None = None,
        columns: Sequence[Hashable] | None = None,
    ) -> Self:
        """Give each narrative its id in an earlier fit, or a new id if it tells another story.

        Narratives are reordered by id. If the questions changed, label both fits' answer columns.
        """
        before, now = earlier.stances(), self.stances()
        if earlier_columns is not None and columns is not None:
            places = {label: place for place, label in enumerate(earlier_columns)}
            shared = [place for place, label in enumerate(columns) if label in places]
            before, now = before[..., [places[columns[at]] for at in shared]], now[..., shared]
        elif not np.array_equal(earlier.tokens_.n_answers, self.tokens_.n_answers):
            raise ValueError("the fits have different questions: label the columns of both")
        return self.numbered(*matched_ids(now, before, earlier.ids_, earlier.next_id_))

    def numbered(self, ids: np.ndarray, next_id: int) -> Self:
        """With these ids, and reordered by them."""
        self._reorder(np.argsort(ids))
        self.ids_, self.next_id_ = np.sort(ids), next_id
        return self

    def stances(self) -> np.ndarray:
        return stances(self.tokens_, self.answer_probabilities_, self.silence)

    def _describe(self, codes: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> None:
        """Set `sizes_` and `answer_probabilities_` from the fitted documents' shares."""
        held = np.multiply(shares.T, weights * self.salience(codes), order="C")
        totals = held.sum(axis=1) + 1e-9
        self.sizes_ = totals / totals.sum()
        self.answer_probabilities_ = answer_probabilities(
            self.tokens_, np.asarray(codes), held, self._profiles(), self.silence
        )

    def _profiles(self) -> np.ndarray | None:
        return self.profiles_

    def _mixture(self) -> Mixture:
        return Mixture(
            self.profiles_, self.concentration_, messages=self.messages_, sway=self.sway_
        )

    def _priors(self, fit: Mixture, words: Words | None) -> np.ndarray | None:
        if words is None or self.resemblance_ is None or fit.messages is None:
            return None
        return fit.tilted(self.resemblance_.spread(words, fit.messages))

    def _log_likelihoods(self, codes: np.ndarray) -> np.ndarray:
        return self._mixture().posterior(self.tokens_.encode(codes))[1]

    def _modelled(self, codes: np.ndarray) -> np.ndarray:
        given = np.asarray(codes)[:, self.tokens_.fitted]
        return np.count_nonzero(given >= (self.silence != "answer"), axis=1)

    def _reorder(self, order: np.ndarray) -> None:
        self._reorder_fit(order)
        self.answer_probabilities_ = self.answer_probabilities_[order]
        self.sizes_, self.stability_ = self.sizes_[order], self.stability_[order]

    def _reorder_fit(self, order: np.ndarray) -> None:
        fit = self._mixture().reordered(order)
        self.profiles_, self.concentration_ = fit.profiles, fit.concentration
        self.messages_ = fit.messages
        self.refits_ = [refit.reordered(order) for refit in self.refits_]


def _checked(weights: np.ndarray, n_documents: int) -> np.ndarray:
    weights = np.asarray(weights, float)
    if weights.shape != (n_documents,) or not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("weights must be one finite number for each document, and not negative")
    return effective(weights)
