"""What the screen's networks are given, in training and in use: summaries of several frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from apical.core.arrays import Array

FAN_SIDE = 128
"""Any screen is squeezed into a square of this many pixels for the fan's network."""
INK_ROWS = 384
"""No stored picture has more rows, so ink is looked for in no more."""

_GREYS = np.arange(256)
_LOGARITHM = np.rint(255 * np.log1p(_GREYS) / np.log(256)).astype(np.uint8)
_ROOT = np.rint(np.sqrt(255 * _GREYS)).astype(np.uint8)
_DETAIL = np.rint(128 + 30 * np.arcsinh((_GREYS - 128) / 4)).astype(np.uint8)
"""Stretches small differences, so that a watermark is nearly as plain as white on black."""


def summary(frames: Sequence[Array] | Array) -> Array:
    """uint8 (row, column, 4): the middle frame, and each pixel's mean, greatest and least grey.

    The mean brings out faint ink that stays. Ink that is in any one frame is in an extreme.
    """
    total = np.zeros(frames[0].shape, np.float32)
    greatest, least = frames[0].copy(), frames[0].copy()
    for frame in frames:
        cv2.accumulate(frame, total)
        np.maximum(greatest, frame, out=greatest)
        np.minimum(least, frame, out=least)
    mean = cv2.convertScaleAbs(total, alpha=1 / len(frames))
    return cv2.merge([frames[len(frames) // 2], mean, greatest, least])


def fan_input(summarised: Array) -> Array:
    """uint8 (row, column, 4): how bright a screen is and how much it changes, faint parts too."""
    _, mean, greatest, least = cv2.split(summarised)
    change = greatest - least
    floor = np.searchsorted(
        cv2.calcHist([greatest], [0], None, [256], [0, 256]).cumsum(), 0.03 * greatest.size
    )
    lit = cv2.subtract(greatest, np.full_like(greatest, floor))
    return cv2.merge(
        [mean, cv2.LUT(lit, _LOGARITHM), cv2.LUT(change, _LOGARITHM), cv2.LUT(change, _ROOT)]
    )


def ink_input(summarised: Array) -> Array:
    """uint8 (row, column, 6): the fine detail of a summary's parts, its mean and its range."""
    detail = cv2.addWeighted(summarised, 1, cv2.blur(summarised, (7, 7)), -1, 128)
    _, mean, greatest, least = cv2.split(summarised)
    return cv2.merge([*cv2.split(cv2.LUT(detail, _DETAIL)), mean, cv2.LUT(greatest - least, _ROOT)])
