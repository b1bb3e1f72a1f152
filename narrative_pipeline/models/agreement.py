"""Agreement on nominal codes, numbered from 0. A negative code is a gap."""

import numpy as np


def confusion(first: np.ndarray, second: np.ndarray, n_codes: int) -> np.ndarray:
    """Counts of the items that both coded, by the first one's code and then the second's."""
    both = (first >= 0) & (second >= 0)
    pairs = first[both].astype(int) * n_codes + second[both]
    return np.bincount(pairs, minlength=n_codes**2).reshape(n_codes, n_codes)


def cohens_kappa(counts: np.ndarray) -> float | None:
    """From a confusion matrix; None where chance alone would give full agreement."""
    total = counts.sum()
    by_chance = counts.sum(axis=0) @ counts.sum(axis=1)
    if by_chance == total**2:
        return None
    return float((total * np.trace(counts) - by_chance) / (total**2 - by_chance))


def votes(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """How many coders gave each code, (items, codes), from codes shaped (coders, items)."""
    return np.column_stack([(codes == code).sum(axis=0) for code in range(n_codes)])


def majority(tally: np.ndarray) -> np.ndarray:
    """Each item's commonest code, or -1 where there is none or a tie."""
    most = tally.max(axis=1, keepdims=True)
    decided = ((tally == most).sum(axis=1) == 1) & (most[:, 0] > 0)
    return np.where(decided, tally.argmax(axis=1), -1)


def krippendorffs_alpha(tally: np.ndarray) -> float | None:
    """From each item's votes; None where the items with two or more show only one code."""
    tally = tally[tally.sum(axis=1) > 1]
    coders, by_code = tally.sum(axis=1), tally.sum(axis=0)
    expected = by_code.sum() ** 2 - by_code @ by_code
    if expected == 0:
        return None
    observed = ((coders**2 - (tally**2).sum(axis=1)) / (coders - 1)).sum()
    return float(1 - (by_code.sum() - 1) * observed / expected)
