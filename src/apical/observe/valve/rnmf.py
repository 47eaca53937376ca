"""Algorithm 1: robust non-negative matrix factorisation.

It minimises the paper's equation 2, |X - WH - S|^2 + lambda |S|_1. The best S for any W and H is
max(X - WH - lambda/2, 0), which leaves Y = X - S = min(X, WH + lambda/2). Each iteration fits W
and then H to Y by exact non-negative least squares, where the paper takes one multiplicative
step. So the objective never rises, and it needs a few iterations and not hundreds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.observe.valve import any_rank
from apical.observe.valve.least_squares import gram_matrix, nonnegative_fit

type Sweep = Callable[[Array, Array, Array, float], tuple[float, Array]]
_COMPILED_FROM = 1_500_000
"""Elements. Smaller problems are solved sooner than Numba can be imported."""
_SAMPLE_SHARE, _LEAST_SAMPLE_ROWS, _SAMPLE_ITERATIONS = 1 / 32, 512, 12
"""Too small a sample can pick the wrong second end-member, which costs many passes to mend."""
_FRAMES_PER_RANK = 16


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
    the squared change in WH, which is about the fall in the objective, is under `tolerance` times
    the objective. float32 input stays float32.
    """
    X = _checked(X, rank, sparsity, init, tolerance, max_iterations)
    rng = np.random.default_rng(seed)
    cap = min(sparsity / 2, _no_cap(X))
    sweep, sparse_term = any_rank.sweep, any_rank.sparse_term
    if rank == 2 and X.size >= _COMPILED_FROM:
        from apical.observe.valve import rank_two

        sweep, sparse_term = rank_two.sweep, rank_two.sparse_term
    if init == "random":
        W, H = (rng.random(shape).astype(X.dtype) for shape in ((len(X), rank), (rank, X.shape[1])))
        W *= X.mean() * 4 / rank
    else:
        W, H = _nmf_start(X, rank, cap, sweep, tolerance, rng)

    # The problem is the same for X transposed, so rows are whichever axis is contiguous.
    turned = X.flags.f_contiguous and not X.flags.c_contiguous
    X, W, H = (np.ascontiguousarray(each) for each in ((X.T, H.T, W.T) if turned else (X, W, H)))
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


def _iterate(
    X: Array, W: Array, H: Array, cap: float, sweep: Sweep, tolerance: float, limit: int
) -> tuple[Array, int]:
    """Alternate until the objective settles. W changes in place."""
    iterations, settled = 0, False
    while iterations < limit and not settled:
        old_W, old_H = W.copy(), H
        before, cross = sweep(X, W, H, cap)
        gram = gram_matrix(W.T)
        H = nonnegative_fit(gram, cross, H)
        # The objective falls by at least the square of each step's change to WH, and seldom by
        # twice that. Measuring the fall itself would take one more pass over X.
        steps = gram_matrix((W - old_W).T) * gram_matrix(old_H) + gram * gram_matrix(H - old_H)
        iterations, settled = iterations + 1, steps.sum() <= tolerance * before
    return H, iterations


def _first_end_members(X: Array, rank: int, rng: np.random.Generator) -> Array:
    """A first W: the frames at the two ends of the main mode of change, and any between.

    Several frames are averaged for each, since a single one would bring its spikes along.
    """
    changes = X - X.mean(1, keepdims=True)
    mode = rng.standard_normal(X.shape[1]).astype(X.dtype)
    for _ in range(6):
        mode = _products(_products(mode[None], changes.T), changes)[0]
        mode /= np.abs(mode).max() + 1e-30
    ranked = np.array_split(mode.argsort().repeat(3 * rank), 3 * rank - 2)[::3]
    W = np.stack([X[:, np.unique(frames)].mean(1) for frames in ranked], 1)
    return np.asarray(W + rng.random(W.shape, X.dtype) * (0.01 * X.mean()))


def _nmf_start(
    X: Array, rank: int, cap: float, sweep: Sweep, tolerance: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Plain NMF and then the robust fit, on a sample of pixels; W for the rest follows from H."""
    sample, rows = X, max(_LEAST_SAMPLE_ROWS, int(len(X) * _SAMPLE_SHARE))
    if len(X) > 2 * rows:
        sample = X[np.sort(rng.choice(len(X), rows, replace=False))]
        sample = sample if np.count_nonzero(sample.any(1)) > _LEAST_SAMPLE_ROWS // 8 else X
    sample = np.ascontiguousarray(sample)
    W = _first_end_members(sample, rank, rng)
    H = nonnegative_fit(
        gram_matrix(W.T), _products(W.T, sample), np.zeros((rank, X.shape[1]), X.dtype)
    )
    # The objective often has a long, gentle slope. It is walked down here, where steps are cheap.
    for stage_cap, limit in ((_no_cap(X), 3), (cap, _SAMPLE_ITERATIONS)):
        H, _ = _iterate(sample, W, H, stage_cap, sweep, tolerance / 5, limit)
    if len(sample) < len(X):
        # Some of the frames are enough, since the first pass refits W to them all.
        some = slice(None, None, max(1, X.shape[1] // (_FRAMES_PER_RANK * rank)))
        cross = _products(H[:, some], X.T[some])
        W = nonnegative_fit(gram_matrix(H[:, some]), cross, np.zeros_like(cross)).T
    return W, H


def _products(rows: Array, X: Array) -> Array:
    """`rows @ X` for a few rows, without BLAS.

    BLAS's threads go on spinning after a call, and take the cores from the compiled passes.
    """
    return np.stack([np.einsum("i,ij->j", np.ascontiguousarray(row), X) for row in rows])


def _no_cap(X: Array) -> float:
    """A cap that no value reaches. It is finite because the compiled passes assume that."""
    return float(np.finfo(X.dtype).max) / 4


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
