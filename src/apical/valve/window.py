"""Algorithm 2: find the window in which motion is least like a low-rank cycle."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from apical.core.arrays import Array, Box, box_slices
from apical.valve.rnmf import rnmf

SPARSITY = 0.2
"""Lambda, for pixels from 0 to 1."""


def as_matrix(frames: Array) -> Array:
    """The paper's X: a column for each frame."""
    return frames.reshape(len(frames), -1).T


def all_windows(shape: tuple[int, ...], size: tuple[int, int], step: int) -> list[Box]:
    """Windows of one size, from the top left of a frame to the bottom right."""
    return [
        (row, col, row + size[0], col + size[1])
        for row in range(0, shape[0] - size[0] + 1, step)
        for col in range(0, shape[1] - size[1] + 1, step)
    ]


def rnmf_score(frames: Array, sparsity: float = SPARSITY) -> float:
    """The Frobenius norm of the sparse term of RNMF on these frames."""
    X = as_matrix(frames)
    return float(np.linalg.norm(rnmf(X, min(2, *X.shape), sparsity, tolerance=1e-2).S))


def svd_tail_score(frames: Array, kept: int = 2) -> float:
    """The sum of the squared singular values after the first `kept`."""
    X = as_matrix(frames).astype(float)
    gram = X.T @ X if X.shape[1] < X.shape[0] else X @ X.T
    return float(np.linalg.eigvalsh(gram)[::-1][kept:].sum())


def detect_window(
    frames: Array, windows: Sequence[Box], method: Literal["rnmf", "svd"] = "rnmf"
) -> Box:
    """Algorithm 2: the window with the highest score."""
    score = rnmf_score if method == "rnmf" else svd_tail_score
    return max(windows, key=lambda window: score(frames[:, *box_slices(window)]))


def median_window(windows: Array) -> Box:
    """The typical one of a window that moves."""
    row0, col0, row1, col1 = (int(each) for each in np.floor(np.median(windows, axis=0)))
    return row0, col0, row1, col1
