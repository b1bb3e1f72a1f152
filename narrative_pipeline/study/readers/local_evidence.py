"""From a document's sentences to the chance of each answer, in three learned steps.

Cues give the prior log odds that a sentence makes a statement. The entailment model checks likely
ones, which gives their support. Each statement's best sentence is then checked again in its
context, and all that is known of an option is weighed against its rivals and against silence.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp

from narrative_pipeline.local.entailment import Pair
from narrative_pipeline.study.readers.local_cues import Statements
from narrative_pipeline.study.readers.local_sentences import Sentence, in_context
from narrative_pipeline.study.readers.local_weights import Weights

# These set how much the entailment model has to do. A statement's likeliest sentence is
# checked from the first log odds up, its next from the second, and so on.
_LEAST_PRIOR = (-3.4, -2.6, -1.6)
_LEAST_SUPPORT = -1.8  # for a sentence to be checked in its context
_FURTHEST_BEHIND = 1.0  # nor is it, if a rival option has this much more support
_FAINT_SUPPORT, _NO_SUPPORT = -3.5, -6.0
_FEWEST_SENTENCES = 0.05  # keeps the logarithm of their expected number from running away
# The model finds some statements likelier than others whatever the text. This shows by how much.
_EMPTY_SENTENCE = "The meeting will be held on Tuesday."

Check = Callable[[Sequence[Pair]], np.ndarray]  # pairs to the entailment model's log odds


@dataclass(eq=False)
class Examined:
    """One document, whose `cues` are (sentences, statements, cues)."""

    document_id: str
    text: str
    sentences: list[Sentence]
    statements: Statements
    cues: np.ndarray

    @cached_property
    def prior_features(self) -> np.ndarray:
        """A post's one sentence has to choose among the statements more than a speech's do."""
        return np.concatenate([self.cues, self.cues / len(self.sentences)], axis=-1)

    def shortlist(self, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sentence and statement of each pair that is worth checking."""
        best = np.argsort(-prior, axis=0, kind="stable")[: len(_LEAST_PRIOR)]
        least = np.array(_LEAST_PRIOR)[: len(best), None]
        ranks, columns = np.nonzero(np.take_along_axis(prior, best, axis=0) >= least)
        return best[ranks, columns], columns

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> list[Pair]:
        said = self.statements.texts
        return [(self.sentences[i].text, said[j]) for i, j in zip(rows, columns, strict=True)]


@dataclass(frozen=True)
class Evidence:
    """What one document has for each statement."""

    features: np.ndarray  # (statements, features)
    best: list[Sentence | None]  # None where no sentence was worth checking


