"""Take the frame-to-frame jitter out of the network's scores.

Jitter inflates EF, because ED and ES are the extremes of the volume curve. A parabola fitted
through each frame's neighbours removes it without flattening those extremes, as a mean would.
"""

import numpy as np

from apical.core.arrays import Array
from apical.core.labels import CAVITY
from apical.measure.turns import half_period

_SHARE, _WIDEST = 0.3, 15
"""The parabola spans this share of a beat, and at most so many frames."""
_FEWEST_FRAMES = 14
"""A beat of fewer frames is left as it is, since even five of them span too much of it."""
_JUMP = 1.5
"""A step that is this many times any other is where the recording began."""


def steadied_scores(scores: Array, confidence: Array) -> Array:
    """Scores of shape (time, class, row, column), smoothed along time as far as the rate allows."""
    cavities = scores[:, CAVITY] == 255
    steps = np.count_nonzero(cavities != np.roll(cavities, 1, axis=0), axis=(1, 2))
    members, kernels = smoothing(np.count_nonzero(cavities, axis=(1, 2)), steps, confidence)
    if members.shape[1] == 1:
        return scores
    smooth, flat = np.empty_like(scores), scores.reshape(len(scores), -1)
    for frame, kernel, around in zip(smooth, kernels, members, strict=True):
        # Not `@`: its threads would spin afterwards, and take the cores from the next step.
        fitted = np.einsum("t,tp->p", kernel, flat[around].astype(np.float32)).reshape(frame.shape)
        # The best class must stand at 255 again.
        frame[:] = np.maximum(fitted + (255.5 - fitted.max(0)), 0)
    return smooth


def smoothing(sizes: Array, steps: Array, confidence: Array) -> tuple[Array, Array]:
    """For each frame, the frames that its smooth value is made from, and their weights.

    `steps` says how much the cavity changes on the way to each frame, and to the first from the
    last. The clip is read round, and is parted only where it jumps, so the frame at which a loop
    starts plays no part. Frames of low confidence weigh less, so that their neighbours bridge them.
    """
    count, frames = len(sizes), np.arange(len(sizes))
    joined = count > 2 and steps.max() <= _JUMP * np.sort(steps)[-2]
    start = 0 if joined else int(steps.argmax())
    beat = 2 * half_period(np.roll(sizes, -start), joined=joined)
    window = min(2 * int(_SHARE * beat / 2) + 1, _WIDEST)
    if beat < _FEWEST_FRAMES:
        return frames[:, None], np.ones((count, 1), np.float32)
    places = (frames - start) % count
    firsts = places - window // 2
    around = (firsts if joined else firsts.clip(0, count - window))[:, None] + np.arange(window)
    members, offsets = (around + start) % count, around - places[:, None]
    weights = np.exp(-np.square(offsets / window)) / (1.03 - confidence[members])
    design = weights[..., None] * offsets[..., None] ** np.arange(3)
    kernels = np.linalg.solve(design.mT @ design, design.mT)[:, 0] * weights
    return members, kernels.astype(np.float32)
