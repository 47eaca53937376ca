"""RNMF's two passes over X at rank two, compiled, and with no temporary of X's size."""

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
from apical.observe.valve.least_squares import gram_matrix

_BLOCKS = 4
"""Fixed, so that sums, and with them the result, do not depend on the number of threads."""
_TILE_ROWS, _TILE_COLS = 8, 1024
"""A row may be a whole frame. In tiles, the parts of H in use stay in the fastest cache."""
_THREADED_FROM = 500_000
"""Elements. Less work is done sooner than it can be handed to another thread."""


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
        return numba.njit(**options)(function)


def sweep(X: Array, W: Array, H: Array, cap: float) -> tuple[float, Array]:
    """Refit W in place to Y = min(X, WH + cap). Returns the objective as it was, and W^T Y."""
    gram, crosses = gram_matrix(H), np.zeros((_BLOCKS, *H.shape), H.dtype)

    def work(block: int, rows: slice) -> Any:
        return _sweep_rows(X[rows], W[rows], H, gram, X.dtype.type(cap), crosses[block])

    return sum(_in_blocks(work, X)), crosses.sum(0)


def sparse_term(X: Array, W: Array, H: Array, cap: float) -> Array:
    """S = max(X - WH - cap, 0)."""
    S = np.empty_like(X)
    _in_blocks(lambda _, rows: _sparse_rows(X[rows], W[rows], H, X.dtype.type(cap), S[rows]), X)
    return S


def _in_blocks(work: Callable[[int, slice], Any], X: Array) -> list[Any]:
    if X.size < _THREADED_FROM:
        return [work(0, slice(None))]
    edges = np.linspace(0, len(X), _BLOCKS + 1).astype(int)
    pool = _pool(cv2.getNumThreads(), os.getpid())
    return list(pool.map(work, range(_BLOCKS), [slice(*pair) for pair in pairwise(edges)]))


@lru_cache(maxsize=1)
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Kept, since starting threads costs as much as a sweep; a forked process gets its own."""
    return ThreadPoolExecutor(threads)


@_compiled
def _sweep_rows(X: Array, W: Array, H: Array, gram: Array, cap: Any, cross: Array) -> float:
    """Each tile of X is read twice: to refit its rows of W, and then to add them to `cross`."""
    before, count = 0.0, X.shape[1]
    old, fit = np.empty((_TILE_ROWS, 2), X.dtype), np.empty((_TILE_ROWS, 2))
    for top in range(0, len(X), _TILE_ROWS):
        rows = range(min(_TILE_ROWS, len(X) - top))
        for r in rows:
            old[r, 0], old[r, 1], fit[r, 0], fit[r, 1] = W[top + r, 0], W[top + r, 1], 0, 0
        for left in range(0, count, _TILE_COLS):
            # Unsigned indices need no check for negative ones, so the loops can be vectorised.
            cols = range(np.uint64(left), np.uint64(min(left + _TILE_COLS, count)))
            for r in rows:
                i, w0, w1 = top + r, old[r, 0], old[r, 1]
                p = q = cost = cap - cap
                for j in cols:
                    low_rank = w0 * H[0, j] + w1 * H[1, j]
                    excess = X[i, j] - low_rank
                    capped = min(excess, cap)
                    cost += capped * (excess + excess - capped)
                    p += (low_rank + capped) * H[0, j]
                    q += (low_rank + capped) * H[1, j]
                before += cost
                fit[r, 0] += p
                fit[r, 1] += q
        for r in rows:
            W[top + r, 0], W[top + r, 1] = _nonnegative_pair(gram, fit[r, 0], fit[r, 1])
        for left in range(0, count, _TILE_COLS):
            cols = range(np.uint64(left), np.uint64(min(left + _TILE_COLS, count)))
            for r in rows:
                i, w0, w1 = top + r, old[r, 0], old[r, 1]
                new0, new1 = W[i, 0], W[i, 1]
                if new0 > 0 or new1 > 0:
                    for j in cols:
                        y = min(X[i, j], w0 * H[0, j] + w1 * H[1, j] + cap)
                        cross[0, j] += new0 * y
                        cross[1, j] += new1 * y
    return before


@_compiled
def _nonnegative_pair(gram: Array, p: float, q: float) -> tuple[float, float]:
    """`least_squares.nonnegative_fit` for one row, whose products with H's rows are p and q."""
    a, b, c = gram[0, 0] + 1e-30, gram[0, 1], gram[1, 1] + 1e-30
    determinant, u, v = a * c - b * b, c * p - b * q, a * q - b * p
    if u >= 0 and v >= 0 and determinant > 1e-6 * a * c:
        return u / determinant, v / determinant
    return (p / a, 0.0) if p * p * c >= q * q * a else (0.0, q / c)


@_compiled
def _sparse_rows(X: Array, W: Array, H: Array, cap: Any, S: Array) -> None:
    for i in range(len(X)):
        w0, w1 = W[i, 0], W[i, 1]
        for j in range(X.shape[1]):
            S[i, j] = max(X[i, j] - w0 * H[0, j] - w1 * H[1, j] - cap, cap - cap)
