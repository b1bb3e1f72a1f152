"""Rescaling a matrix's rows, and renumbering its columns."""

import numpy as np
from scipy import sparse


def unit_rows(
    matrix: np.ndarray | sparse.csr_array, shortest: float = 1e-9
) -> np.ndarray | sparse.csr_array:
    """Rows of length 1. One no longer than `shortest` has no direction, and becomes zeros."""
    lengths = np.sqrt(_squared_lengths(matrix))
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > shortest)
    return scaled_rows(matrix, scales) if sparse.issparse(matrix) else matrix * scales[:, None]


def _squared_lengths(matrix: np.ndarray | sparse.csr_array) -> np.ndarray:
    """`matrix**2` would copy a dense matrix, and sort a sparse one."""
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    squares = sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    return squares.sum(axis=1)


def scaled_rows(matrix: sparse.csr_array, scales: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(scales, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def moved_columns(matrix: sparse.csr_array, places: np.ndarray, width: int) -> sparse.csr_array:
    """Each column goes to its place, or is dropped if that is -1. Rows are left unsorted."""
    values, columns, starts = matrix.data, places[matrix.indices], matrix.indptr
    if columns.min(initial=0) < 0:
        kept = np.flatnonzero(columns >= 0)
        values, columns = values[kept], columns[kept]
        starts = np.searchsorted(kept, starts).astype(starts.dtype)
    return sparse.csr_array((values.copy(), columns, starts.copy()), (matrix.shape[0], width))
