"""Distances between two masks' borders, in the units of their spacing."""

from typing import NamedTuple

import cv2
import numpy as np

from apical.core.arrays import Array, Spacing

_PAIRS_AT_ONCE = 2**16


class BorderDistances(NamedTuple):
    """Both summaries of the same distances."""

    hd95: float
    """The 95th percentile of the distances of both directions, pooled."""
    mean: float
    """The average of the two directions' means: the RNMF paper's MAD."""


def border_distances(predicted: Array, truth: Array, spacing: Spacing) -> BorderDistances:
    """How far apart two borders lie. An empty mask counts as the image's diagonal."""
    ours, theirs = _border(predicted) * spacing, _border(truth) * spacing
    if not len(ours) or not len(theirs):
        diagonal = float(np.hypot(*np.multiply(truth.shape, spacing)))
        return BorderDistances(diagonal, diagonal)
    there, back = _nearest_distances(ours, theirs)
    pooled = float(np.percentile(np.r_[there, back], 95))
    return BorderDistances(pooled, float(np.mean(there) + np.mean(back)) / 2)


def _nearest_distances(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """From each of our points to the nearest of theirs, and back.

    A border has a thousand points or so, and trying every pair, a block at a time, is quick.
    """
    there, back = [], np.full(len(theirs), np.inf)
    step = max(1, _PAIRS_AT_ONCE // len(theirs))
    for start in range(0, len(ours), step):
        rows, cols = ours[start : start + step].T[..., None]
        squares = np.square(rows - theirs[:, 0]) + np.square(cols - theirs[:, 1])
        there.append(squares.min(axis=1))
        back = np.minimum(back, squares.min(axis=0))
    return np.sqrt(np.concatenate(there)), np.sqrt(back)


def _border(mask: Array) -> Array:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    core = cv2.erode(mask.astype(np.uint8), cross, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return np.argwhere(mask & (core == 0))
