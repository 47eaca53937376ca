"""The RNMF paper's own loop: the reference for tests, and the baseline for speed."""

import cv2
import numpy as np

from apical.cine.screen.fan import find_sector
from apical.core.arrays import Array, bounding_box, box_slices
from apical.core.clip import Clip


def textbook_rnmf(
    X: Array, rank: int = 2, sparsity: float = 0.2, iterations: int = 100, seed: int = 0
) -> tuple[Array, Array, Array]:
    """Multiplicative updates in float64 from a random start. Returns W, H and S."""
    X = np.ascontiguousarray(X, dtype=np.float64)
    rng = np.random.default_rng(seed)
    W, H = rng.random((len(X), rank)), rng.random((rank, X.shape[1]))
    for _ in range(iterations):
        S = np.maximum(X - W @ H - sparsity / 2, 0)
        Y = X - S
        W *= (Y @ H.T) / (W @ (H @ H.T) + 1e-12)
        H *= (W.T @ Y) / ((W.T @ W) @ H + 1e-12)
        lengths = np.linalg.norm(W, axis=0)
        W, H = W / lengths, H * lengths[:, None]
    return W, H, np.maximum(X - W @ H - sparsity / 2, 0)


def sector_matrix(clip: Clip, side: int = 256) -> Array:
    """A clip's sector on a square grid, in 0-1, as float32 with a column for each frame."""
    sector = find_sector(clip.frames)
    box = box_slices(bounding_box(sector) or (0, 0, sector.shape[0], sector.shape[1]))
    frames = [
        cv2.resize((frame * sector)[box], (side, side), interpolation=cv2.INTER_AREA)
        for frame in clip.frames
    ]
    return np.asarray(np.reshape(frames, (len(frames), -1)).T / np.float32(255))
