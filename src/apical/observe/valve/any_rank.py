"""RNMF's two passes over X, in NumPy. `rank_two` has the same two, compiled."""

import numpy as np

from apical.core.arrays import Array
from apical.observe.valve.least_squares import gram_matrix, nonnegative_fit


def sweep(X: Array, W: Array, H: Array, cap: float) -> tuple[float, Array]:
    """Refit W in place to Y = min(X, WH + cap). Returns the objective as it was, and W^T Y."""
    low_rank = np.dot(W, H)
    excess = X - low_rank
    capped = np.minimum(excess, cap)
    before = 2 * np.vdot(capped, excess) - np.vdot(capped, capped)
    Y = np.add(low_rank, capped, out=low_rank)
    W[:] = nonnegative_fit(gram_matrix(H), H @ Y.T, W.T).T
    return float(before), W.T @ Y


def sparse_term(X: Array, W: Array, H: Array, cap: float) -> Array:
    """S = max(X - WH - cap, 0)."""
    return np.asarray(np.maximum(X - np.dot(W, H) - cap, 0))
