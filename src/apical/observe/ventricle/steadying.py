"""Take the frame-to-frame jitter out of the network's scores.

Jitter inflates EF, because ED and ES are the extremes of the volume curve. A parabola fitted
through each frame's neighbours removes it without flattening those extremes, as a mean would.
"""

import numpy as np

from apical.core.arrays import Array
from apical.core.labels import CAVITY

_WINDOWS = ((18, 9), (11, 7), (7, 5))
"""The window to use where half a beat lasts at least so many frames."""


def steadied_scores(scores: Array, confidence: Array) -> Array:
    """Scores of shape (time, class, row, column), smoothed along time as far as the rate allows.

    Frames of low confidence weigh less, so that their neighbours bridge them.
    """
    count = len(scores)
    cavities = scores[:, CAVITY] == 255
    steps = np.count_nonzero(cavities != np.roll(cavities, 1, axis=0), axis=(1, 2))
    # Where a clip's end joins its start it is read round, so its starting frame plays no part.
    joined = count > 2 and steps[0] <= 1.5 * steps[1:].max()
    half_beat = _half_beat(np.count_nonzero(cavities, axis=(1, 2)), joined)
    window = next((size for least, size in _WINDOWS if half_beat >= least and count > size), 0)
    if not window:
        return scores
    firsts = np.arange(count) - window // 2
    members = (firsts if joined else firsts.clip(0, count - window))[:, None] + np.arange(window)
    offsets = members - np.arange(count)[:, None]
    weights = np.exp(-np.square(offsets / window)) / (1.03 - confidence[members % count])
    design = weights[..., None] * offsets[..., None] ** np.arange(3.0)
    kernels = (np.linalg.pinv(design)[:, 0] * weights).astype(np.float32)
    smooth, flat = np.empty_like(scores), scores.reshape(count, -1)
    for frame, kernel, around in zip(smooth, kernels, members % count, strict=True):
        # Not `@`: its threads would spin afterwards, and take the cores from the next step.
        fitted = np.einsum("t,tp->p", kernel, flat[around].astype(np.float32)).reshape(frame.shape)
        # The best class must stand at 255 again.
        frame[:] = np.maximum(fitted + (255.5 - fitted.max(0)), 0)
    return smooth


def _half_beat(areas: Array, joined: bool) -> float:
    """How many frames the cavity's area usually stays on one side of its median."""
    crossings = np.flatnonzero(np.diff(areas > np.median(areas))) + 1
    runs = np.diff(np.r_[0, crossings, len(areas)])
    if joined and len(runs) % 2 and len(runs) > 1:
        runs = np.r_[runs[0] + runs[-1], runs[1:-1]]
    elif not joined and len(runs) <= 2:
        return len(areas)  # The clip is one contraction, or one filling.
    return float(np.percentile(np.repeat(runs, runs), 35))
