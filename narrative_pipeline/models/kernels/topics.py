"""The compiled loops of the topic model, over the non-zero counts only.

Documents and words play the same part in the likelihood, so one kernel updates either: it is given
the counts or their transpose. Each row is computed whole by one thread, from that row's counts
alone, so no result depends on the number of threads.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numba
import numpy as np
from scipy import sparse

from narrative_pipeline.models.kernels.lanes import LANES, load, spread, store, totals
from narrative_pipeline.models.kernels.threads import in_threads, thread_count

# Below this many products, handing work to another thread costs more than it saves.
_PRODUCTS_PER_TASK = 2_000_000
_LINE = 16  # float32 values in a cache line


def padded_width(columns: int) -> int:
    return -(-columns // LANES) * LANES


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array that starts on a cache line, so that rows span as few as they can."""
    size = math.prod(shape)
    spare = np.empty(size + _LINE, np.float32)
    start = -spare.ctypes.data // spare.itemsize % _LINE
    return spare[start : start + size].reshape(shape)


def padded(values: np.ndarray) -> np.ndarray:
    """A float32 copy with columns of zeros added up to a whole number of lanes."""
    wide = aligned((len(values), padded_width(values.shape[1])))
    wide[:, : values.shape[1]], wide[:, values.shape[1] :] = values, 0
    return wide


def posterior_counts(
    counts: sparse.csr_array,
    own: np.ndarray,
    other: np.ndarray,
    prior: np.ndarray | None = None,
    steps: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Divide each row's counts among the topics, by the posterior of the paper's equation 10.

    `own` (rows, K) and `other` (columns, K) are padded weights. Between steps, a row's weights
    become its posterior counts plus `prior`, which has one row or one for each.

    Returns the posterior counts (rows, K), and `own[row] @ other[column]` for each stored count.
    """
    prior = np.zeros_like(own[:1]) if prior is None else prior
    posterior, fitted = aligned(own.shape), np.empty(counts.nnz, np.float32)
    arrays = (*_parts(counts), own, other, prior, posterior, fitted)
    _by_rows(counts, own.shape[1] * steps, lambda *rows: _posterior(*arrays, steps, *rows))
    return posterior, fitted


def multiply(counts: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    """`counts @ dense`, for a padded matrix."""
    product = np.zeros((counts.shape[0], dense.shape[1]), np.float32)
    arrays = (*_parts(counts), dense, product)
    _by_rows(counts, dense.shape[1], lambda *rows: _multiply(*arrays, *rows))
    return product


def _parts(counts: sparse.csr_array) -> tuple[np.ndarray, ...]:
    # One type for each argument, so that each kernel is compiled once.
    return (
        counts.indptr.astype(np.int64),
        counts.indices.astype(np.int32, copy=False),
        counts.data.astype(np.float32, copy=False),
    )


def _by_rows(counts: sparse.csr_array, width: int, work: Callable[[int, int], None]) -> None:
    threads = thread_count()
    wanted = counts.nnz * width // _PRODUCTS_PER_TASK
    tasks = max(1, wanted) if wanted < threads else threads * min(wanted // threads, 4)
    cuts = np.searchsorted(counts.indptr, np.arange(1, tasks) * counts.nnz // tasks)
    in_threads(lambda rows: work(*rows), pairwise([0, *cuts.tolist(), counts.shape[0]]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _posterior(
    starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    prior: np.ndarray,
    posterior: np.ndarray,
    fitted: np.ndarray,
    steps: int,
    first_row: int,
    end_row: int,
) -> None:
    width, zero = own.shape[1], spread(0.0)
    weights, gradient = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(first_row, end_row):
        last, prior_at = starts[row + 1] - 1, min(row, len(prior) - 1) * width
        for k in range(0, width, LANES):
            store(weights, k, load(own, row * width + k))
            store(gradient, k, zero)
        for _ in range(steps):
            # Four counts at a time hide the latency of each; past the row's end they weigh nothing.
            for at in range(starts[row], last + 1, 4):
                i0, i1 = np.uint64(at), np.uint64(min(at + 1, last))
                i2, i3 = np.uint64(min(at + 2, last)), np.uint64(min(at + 3, last))
                c0, c1 = columns[i0] * width, columns[i1] * width
                c2, c3 = columns[i2] * width, columns[i3] * width
                s0 = s1 = s2 = s3 = zero
                for k in range(0, width, LANES):
                    weight = load(weights, k)
                    s0, s1 = s0 + weight * load(other, c0 + k), s1 + weight * load(other, c1 + k)
                    s2, s3 = s2 + weight * load(other, c2 + k), s3 + weight * load(other, c3 + k)
                p0, p1, p2, p3 = totals(s0, s1, s2, s3)
                fitted[i0], fitted[i1], fitted[i2], fitted[i3] = p0, p1, p2, p3
                r0 = spread(counts[i0] / p0)
                r1 = spread(counts[i1] * np.float32(at + 1 <= last) / p1)
                r2 = spread(counts[i2] * np.float32(at + 2 <= last) / p2)
                r3 = spread(counts[i3] * np.float32(at + 3 <= last) / p3)
                for k in range(0, width, LANES):
                    step = r0 * load(other, c0 + k) + r1 * load(other, c1 + k)
                    step = step + r2 * load(other, c2 + k) + r3 * load(other, c3 + k)
                    store(gradient, k, load(gradient, k) + step)
            for k in range(0, width, LANES):
                found = load(weights, k) * load(gradient, k)
                store(posterior, row * width + k, found)
                store(weights, k, found + load(prior, prior_at + k))
                store(gradient, k, zero)


@numba.njit(cache=True, nogil=True)
def _multiply(
    starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
    first_row: int,
    end_row: int,
) -> None:
    width = dense.shape[1]
    for row in range(first_row, end_row):
        for at in range(starts[row], starts[row + 1]):
            count, column = spread(counts[at]), columns[at] * width
            for k in range(0, width, LANES):
                to = row * width + k
                store(product, to, load(product, to) + count * load(dense, column + k))
