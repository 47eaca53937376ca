"""Convex hulls and resizing of masks."""

import cv2
import numpy as np

from apical.core.arrays import Array


def hull_corners(mask: Array) -> Array:
    """(corner, 2): the (x, y) corners of the convex hull of a mask that is not empty."""
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.convexHull(np.concatenate(contours))[:, 0]


def filled_hull(mask: Array) -> Array:
    """A mask's convex hull, as a bool mask."""
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, hull_corners(mask), 1)
    return hull.view(bool)


def resized(mask: Array, shape: tuple[int, ...]) -> Array:
    """A bool mask on a grid of `shape`, with smooth edges."""
    return np.asarray(cv2.resize(mask.view(np.uint8) * np.uint8(255), shape[::-1]) > 127)


def disc(radius: int) -> Array:
    """A round kernel for morphology."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