def linear(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (features * weights[:-1]).sum(axis=-1) + weights[-1]


def leanings(statements: Statements, check: Check) -> np.ndarray:
    return check([(_EMPTY_SENTENCE, said) for said in statements.texts])


def support_features(
    document: Examined, prior: np.ndarray, entailed: np.ndarray, leaning: np.ndarray
) -> np.ndarray:
    """A row for each shortlisted pair."""
    rows, columns = document.shortlist(prior)
    grid = np.full(prior.shape, _NO_SUPPORT)
    grid[rows, columns] = entailed
    behind = entailed - grid.max(axis=1)[rows]
    own = np.column_stack(
        [prior[rows, columns], entailed, np.tanh(entailed / 3), behind, leaning[columns]]
    )
    # In a long text the cues add nothing to the prior that was made of them.
    count = len(document.sentences)
    if_short = np.hstack([own, document.cues[rows, columns]]) / count
    return np.hstack([own, if_short, np.full((len(rows), 2), [1 / count, np.log(count)])])


def gather_evidence(documents: list[Examined], weights: Weights, check: Check) -> list[Evidence]:
    """For documents that were examined for the same statements. Each is judged by itself."""
    if not documents:
        return []
    leaning = leanings(documents[0].statements, check)
    priors = [linear(document.prior_features, weights.prior) for document in documents]
    shortlists = [d.pairs(*d.shortlist(odds)) for d, odds in zip(documents, priors, strict=True)]
    supports = [
        _support(document, prior, checked, leaning, weights)
        for document, prior, checked in zip(
            documents, priors, check_together(shortlists, check), strict=True
        )
    ]
    quotes = list(map(_quotes, documents, supports))
    rechecked = check_together(list(map(_alone_and_in_context, documents, quotes)), check)
    return [
        Evidence(_pooled(*found), _best(found[0], found[2]))
        for found in zip(documents, priors, supports, rechecked, quotes, strict=True)
    ]


def check_together(lists: list[list[Pair]], check: Check) -> list[np.ndarray]:
    """One call keeps every thread busy, however short the documents are."""
    ends = np.cumsum([len(pairs) for pairs in lists])
    return np.split(check([pair for pairs in lists for pair in pairs]), ends[:-1])


def _support(
    document: Examined,
    prior: np.ndarray,
    checked: np.ndarray,
    leaning: np.ndarray,
    weights: Weights,
) -> np.ndarray:
    """The log odds that each sentence makes each statement."""
    features = support_features(document, prior, checked, leaning)
    support = np.full(prior.shape, _NO_SUPPORT)
    support[document.shortlist(prior)] = linear(features, weights.support)
    return support.clip(_NO_SUPPORT)


def _best(document: Examined, support: np.ndarray) -> list[Sentence | None]:
    return [
        document.sentences[column.argmax()] if column.max() > _NO_SUPPORT else None
        for column in support.T
    ]


def _quotes(document: Examined, support: np.ndarray) -> list[Sentence | None]:
    """The best sentences of the options that could be their question's answer."""
    best = support.max(axis=0)
    rival = document.statements.best_rival(best, _NO_SUPPORT)
    contends = best >= np.maximum(_LEAST_SUPPORT, rival - _FURTHEST_BEHIND)
    return [
        document.sentences[row] if wanted else None
        for row, wanted in zip(support.argmax(axis=0), contends, strict=True)
    ]


def _alone_and_in_context(document: Examined, quotes: list[Sentence | None]) -> list[Pair]:
    return [
        (text, said)
        for quote, said in zip(quotes, document.statements.texts, strict=True)
        if quote
        for text in (quote.text, in_context(document.text, quote))
    ]


def _pooled(
    document: Examined,
    prior: np.ndarray,
    support: np.ndarray,
    rechecked: np.ndarray,
    quotes: list[Sentence | None],
) -> np.ndarray:
    statements = document.statements
    best, second = -np.sort(-np.vstack([support, np.full(len(quotes), _NO_SUPPORT)]), axis=0)[:2]
    quoted = np.array([quote is not None for quote in quotes])
    alone, around = np.zeros((2, len(quotes)))
    alone[quoted], around[quoted] = rechecked[::2], rechecked[1::2]
    overall = logsumexp(prior, axis=0).clip(_NO_SUPPORT)
    pooled = [
        best,
        best.clip(_LEAST_SUPPORT),
        second.clip(_LEAST_SUPPORT),
        quoted,
        overall,
        statements.best_rival(best, _NO_SUPPORT).clip(_LEAST_SUPPORT),
        around - alone,
        (around - alone).clip(max=0),
        # However plainly a sentence says it, its context can take it back.
        best.clip(0) * expit(-around) * quoted,
        np.full(len(best), np.log(len(prior))),
        np.full(len(best), 1 / len(prior)),
        best / len(prior),
        overall / len(prior),
        np.log(expit(support).sum(axis=0) + _FEWEST_SENTENCES),
        best.clip(0),
        best.clip(_FAINT_SUPPORT),
    ]
    return np.column_stack(pooled)


def chances(log_odds: np.ndarray, statements: Statements) -> np.ndarray:
    """Of each option being its question's answer. What a question's options leave is silence."""
    odds = np.exp(log_odds)
    return odds / (1 + np.einsum("...s,st->...t", odds, statements.same_question))
