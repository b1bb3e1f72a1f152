"""How far a reader's shares stray from trusted ones, as measured on other subjects.

Errors are in arcsin √share, where they are about as large for a rare answer as for a common one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.study.readers.local_agreement import Measured

# Both parts were chosen by the coverage in benchmarks/misreading.py.
# A narrative's share of the subject pools many answers, whose errors mostly cancel.
LEFT_IN_NARRATIVES = 1 / 3
# The reader errs much alike in two groups. This part of its error, on each side, does not cancel.
UNSHARED = 0.6


@dataclass(frozen=True)
class Misreading(Saveable, saved_as="Misreading"):
    bias: float  # the standard deviation of the error that no number of documents averages out
    kappa: float
    on_subject: np.ndarray  # each document's chance of being so, whatever the reader finds in it

    @classmethod
    def as_in(cls, trials: Iterable[Measured], on_subject: np.ndarray) -> Self:
        """As on the kind of text that it read worst, since a study's may be of that kind."""
        found = []
        for trial in trials:
            by_chance = _noise(trial.mean_kappa) / (trial.documents / trial.subjects)
            found.append((max(trial.share_error**2 - by_chance, 0) ** 0.5, trial.mean_kappa))
        return cls(*max(found), on_subject)

    def deviation(self, documents: np.ndarray) -> np.ndarray:
        """Of a share among so many documents on the subject."""
        return np.sqrt(self.bias**2 + _noise(self.kappa) / documents)

    def scaled(self, factor: float) -> Self:
        return replace(self, bias=factor * self.bias, kappa=1 - factor**2 * (1 - self.kappa))

    def given_agreement(self, kappa: float | None) -> Self:
        """A study's own validation can show the reader to be worse than elsewhere."""
        if kappa is None or not kappa < self.kappa:
            return self
        return replace(self, bias=self.bias * (1 - kappa) / (1 - self.kappa), kappa=kappa)


def _noise(kappa: float) -> float:
    """In the angle, for one document: two coders differ with variance 2 (1 - kappa) p (1 - p)."""
    return (1 - kappa) / 2
