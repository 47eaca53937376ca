"""What the likeness of frames says about the beats, apart from any outline.

An appearance is (time, axis): coordinates that lie close together for frames that look alike.
"""

from itertools import pairwise

import numpy as np

from apical.core.arrays import Array, spread_indices
from apical.core.measurement import Span

_AXES, _FITTED_FRAMES, _CUT_REACH = 16, 64, 40


def appearance_of(thumbnails: Array) -> Array:
    """Each frame's place along the main directions in which the clip's pictures differ."""
    frames = _standardised(thumbnails)
    frames -= frames.mean(0)
    fitted = frames[spread_indices(len(frames), _FITTED_FRAMES)]
    strengths, mixes = np.linalg.eigh(fitted @ fitted.T)
    axes = fitted.T @ (mixes / np.sqrt(strengths.clip(min=1e-6)))[:, ::-1][:, :_AXES]
    return np.asarray(frames @ axes)


def gap_between_ends(appearance: Array) -> tuple[float, float]:
    """How unlike the last frame is to the first: over the largest step, and over the widest gap."""
    some = appearance[spread_indices(len(appearance), _FITTED_FRAMES)]
    gap, steps = appearance[-1] - appearance[0], np.diff(appearance, axis=0)
    scales = np.array([np.linalg.norm(steps, axis=1).max(), _distances(some, some).max()])
    in_steps, in_all = (np.linalg.norm(gap) / (scales + 1e-9)).tolist()
    return in_steps, in_all


def loop_seam(appearance: Array) -> int | None:
    """The frame before which a loop's pictures jump, because its recording began there."""
    steps = np.linalg.norm(appearance - np.roll(appearance, 1, axis=0), axis=1)
    second, largest = np.argsort(steps)[-2:]
    return int(largest) if steps[largest] > 1.25 * steps[second] else None


def confirms(appearance: Array, span: Span) -> bool:
    """Whether a beat's ED and ES look about as unlike as any two frames round it."""
    first, last = sorted(span.frames)
    reach = (last - first) // 2
    near = appearance[max(0, first - reach) : last + reach + 1]
    near = near[spread_indices(len(near), _FITTED_FRAMES)]
    apart = np.linalg.norm(appearance[first] - appearance[last])
    return bool(apart > 0.5 * _distances(near, near).max())


def longest_take(thumbnails: Array) -> slice:
    """The longest stretch of frames in which the picture never cuts to another.

    At a cut, no frame before it resembles any frame after. A heartbeat or a fade comes back.
    """
    appearance = _standardised(thumbnails)
    steps = np.linalg.norm(np.diff(appearance, axis=0), axis=1)
    edges = [0]
    for cut in 1 + np.flatnonzero(steps > 3 * np.median(steps) if len(steps) > 8 else []):
        before, after = appearance[max(0, cut - _CUT_REACH) : cut], appearance[cut:][:_CUT_REACH]
        spread = max(_distances(each, each).max() for each in (before, after))
        if _distances(before, after).min() > spread:
            edges.append(int(cut))
    return slice(*max(pairwise([*edges, len(appearance)]), key=lambda pair: pair[1] - pair[0]))


def _standardised(thumbnails: Array) -> Array:
    """Each picture as a unit vector, whatever its gain and black level."""
    frames = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    frames -= frames.mean(1, keepdims=True)
    return np.asarray(frames / (np.linalg.norm(frames, axis=1, keepdims=True) + 1e-6))


def _distances(some: Array, others: Array) -> Array:
    return np.asarray(np.linalg.norm(some[:, None] - others, axis=2))
