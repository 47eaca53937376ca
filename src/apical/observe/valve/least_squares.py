"""The small non-negative least-squares problems inside each of RNMF's iterations."""

import numpy as np

from apical.core.arrays import Array

_DESCENT_ROUNDS = 12


def nonnegative_fit(gram: Array, cross: Array, start: Array) -> Array:
    """The H >= 0 that minimises |Y - WH|, given W^T W and W^T Y.

    Exact at ranks one and two. At other ranks, coordinate descent improves on `start`.
    """
    diagonal = np.maximum(gram.diagonal(), 1e-30).astype(start.dtype)
    if len(gram) == 2 and np.linalg.det(gram) > 1e-6 * gram.diagonal().prod():
        free = np.linalg.inv(gram).astype(start.dtype) @ cross
        # Where one free coefficient is negative, it is zero and the other is fitted alone.
        np.divide(cross, diagonal[:, None], out=free, where=free[::-1] < 0)
        return np.asarray(np.maximum(free, 0, out=free))
    fit, gram = start.copy(), gram.astype(start.dtype)
    for _ in range(_DESCENT_ROUNDS if len(gram) > 1 else 1):
        for k in range(len(gram)):
            if gram[k, k] > 0:
                fit[k] = np.maximum(fit[k] + (cross[k] - gram[k] @ fit) / diagonal[k], 0)
    return fit


def gram_matrix(rows: Array) -> Array:
    """The rows' inner products, in double precision because end-members are nearly parallel."""
    wide = rows.astype(float, order="C")
    return np.asarray(np.einsum("ik,jk->ij", wide, wide))
