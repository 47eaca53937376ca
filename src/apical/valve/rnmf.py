"""Algorithm 1: robust non-negative matrix factorisation.

It minimises the paper's equation 2, |X - WH - S|^2 + lambda |S|_1. The best S for any W and H is
max(X - WH - lambda/2, 0), which leaves Y = X - S = min(X, WH + lambda/2). Each iteration fits W
and then H to Y by exact non-negative least squares, where the paper takes one multiplicative
step. So the objective never rises, and it needs a few iterations and not hundreds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from apical.core.arrays import Array
from apical.core.errors import ApicalError

Sweep: TypeAlias = Callable[[Array, Array, Array, float], tuple[float, Array]]
_COMPILED_FROM = 1_500_000
"""Elements. Smaller problems are solved sooner than Numba can be imported."""
_SAMPLE_ROWS = 512


@dataclass(frozen=True, eq=False)
class Factors:
    """X is about W H + S, all non-negative. W's columns have unit length."""

    W: Array = field(repr=False)
    H: Array = field(repr=False)
    S: Array = field(repr=False)
    iterations: int


def rnmf(
    X: ArrayLike,
    rank: int = 2,
    sparsity: float = 0.2,
    *,
    init: Literal["nmf", "random"] = "nmf",
    tolerance: float = 1e-3,
    max_iterations: int = 200,
    seed: int = 0,
) -> Factors:
    """Factor X, with a column for each frame, into a low-rank part and a sparse one.

    `sparsity` is the paper's lambda, in X's units; infinity gives plain NMF. Iteration stops when
    the objective falls by less than `tolerance` times itself. float32 input stays float32.
    """
    X = _checked(X, rank, sparsity, init, tolerance, max_iterations)
    rng = np.random.default_rng(seed)
    cap = min(sparsity / 2, float(np.finfo(X.dtype).max) / 4)
    if init == "random":
        W, H = (rng.random(shape).astype(X.dtype) for shape in ((len(X), rank), (rank, X.shape[1])))
        W *= X.mean() * 4 / rank
    else:
        W, H = _nmf_start(X, rank, cap, rng)

    # The problem is the same for X transposed, so rows are whichever axis is contiguous.
    turned = X.flags.f_contiguous and not X.flags.c_contiguous
    X, W, H = (np.ascontiguousarray(each) for each in ((X.T, H.T, W.T) if turned else (X, W, H)))
    sweep, sparse_term = _sweep, _sparse_term
    if rank == 2 and X.size >= _COMPILED_FROM:
        from apical.valve import rank_two

        sweep, sparse_term = rank_two.sweep, rank_two.sparse_term
    H, iterations = _iterate(X, W, H, cap, sweep, tolerance, max_iterations)
    S = sparse_term(X, W, H, cap)
    W, H, S = (H.T, W.T, S.T) if turned else (W, H, S)
    lengths = np.sqrt(np.einsum("ik,ik->k", W, W))
    lengths[lengths == 0] = 1
    return Factors(W / lengths, H * lengths[:, None], S, iterations)


def objective(X: Array, W: Array, H: Array, S: Array, sparsity: float) -> float:
    """The paper's equation 2."""
    residual = X - W.astype(float) @ H - S
    return float(np.vdot(residual, residual) + sparsity * S.sum(dtype=float))


def nonnegative_fit(gram: Array, cross: Array, start: Array) -> Array:
    """The H >= 0 that minimises |Y - WH|, given W^T W and W^T Y.

    Exact at rank two. At other ranks, coordinate descent improves on `start`.
    """
    diagonal = np.maximum(gram.diagonal(), 1e-30).astype(start.dtype)
    if len(gram) == 2 and np.linalg.det(gram) > 1e-6 * gram.diagonal().prod():
        free = np.linalg.inv(gram).astype(start.dtype) @ cross
        # Where one free coefficient is negative, it is zero and the other is fitted alone.
        return np.maximum(np.where(free[::-1] < 0, cross / diagonal[:, None], free), 0)
    fit, gram = start.copy(), gram.astype(start.dtype)
    for _ in range(12):
        for k in range(len(gram)):
            if gram[k, k] > 0:
                fit[k] = np.maximum(fit[k] + (cross[k] - gram[k] @ fit) / diagonal[k], 0)
    return fit


