"""RNMF's sweep at rank two, compiled, in one pass over X and with no temporary of its size."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from typing import Any

import cv2
import numba
import numpy as np

from apical.core.arrays import Array
from apical.valve.rnmf import gram_matrix

_BLOCKS = 4
"""Fixed, so that sums, and with them the result, do not depend on the number of threads."""


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
        return numba.njit(**options)(function)


def sweep(X: Array, W: Array, H: Array, cap: float) -> tuple[float, Array]:
    """Refit W in place. Returns the objective as it was, and W^T Y."""
    gram = gram_matrix(H)

    def block(rows: slice) -> tuple[float, Array]:
        cross, scratch = np.zeros_like(H), np.empty_like(H[0])
        return _sweep_rows(X[rows], W[rows], H, gram, X.dtype.type(cap), scratch, cross), cross

    objectives, crosses = zip(*_in_blocks(block, len(X)), strict=True)
    return sum(objectives), np.sum(crosses, axis=0)


def sparse_term(X: Array, W: Array, H: Array, cap: float) -> Array:
    """S = max(X - WH - lambda/2, 0)."""
    S = np.empty_like(X)
    _in_blocks(lambda rows: _sparse_rows(X[rows], W[rows], H, X.dtype.type(cap), S[rows]), len(X))
    return S


def _in_blocks(work: Callable[[slice], Any], count: int) -> list[Any]:
    edges = np.linspace(0, count, _BLOCKS + 1).astype(int)
    pool = _pool(cv2.getNumThreads(), os.getpid())
    return list(pool.map(work, [slice(*pair) for pair in pairwise(edges)]))


@lru_cache(maxsize=1)
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Kept, since starting threads costs as much as a sweep; a forked process gets its own."""
    return ThreadPoolExecutor(threads)


@_compiled
def _sweep_rows(
    X: Array, W: Array, H: Array, gram: Array, cap: Any, y: Array, cross: Array
) -> float:
    a, b, c = gram[0, 0] + 1e-30, gram[0, 1], gram[1, 1] + 1e-30
    determinant, before = a * c - b * b, 0.0
    for i in range(len(X)):
        w0, w1 = W[i, 0], W[i, 1]
        p = q = cost = cap - cap
        for j in range(len(y)):
            low_rank = w0 * H[0, j] + w1 * H[1, j]
            excess = X[i, j] - low_rank
            capped = min(excess, cap)
            cost += capped * (excess + excess - capped)
            y[j] = low_rank + capped
            p += y[j] * H[0, j]
            q += y[j] * H[1, j]
        before += cost
        u, v = c * p - b * q, a * q - b * p
        if u >= 0 and v >= 0 and determinant > 1e-6 * a * c:
            W[i, 0], W[i, 1] = u / determinant, v / determinant
        elif p * p * c >= q * q * a:
            W[i, 0], W[i, 1] = p / a, 0
        else:
            W[i, 0], W[i, 1] = 0, q / c
        w0, w1 = W[i, 0], W[i, 1]
        if w0 > 0 or w1 > 0:
            for j in range(len(y)):
                cross[0, j] += w0 * y[j]
                cross[1, j] += w1 * y[j]
    return before


@_compiled
def _sparse_rows(X: Array, W: Array, H: Array, cap: Any, S: Array) -> None:
    for i in range(len(X)):
        w0, w1 = W[i, 0], W[i, 1]
        for j in range(X.shape[1]):
            S[i, j] = max(X[i, j] - w0 * H[0, j] - w1 * H[1, j] - cap, cap - cap)
