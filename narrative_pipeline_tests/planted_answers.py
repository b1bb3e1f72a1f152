"""Answers drawn from known narratives."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Planted:
    codes: np.ndarray
    n_answers: list[int]
    shares: np.ndarray

    def recovery(self, shares: np.ndarray) -> float:
        """The correlation of the worst-found narrative's shares with those of its best match."""
        count = self.shares.shape[1]
        return float(np.corrcoef(self.shares.T, shares.T)[:count, count:].max(axis=1).min())


def plant(
    n_documents: int = 300,
    n_narratives: int = 3,
    options: tuple[int, ...] = (2, 3, 4, 3, 3, 5, 3) * 2,
    speaking: float = 0.7,
    noise: float = 0.0,
    seed: int = 0,
) -> Planted:
    """Each narrative favours an option. Documents vary widely in how much they say."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([0.1] * n_narratives, n_documents)
    talkative = rng.beta(2, 2 * (1 - speaking) / speaking, n_documents)
    codes = np.zeros((n_documents, len(options)), np.int8)
    for question, count in enumerate(options):
        favoured = np.eye(count)[np.resize(rng.permutation(count), n_narratives)]
        cumulative = (shares @ (0.75 * favoured + 0.25 / count)).cumsum(axis=1)[:, :-1]
        said = 1 + (rng.random((n_documents, 1)) > cumulative).sum(axis=1)
        said *= rng.random(n_documents) < talkative
        guessed = rng.random(n_documents) < noise
        codes[:, question] = np.where(guessed, rng.integers(count + 1, size=n_documents), said)
    return Planted(codes, [count + 1 for count in options], shares)