def gram_matrix(rows: Array) -> Array:
    """The rows' inner products, in double precision because end-members are nearly parallel."""
    wide = rows.astype(float, order="C")
    return np.asarray(np.einsum("ik,jk->ij", wide, wide))


def _iterate(
    X: Array, W: Array, H: Array, cap: float, sweep: Sweep, tolerance: float, limit: int
) -> tuple[Array, int]:
    """Alternate until the objective settles. W changes in place."""
    previous, iterations = np.inf, 0
    while iterations < limit:
        before, cross = sweep(X, W, H, cap)
        H = nonnegative_fit(gram_matrix(W.T), cross, H)
        iterations += 1
        if previous - before <= tolerance * before:
            break
        previous = before
    return H, iterations


def _sweep(X: Array, W: Array, H: Array, cap: float) -> tuple[float, Array]:
    """Refit W in place. Returns the objective as it was, and W^T Y."""
    low_rank = W @ H
    excess = X - low_rank
    capped = np.minimum(excess, cap)
    before = np.vdot(capped, 2 * excess - capped)
    Y = np.add(low_rank, capped, out=low_rank)
    W[:] = nonnegative_fit(gram_matrix(H), H @ Y.T, W.T).T
    return float(before), W.T @ Y


def _sparse_term(X: Array, W: Array, H: Array, cap: float) -> Array:
    return np.maximum(X - W @ H - cap, 0)


def _nmf_start(X: Array, rank: int, cap: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Plain NMF and then the robust fit, on a sample of pixels; W for the rest follows from H."""
    sample = X
    if len(X) > 2 * _SAMPLE_ROWS:
        sample = X[np.sort(rng.choice(len(X), _SAMPLE_ROWS, replace=False))]
        sample = sample if np.count_nonzero(sample.any(1)) > _SAMPLE_ROWS // 8 else X
    sample = np.ascontiguousarray(sample)
    # The frames at the two ends of the main mode of change are good first end-members. Several
    # are averaged, since a single one would bring its spikes along.
    changes = sample - sample.mean(1, keepdims=True)
    mode = rng.standard_normal(X.shape[1]).astype(X.dtype)
    for _ in range(6):
        mode = (changes @ mode) @ changes
        mode /= np.abs(mode).max() + 1e-30
    ranked = np.array_split(mode.argsort().repeat(3 * rank), 3 * rank - 2)[::3]
    W = np.stack([sample[:, np.unique(frames)].mean(1) for frames in ranked], 1)
    W += rng.random(W.shape, X.dtype) * (0.01 * sample.mean())
    H = nonnegative_fit(gram_matrix(W.T), W.T @ sample, np.zeros((rank, X.shape[1]), X.dtype))
    for stage_cap, limit in ((np.inf, 3), (cap, 8)):
        H, _ = _iterate(sample, W, H, stage_cap, _sweep, 1e-3, limit)
    if len(sample) < len(X):
        W = nonnegative_fit(gram_matrix(H), H @ X.T, np.zeros((rank, len(X)), X.dtype)).T
    return W, H


def _checked(
    values: ArrayLike, rank: int, sparsity: float, init: str, tolerance: float, limit: int
) -> Array:
    X = np.asarray(values)
    if X.ndim != 2 or not X.size or X.dtype.kind not in "buif":
        raise ApicalError(
            f"expected X as a real matrix with a column for each frame, found {X.dtype} of shape "
            f"{X.shape}; for a clip, use frames.reshape(len(frames), -1).T"
        )
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= min(X.shape):
        raise ApicalError(f"expected a whole rank from 1 to {min(X.shape)}, found {rank}")
    if not (sparsity >= 0 and tolerance >= 0 and limit >= 1 and init in ("nmf", "random")):
        raise ApicalError(
            "expected sparsity >= 0, tolerance >= 0, max_iterations >= 1 and init 'nmf' or "
            f"'random', found {sparsity}, {tolerance}, {limit} and {init!r}"
        )
    X = X.astype(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, copy=False)
    # As unsigned integers, negative, infinite and NaN floats all sort above the finite ones.
    bits = f"u{X.itemsize}"
    if X.view(bits).max() >= np.array(np.inf, X.dtype).view(bits):
        if not np.isfinite(X).all():
            raise ApicalError("expected finite values in X, found NaN or infinity; replace them")
        if X.min() < 0:
            raise ApicalError(f"expected X to be non-negative, found {X.min():g}; shift or clip it")
    return X
