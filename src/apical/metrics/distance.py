"""Distances between two masks' borders, in the units of their spacing."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from apical.core.arrays import Array, Spacing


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
    there, back = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    pooled = float(np.percentile(np.r_[there, back], 95))
    return BorderDistances(pooled, float(np.mean(there) + np.mean(back)) / 2)


def _border(mask: Array) -> Array:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    core = cv2.erode(mask.astype(np.uint8), cross, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return np.argwhere(mask & (core == 0))
