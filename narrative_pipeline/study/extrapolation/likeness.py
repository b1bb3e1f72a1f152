"""How alike two documents are: the kernel through which one's answers bear on the other's."""

import math

import numpy as np
from scipy import linalg, sparse

from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import unit_rows
from narrative_pipeline.study.extrapolation.evidence import Evidence

_LANDMARKS = 700
_RANK = 160
# Standard deviations, in log odds, of what each kind of evidence adds to an option.
SCALES = {"meaning": 1.8, "words": 1.8, "time": 1.2, "meaning in time": 1.5, "metadata": 0.7}
_CHANGING = 24  # dimensions of meaning whose bearing may change with time


class Likeness(Saveable, saved_as="Likeness"):
    """A feature map whose inner product is the kernel, reduced to the read documents' span."""

    def __init__(self, read: Evidence) -> None:
        read = read.take(slice(None, None, 1 + (len(read) - 1) // _LANDMARKS))
        seen = read.has_text()
        lengths = (read.vectors[seen].astype(np.float32) ** 2).sum(axis=1)
        self.length = float(np.sqrt((lengths.sum() + 100) / (len(lengths) + 0.01)))
        users = (read.words > 0).sum(axis=0)
        self.rarity = ((users > 0) * np.log((seen.sum() + 2) / (users + 1))).astype(np.float32)
        self.values = [np.setdiff1d(column, [0]).astype(np.uint32) for column in read.labels.T]

        dense, sparse_part = self._features(read)
        gram = (dense @ dense.T + (sparse_part @ sparse_part.T).toarray()).astype(np.float64)
        spread, axes = linalg.eigh(gram, driver="evd")
        kept = np.flatnonzero(spread > 1e-3)[-_RANK:]
        dual = (axes[:, kept] / np.sqrt(spread[kept])).astype(np.float32)
        self.dense_axes, self.sparse_axes = dense.T @ dual, sparse_part.T @ dual

    def coordinates(self, evidence: Evidence, onto: np.ndarray | None = None) -> np.ndarray:
        """(documents, rank), or more cheaply their product with `onto`."""
        dense, sparse_part = self._features(evidence)
        if onto is None:
            return dense @ self.dense_axes + sparse_part @ self.sparse_axes
        return dense @ (self.dense_axes @ onto) + sparse_part @ (self.sparse_axes @ onto)

    def _features(self, evidence: Evidence) -> tuple[np.ndarray, sparse.csr_array]:
        seen = evidence.has_text()
        meaning = evidence.vectors.astype(np.float32) / self.length
        numbers = evidence.numbers.astype(np.float32)
        era = _radial_basis(numbers[:, 0], 1.0)
        changing = (SCALES["meaning in time"] * era)[:, :, None] * meaning[:, None, :_CHANGING]
        each = SCALES["metadata"] / max(1, len(self.values) + numbers.shape[1] - 2) ** 0.5
        dense = np.hstack(
            [
                SCALES["meaning"] * meaning,
                SCALES["time"] * np.hstack([_radial_basis(numbers[:, 0], 0.4), era]),
                changing.reshape(len(changing), math.prod(changing.shape[1:])),
                *(each * _radial_basis(column, 1.0) for column in numbers.T[1:]),
            ]
        )
        words = evidence.words.astype(np.float32)
        words.data = np.sqrt(words.data) * self.rarity[words.indices]
        labels = [
            each * _indicators(column * seen, values)
            for column, values in zip(evidence.labels.T, self.values, strict=True)
        ]
        sparse_part = sparse.hstack([SCALES["words"] * unit_rows(words), *labels], format="csr")
        dense[~seen] = 0
        return dense, sparse_part


def _radial_basis(values: np.ndarray, width: float) -> np.ndarray:
    """Gaussian basis functions along a standardised number, of about unit length; zeros for NaN."""
    centres = np.arange(-2, 2.01, width, dtype=np.float32)
    return np.nan_to_num(np.exp(-(((values.clip(-2, 2)[:, None] - centres) / width) ** 2))) * 0.9


def _indicators(column: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    rows = np.flatnonzero(np.isin(column, values))
    places = rows, np.searchsorted(values, column[rows])
    return sparse.csr_array((np.ones(len(rows), np.float32), places), (len(column), len(values)))
