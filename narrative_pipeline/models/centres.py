"""Weighted k-means, for starting points and landmarks.

Importing scikit-learn's takes longer than fitting a whole topic model, and its result depends on
the number of threads.
"""

import numpy as np
from scipy import sparse

_ROUNDS = 8
_CANDIDATES = 4


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = _beyond_own_length(points, centres)
    distances += _squared_lengths(points)[:, None]
    return np.maximum(distances, 0, out=distances)


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return _beyond_own_length(points, centres).argmin(axis=1)


def sum_by_label(labels: np.ndarray, values: np.ndarray, n_labels: int) -> np.ndarray:
    rows = np.arange(len(labels) + 1)
    members = sparse.csc_array(
        (np.ones_like(labels, values.dtype), labels, rows), (n_labels, rows[-1])
    )
    return members @ values


def spread_out_centres(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++: each is the best of a few points drawn far from those chosen before."""
    chosen, lengths = [], _squared_lengths(points)
    gaps = np.full(len(points), 4 * lengths.max(), np.float32)
    for _ in range(count):
        reach = np.cumsum(weights * gaps, dtype=np.float64)
        drawn = np.searchsorted(reach, rng.random(_CANDIDATES) * reach[-1])
        distances = lengths + lengths[drawn, None] - 2 * points[drawn] @ points.T
        narrowed = np.minimum(gaps, np.maximum(distances, 0))
        best = (narrowed @ weights).argmin()
        chosen.append(drawn[best])
        gaps = narrowed[best]
    return points[chosen]


def refine_centres(points: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Lloyd's rounds. A centre that no point is nearest to stays where it is."""
    weighted = points * weights[:, None]
    for _ in range(_ROUNDS):
        labels = nearest_centre(points, centres)
        mass = np.bincount(labels, weights, len(centres)).astype(np.float32)[:, None]
        sums = sum_by_label(labels, weighted, len(centres))
        centres = np.divide(sums, mass, out=centres.copy(), where=mass > 0)
    return centres


def _squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def _beyond_own_length(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * centres.T)
    distances += _squared_lengths(centres)
    return distances
