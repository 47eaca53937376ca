"""Algorithm 2: find the window in which motion is least like a low-rank cycle."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from apical.core.arrays import Array, Box, box_slices
from apical.core.errors import ApicalError
from apical.observe.valve.rnmf import rnmf

type WindowScore = Literal["rnmf", "svd"]
SPARSITY = 0.2
"""Lambda, for pixels from 0 to 1."""


def as_matrix(frames: Array) -> Array:
    """The paper's X: a column for each frame."""
    return frames.reshape(len(frames), -1).T


def window_size(depth: int) -> tuple[int, int]:
    """About the valve's size, as (rows, columns), in a sector of this depth on square pixels."""
    return max(1, round(0.18 * depth)), max(1, round(0.22 * depth))


def all_windows(shape: tuple[int, ...], size: tuple[int, int], step: int) -> list[Box]:
    """Windows of one size, from the top left of a frame to the bottom right."""
    return [
        (row, col, row + size[0], col + size[1])
        for row in range(0, shape[0] - size[0] + 1, step)
        for col in range(0, shape[1] - size[1] + 1, step)
    ]


def valve_sized_windows(shape: tuple[int, ...]) -> list[Box]:
    """Algorithm 2's candidates in a sector of this shape, a quarter of their height apart."""
    rows, cols = window_size(shape[0])
    return all_windows(shape, (rows, min(cols, shape[1])), max(1, rows // 4))


def rnmf_score(frames: Array, sparsity: float = SPARSITY) -> float:
    """The Frobenius norm of the sparse term of RNMF on these frames."""
    X = as_matrix(frames)
    return float(np.linalg.norm(rnmf(X, min(2, *X.shape), sparsity, tolerance=1e-2).S))


def svd_tail_score(frames: Array, kept: int = 2) -> float:
    """The sum of the squared singular values after the first `kept`."""
    X = as_matrix(frames).astype(float)
    gram = X.T @ X if X.shape[1] < X.shape[0] else X @ X.T
    return float(np.linalg.eigvalsh(gram)[::-1][kept:].sum())


def detect_window(frames: Array, windows: Sequence[Box], method: WindowScore = "rnmf") -> Box:
    """Algorithm 2: the window with the highest score."""
    if method not in ("rnmf", "svd"):
        raise ApicalError(f"expected the window's score 'rnmf' or 'svd', found {method!r}")
    score = rnmf_score if method == "rnmf" else svd_tail_score
    return max(windows, key=lambda window: score(frames[:, *box_slices(window)]))


def fill_window(mask: Array, window: Box, small: Array) -> None:
    """Write each frame of `small`, a bool mask of the window on another grid, into `mask`."""
    for found, out in zip(small, mask[:, *box_slices(window)], strict=True):
        out[:] = cv2.resize(found * np.uint8(255), out.shape[::-1]) > 127


def median_window(windows: Array) -> Box:
    """The typical one of a window that moves."""
    row0, col0, row1, col1 = (int(each) for each in np.floor(np.median(windows, axis=0)))
    return row0, col0, row1, col1
