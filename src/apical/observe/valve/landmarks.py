"""Algorithm 4: the apex and the hinge points, and their tracking by optical flow."""

from itertools import pairwise

import cv2
import numpy as np

from apical.core.arrays import Array

_THIRD = 2
"""The paper takes the third row or column, to skip stray pixels."""


def apical_point(frame: Array, inside: Array) -> Array:
    """Steps 2 to 7: the first gap below the middle of the topmost tissue, as (row, column)."""
    block = len(frame) // 3 | 1
    weights = inside.astype(np.float32)
    local = cv2.blur(frame * weights, (block, block)) / (cv2.blur(weights, (block, block)) + 1e-6)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    tissue = cv2.morphologyEx(((frame > local) & inside).view(np.uint8), cv2.MORPH_CLOSE, disc)
    rows = np.flatnonzero(tissue.any(1))
    if len(rows) <= _THIRD:
        return np.full(2, np.nan)
    row = rows[_THIRD]
    col = int(_midpoint(tissue[row]))
    return np.array([row + tissue[row:, col].argmin(), col], float)


def hinge_points(valve: Array) -> Array:
    """Steps 9 to 12: the left and the right end of a valve mask, as (row, column)."""
    cols = np.flatnonzero(valve.any(0))
    if len(cols) <= 2 * _THIRD + 1:
        return np.full((2, 2), np.nan)
    return np.array([(_midpoint(valve[:, col]), col) for col in (cols[_THIRD], cols[-1 - _THIRD])])


def track_points(frames: Array, points: Array) -> Array:
    """Follow (row, column) points from the first uint8 frame onwards, by Farneback flow."""
    track = [points.astype(float)]
    for before, after in pairwise(frames):
        flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 2, 11, 3, 5, 1.1, 0)
        places = track[-1][None, :, ::-1].astype(np.float32)
        moves = cv2.remap(flow, places, None, cv2.INTER_LINEAR)[0]
        track.append(track[-1] + moves[:, ::-1])
    return np.stack(track)


def _midpoint(line: Array) -> float:
    places = np.flatnonzero(line)
    return float(places[0] + places[-1]) / 2
