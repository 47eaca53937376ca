"""What the network is taught about where a wall cannot be seen."""

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.training.network import VISIBILITY_STRIDE

_BAND = np.ones((9, 9), np.uint8)
_HIDDEN_CONTRAST, _SEEN_CONTRAST = 2.0, 14.0
"""Grey levels by which a wall stands out from the blood beside it."""


def visibility_target(images: Array, labels: Array, covered: Array) -> Array:
    """(frame, 2, row, column) on a coarse grid: how far the wall is hidden, and where it lies.

    A wall is hidden where a simulated artefact has `covered` it, and also where the picture shows
    no step from blood to muscle. The second rule lets the network learn from real dropouts, which
    nobody has labelled.
    """
    size = (images.shape[2] // VISIBILITY_STRIDE, images.shape[1] // VISIBILITY_STRIDE)

    def coarse(values: Array) -> Array:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    def local_mean(image: Array, mask: Array) -> Array:
        total, weight = (cv2.GaussianBlur(coarse(each), (5, 5), 1) for each in (image * mask, mask))
        return total / (weight + 1e-4)

    targets = []
    for image, soft in zip(images, labels, strict=True):
        small = cv2.resize(image, soft.shape[1::-1], interpolation=cv2.INTER_AREA)
        cavity, atrium = ((soft[..., k - 1] > 127).view(np.uint8) for k in (CAVITY, ATRIUM))
        wall = cv2.dilate(cavity, _BAND) & (1 - cavity) & (1 - atrium)
        contrast = local_mean(small, wall) - local_mean(small, cavity)
        faint = (_SEEN_CONTRAST - contrast) / (_SEEN_CONTRAST - _HIDDEN_CONTRAST)
        targets.append((np.maximum(faint.clip(0, 1), coarse(covered)), coarse(wall)))
    return np.array(targets, np.float32)
