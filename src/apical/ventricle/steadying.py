"""Take the frame-to-frame jitter out of the network's scores.

Jitter inflates EF, because ED and ES are the extremes of the volume curve. A parabola fitted
through each frame's neighbours removes it without flattening those extremes, as a mean would.
"""

import numpy as np

from apical.core.arrays import Array
from apical.core.labels import CAVITY

_WINDOWS = ((14, 9), (8, 7), (4, 5))
"""The window to use where half a beat lasts at least so many frames."""


def steadied_scores(scores: Array, confidence: Array) -> Array:
    """Scores of shape (time, class, row, column), smoothed along time as far as the rate allows.

    Frames of low confidence weigh less, so that their neighbours bridge them.
    """
    count = len(scores)
    half_beat = _half_beat(np.count_nonzero(scores[:, CAVITY] == 255, axis=(1, 2)))
    window = next((size for least, size in _WINDOWS if half_beat >= least and count > size), 0)
    if not window:
        return scores
    firsts = (np.arange(count) - window // 2).clip(0, count - window)
    members = firsts[:, None] + np.arange(window)
    offsets = members - np.arange(count)[:, None]
    weights = np.exp(-np.square(offsets / window)) / (1.03 - confidence[members])
    design = weights[..., None] * offsets[..., None] ** np.arange(3.0)
    kernels = (np.linalg.pinv(design)[:, 0] * weights).astype(np.float32)
    smooth, flat = np.empty_like(scores), scores.reshape(count, -1)
    for frame, kernel, first in zip(smooth, kernels, firsts, strict=True):
        fitted = (kernel @ flat[first : first + window].astype(np.float32)).reshape(frame.shape)
        # The best class must stand at 255 again.
        frame[:] = np.maximum(fitted + (255.5 - fitted.max(0)), 0)
    return smooth


def _half_beat(areas: Array) -> float:
    """How many frames the cavity's area usually stays on one side of its median."""
    crossings = np.flatnonzero(np.diff(areas > np.median(areas))) + 1
    runs = np.diff(np.r_[0, crossings, len(areas)])
    if len(runs) == 3:
        # A loop's first and last run are one, wherever it starts.
        runs = np.array([runs[0] + runs[2], runs[1]])
    return float(np.percentile(np.repeat(runs, runs), 35))
