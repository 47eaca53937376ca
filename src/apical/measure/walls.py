"""The wall's six segments, and whether each was seen or guessed."""

import cv2
import numpy as np

from apical.core.arrays import Array

SEGMENTS = 6
GUESSED = 0.6
"""A segment is shown as guessed where the network rates it as more hidden than this."""
_LEVELS = ("basal", "mid", "apical")


def segment_names(walls: tuple[str, str]) -> list[str]:
    """The segments in the outline's order, from one hinge round the apex to the other."""
    first, second = walls
    return [f"{at} {first}" for at in _LEVELS] + [f"{at} {second}" for at in _LEVELS[::-1]]


def segment_of_points(points: int) -> Array:
    """For each point of an outline, the index of its segment. All six are equally long."""
    return np.arange(points) * SEGMENTS // points


def hidden_by_segment(hidden: Array) -> Array:
    """How far each segment is hidden, from (frame, point) values of the frames that count."""
    index = segment_of_points(hidden.shape[1])
    return np.bincount(index, hidden.mean(0)) / np.bincount(index)


def worst_neighbours(by_segment: Array) -> float:
    """The level that two neighbouring segments both reach."""
    return float(np.minimum(by_segment[:-1], by_segment[1:]).max())


def room_in_fan(points: Array, fan: Array) -> Array:
    """Each (row, column) point's distance from the fan's edge, in pixels; negative outside it."""
    corners = fan.astype(np.float32)
    room = [cv2.pointPolygonTest(corners, each, True) for each in points.reshape(-1, 2).tolist()]
    return np.reshape(room, points.shape[:-1])
