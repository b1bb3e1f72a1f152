"""Compiled loops of the narrative model. Each sums in one order, whatever the thread count.

Shapes: tokens (documents, slots), profiles Ω (tokens, narratives), parts (narratives, points),
where a point of the lattice gives each narrative a whole number of a document's equal parts.
"""

import numpy as np
from numba import njit

RESCALE_EVERY = 16  # factors multiplied before the product could underflow
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@kernel
def token_table(profiles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each token's probability at each point, Ω g of equation 4."""
    table = np.zeros((len(profiles), points.shape[1]))
    for token in range(len(profiles)):
        for k in range(len(points)):
            probability = profiles[token, k]
            for s in range(points.shape[1]):
                table[token, s] += probability * points[k, s]
    return table


@kernel
def point_prior(concentration: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The Dirichlet-multinomial probability of each point."""
    n_parts = parts[0, 0]
    prior = np.ones(parts.shape[1])
    rising = np.ones(n_parts + 1)
    for k in range(len(parts)):
        for j in range(n_parts):
            rising[j + 1] = rising[j] * (concentration[k] + j) / (j + 1)
        for s in range(len(prior)):
            prior[s] *= rising[parts[k, s]]
    scale = 1 / _total(prior)
    for s in range(len(prior)):
        prior[s] *= scale
    return prior


@kernel
def _total(values: np.ndarray) -> float:
    total = 0.0
    for s in range(len(values)):
        total += values[s]
    return total


@kernel
def _posterior(
    row: np.ndarray, table: np.ndarray, prior: np.ndarray, weight: float, out: np.ndarray
) -> float:
    """Put a document's posterior over points, times weight, in `out`; give its log-likelihood."""
    for s in range(len(out)):
        out[s] = prior[s]
    log_likelihood, factors = 0.0, 0
    for token in row:
        if token < 0:
            continue
        for s in range(len(out)):
            out[s] *= table[token, s]
        factors += 1
        if factors % RESCALE_EVERY == 0:
            total = _total(out)
            log_likelihood += np.log(total)
            scale = 1 / total
            for s in range(len(out)):
                out[s] *= scale
    total = _total(out)
    scale = weight / total
    for s in range(len(out)):
        out[s] *= scale
    return log_likelihood + np.log(total)


@kernel
def posterior_means(
    tokens: np.ndarray, table: np.ndarray, prior: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's expected shares and its log-likelihood."""
    shares = np.zeros((len(tokens), len(points)))
    log_likelihoods = np.zeros(len(tokens))
    posterior = np.zeros(len(prior))
    for i in range(len(tokens)):
        log_likelihoods[i] = _posterior(tokens[i], table, prior, 1.0, posterior)
        for k in range(len(points)):
            share = 0.0
            for s in range(len(prior)):
                share += posterior[s] * points[k, s]
            shares[i, k] = share
    return shares, log_likelihoods


@kernel
def expected_counts(
    tokens: np.ndarray,
    weights: np.ndarray,
    profiles: np.ndarray,
    concentration: np.ndarray,
    parts: np.ndarray,
    points: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The E step: the log-likelihood, tokens by narrative, and documents with over j parts of each.

    The tokens are equation 11 summed over documents, averaged over each document's shares.
    """
    table = token_table(profiles, points)
    prior = point_prior(concentration, parts)
    seen = np.zeros(table.shape)
    mass = np.zeros(len(prior))
    posterior = np.zeros(len(prior))
    log_likelihood = 0.0
    for i in range(len(tokens)):
        log_likelihood += weights[i] * _posterior(tokens[i], table, prior, weights[i], posterior)
        for s in range(len(prior)):
            mass[s] += posterior[s]
        for token in tokens[i]:
            if token >= 0:
                for s in range(len(prior)):
                    seen[token, s] += posterior[s]
    counts = np.zeros(profiles.shape)
    for token in range(len(profiles)):
        for s in range(len(prior)):
            seen[token, s] /= table[token, s]
        for k in range(len(points)):
            count = 0.0
            for s in range(len(prior)):
                count += seen[token, s] * points[k, s]
            counts[token, k] = count * profiles[token, k]
    above = np.zeros((len(parts), parts[0, 0]))
    for k in range(len(parts)):
        for s in range(len(prior)):
            for j in range(parts[k, s]):
                above[k, j] += mass[s]
    return log_likelihood, counts, above


@kernel
def normalise_blocks(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Scale each column so that the rows of every block sum to one."""
    totals = np.zeros((blocks.max() + 1, values.shape[1]))
    normalised = np.zeros(values.shape)
    for row in range(len(values)):
        for k in range(values.shape[1]):
            totals[blocks[row], k] += values[row, k]
    for row in range(len(values)):
        for k in range(values.shape[1]):
            normalised[row, k] = values[row, k] / totals[blocks[row], k]
    return normalised


@kernel
def raise_concentration(
    start: np.ndarray, above: np.ndarray, n_documents: float, shape: float, rate: float
) -> np.ndarray:
    """The M step for the Dirichlet: fixed-point steps, each raising the penalised likelihood."""
    concentration = start.copy()
    for _ in range(8):
        total, denominator = _total(concentration), rate
        for j in range(above.shape[1]):
            denominator += n_documents / (total + j)
        for k in range(len(above)):
            numerator = shape
            for j in range(above.shape[1]):
                numerator += above[k, j] * concentration[k] / (concentration[k] + j)
            concentration[k] = numerator / denominator
    return concentration
