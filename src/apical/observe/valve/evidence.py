"""How much each pixel of the annulus's patches looks like a leaflet."""

from typing import NamedTuple

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.observe.valve.patches import ANNULUS_PX, CENTRE, SHAPE, as_one_image
from apical.observe.valve.rnmf import rnmf
from apical.observe.valve.window import as_matrix

_THICKEST_PX = 11
_SPARSITY = 0.1
_FAINTEST_GREY = 6.0
"""Ridges are scaled by the leaflets' brightness, which is taken to be at least this."""
_LEAST_FLOOR, _NOISE_MARGIN = 0.2, 1.5
_HEIGHTS_PX = CENTRE[0] - np.arange(SHAPE[0])
_CLUTTER_SHARE = (0.7 * np.clip((_HEIGHTS_PX[::2, None] - 6) / 8, 0, 1)).astype(np.float32)
"""How much of the low-rank part is taken away in each row. A shut valve is low-rank too, so
nothing is taken near the annulus, and a leaflet at rest in mid-diastole must keep some."""
_WEIGHT_BY_BLOOD = np.interp(np.arange(256), (50, 255), (40, 255)).astype(np.uint8)
"""Walls are dimmed gradually and not erased, since the outline may be some pixels off."""
_ORIFICE = np.s_[
    :, 15:50:2, round(CENTRE[1] - ANNULUS_PX / 3) : round(CENTRE[1] + ANNULUS_PX / 3) : 3
]
"""A sample of the pixels that hold only blood or leaflet."""


class Evidence(NamedTuple):
    """Images in the shape of the patches, all uint8."""

    ridges: Array
    """The grey by which each thin structure stands out from its surroundings."""
    strength: Array
    """From 0 to 255: the ridges that move and lie in the blood."""
    speckle: float
    """The strength that speckle reaches."""

    @property
    def floor(self) -> float:
        """Only what is stronger than this speaks for a leaflet, however clean the blood is."""
        return max(self.speckle, 255 * _LEAST_FLOOR)


def leaflet_evidence(patches: Array, labels: Array) -> Evidence:
    """The evidence in a few beats of grey patches, given the ventricle's labels on them.

    Clutter and chordae stay put on the patch, so RNMF puts them in its low-rank part. What is left,
    the sparse term, is the leaflets.
    """
    smooth = cv2.GaussianBlur(as_one_image(patches), (5, 5), 0.9)
    ridges = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, np.ones((_THICKEST_PX,) * 2, np.uint8))
    contrast = max(
        float(np.percentile(ridges.reshape(patches.shape)[_ORIFICE], 97)), _FAINTEST_GREY
    )

    coarse = cv2.resize(ridges, None, fx=0.5, fy=0.5).reshape(len(patches), SHAPE[0] // 2, -1)
    factors = rnmf(as_matrix(coarse), 1, _SPARSITY * contrast, tolerance=1e-2)
    still = factors.H.reshape(-1, 1, 1) * (factors.W.reshape(coarse.shape[1:]) * _CLUTTER_SHARE)
    clutter = cv2.resize(cv2.convertScaleAbs(as_one_image(still)), None, fx=2, fy=2)
    moving = cv2.convertScaleAbs(cv2.subtract(ridges, clutter), alpha=255 / contrast)

    low, middle = np.percentile(moving.reshape(patches.shape)[_ORIFICE], (20, 50))
    speckle = float(middle + _NOISE_MARGIN * (middle - low))
    blood = as_one_image((labels == CAVITY) | (labels == ATRIUM)).view(np.uint8) * np.uint8(255)
    weights = cv2.LUT(cv2.blur(blood, (9, 5)), _WEIGHT_BY_BLOOD)
    strength = cv2.multiply(moving, weights, scale=1 / 255)
    return Evidence(ridges.reshape(patches.shape), strength.reshape(patches.shape), speckle)
