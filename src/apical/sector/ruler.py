"""Find the marks of the depth ruler. Only their positions are kept, never the pixels round them."""

import cv2
import numpy as np

from apical.core.arrays import Array, spread_indices

_FEWEST_MARKS, _MOST_CANDIDATES = 5, 120


def find_ruler(frames: Array, sector: Array) -> Array:
    """(mark, 2): the longest evenly spaced, steep row of small still dots outside the sector."""
    still = frames[spread_indices(len(frames), 4)].min(0)
    side = max(5, len(still) // 40) | 1
    raised = cv2.morphologyEx(still, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats(
        ((raised > 40) & ~sector).view(np.uint8)
    )
    # A mark is a solid dot or a level dash, and a letter is neither.
    width, height, area = stats[1:, 2:].T
    dots = centres[1:, ::-1][
        (height <= side / 2) & (width <= 2 * side) & (area >= 0.6 * width * height)
    ]
    dots = dots[dots[:, 0].argsort()] if len(dots) <= _MOST_CANDIDATES else dots[:0]
    best = np.zeros((0, 2))
    for index, first in enumerate(dots):
        for step in dots[index + 1 :] - first:
            if side < step[0] < len(still) / _FEWEST_MARKS and abs(step[1]) < 1.2 * step[0]:
                best = max(best, _series(dots, first, step), key=len)
    return best if len(best) >= _FEWEST_MARKS else best[:0]


def _series(dots: Array, first: Array, step: Array) -> Array:
    marks = [first]
    while True:
        misses = np.abs(dots - marks[-1] - step).max(1)
        if misses.min() > 1.6:
            return np.array(marks)
        marks.append(dots[misses.argmin()])
        step = (marks[-1] - first) / (len(marks) - 1)
