"""How far documents' words resemble each other: the kernel through which they share answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import moved_columns, unit_rows

# How much of what a document hears it passes on to those that resemble it. Up to 1, more of it
# favours the few broad divisions of the corpus over likenesses between pairs.
PASSED_ON = 0.7


@dataclass(frozen=True)
class Words:
    """Which words each document uses, in one or more views that count equally."""

    views: Sequence[sparse.csr_array]  # each (documents, words), above 0 where the word is used
    keys: np.ndarray  # tell each document from every other, so that none hears itself

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray | slice) -> "Words":
        return Words([view[rows] for view in self.views], self.keys[rows])


class Resemblance(Saveable, saved_as="WordResemblance"):
    """A linear kernel between any document and the fitted ones, on words weighed by rarity."""

    def __init__(self, fitted: Words) -> None:
        self.keys, self.columns, self.rarities = fitted.keys, [], []
        for view in fitted.views:
            columns, users = np.unique(view.indices[view.data > 0], return_counts=True)
            self.columns.append(columns[users > 1])
            self.rarities.append(np.log(len(fitted) / users[users > 1]).astype(np.float32))
        self.used = self._weighed(fitted)
        direct = np.mean([_centred_gram(used) for used in self.used], axis=0)
        self.lengths = direct.diagonal().copy()
        np.fill_diagonal(direct, 0)
        strengths, axes = np.linalg.eigh(direct)
        gains = 1 / (1 - PASSED_ON * strengths / max(strengths[-1], 1e-9))
        self.passing = ((axes * gains) @ axes.T).astype(np.float32)
        self.among_fitted = (direct @ self.passing).astype(np.float32)
        self.echo = self.among_fitted.diagonal().copy()  # of its own message, by way of others
        np.fill_diagonal(self.among_fitted, 0)

    def spread(self, words: Words, messages: np.ndarray) -> np.ndarray:
        """For each document, the fitted ones' messages summed by their resemblance to it.

        `messages` may stop short of the last fitted documents, which then only pass others' on.
        """
        messages = np.pad(messages, [(0, len(self.keys) - len(messages)), (0, 0)])
        passed = self.passing @ messages
        heard = np.zeros((len(words), messages.shape[1]))
        for used, fitted in zip(self._weighed(words), self.used, strict=True):
            # Words are centred on the way, so that they stay sparse.
            centre = fitted.sum(axis=0) / max(_has_words(fitted).sum(), 1)
            by_word = fitted.T @ passed - np.outer(centre, _has_words(fitted) @ passed)
            heard += used @ by_word - np.outer(_has_words(used), centre @ by_word)
        heard /= len(self.used)
        rows, order = np.flatnonzero(np.isin(words.keys, self.keys)), np.argsort(self.keys)
        places = order[np.searchsorted(self.keys, words.keys[rows], sorter=order)]
        heard[rows] -= (self.lengths[:, None] * passed + self.echo[:, None] * messages)[places]
        return heard

    def _weighed(self, words: Words) -> list[sparse.csr_array]:
        weighed = []
        for view, columns, rarity in zip(words.views, self.columns, self.rarities, strict=True):
            places = np.full(view.shape[1], -1, np.int32)
            places[columns] = np.arange(len(columns))
            used = moved_columns(view, places, len(columns))
            used.data = rarity[used.indices] * (used.data > 0)
            used.eliminate_zeros()
            weighed.append(unit_rows(used))
        return weighed


def _has_words(used: sparse.csr_array) -> np.ndarray:
    return (np.diff(used.indptr) > 0).astype(float)


def _centred_gram(used: sparse.csr_array) -> np.ndarray:
    has = _has_words(used)
    centring = np.diag(has) - np.outer(has, has) / max(has.sum(), 1)
    return centring @ (used @ used.T).toarray() @ centring
