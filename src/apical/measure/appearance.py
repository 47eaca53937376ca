"""What the likeness of frames says about the beats, apart from any outline.

An appearance is (time, axis): coordinates that lie close together for frames that look alike.
"""

from itertools import pairwise

import numpy as np

from apical.core.arrays import Array, spread_indices
from apical.core.measurement import Span

_AXES, _FITTED_FRAMES, _CUT_REACH = 16, 64, 40
_REPEAT = 0.15
"""The share of a usual step by which compression may change a picture that is shown again."""


def appearance_of(thumbnails: Array) -> Array:
    """Each frame's place along the main directions in which the clip's pictures differ."""
    frames = _standardised(thumbnails)
    frames -= frames.mean(0)
    fitted = frames[spread_indices(len(frames), _FITTED_FRAMES)]
    strengths, mixes = np.linalg.eigh(fitted @ fitted.T)
    axes = fitted.T @ (mixes / np.sqrt(strengths.clip(min=1e-6)))[:, ::-1][:, :_AXES]
    return np.asarray(frames @ axes)


def picture_steps(appearance: Array) -> Array:
    """(time,): how unlike each frame is to the one before it, and the first to the last."""
    return np.asarray(np.linalg.norm(appearance - np.roll(appearance, 1, axis=0), axis=1))


def new_pictures(appearance: Array) -> Array:
    """For each frame, whether it is more than a repeat of the last, as a screen recording holds."""
    steps = picture_steps(appearance)[1:]
    if not steps.any():
        return np.ones(len(appearance), bool)
    # Half of all the change comes in steps of this size or more, however many repeats there are.
    ordered = np.sort(steps)
    usual = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    return np.concatenate([[True], steps > _REPEAT * usual])


def widest_gap(appearance: Array) -> float:
    """How unlike the two least alike frames are."""
    some = appearance[spread_indices(len(appearance), _FITTED_FRAMES)]
    squares = np.square(some).sum(1)
    return float(np.sqrt(max(0, (squares[:, None] + squares - 2 * some @ some.T).max())))


def confirms(appearance: Array, span: Span) -> bool:
    """Whether a beat's ED and ES look about as unlike as any two frames round it."""
    first, last = sorted(span.frames)
    reach = (last - first) // 2
    near = appearance[max(0, first - reach) : last + reach + 1]
    apart = np.linalg.norm(appearance[first] - appearance[last])
    return bool(apart > 0.5 * widest_gap(near))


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
