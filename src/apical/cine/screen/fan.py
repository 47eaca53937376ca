"""Find the ultrasound fan among banners, text, rulers and the ECG."""

from itertools import product

import cv2
import numpy as np

from apical.cine.screen.geometry import fit_fan
from apical.cine.screen.hull import filled_hull, resized
from apical.cine.screen.inputs import FAN_SIDE, fan_input, summary
from apical.cine.screen.networks import marked
from apical.cine.screen.tissue import ultrasound_sample
from apical.core.arrays import Array

_GRID, _LEAST_SIDE = 2 * FAN_SIDE, 32
_GOOD_FIT = 0.97
"""A shape that overlaps its fitted fan less than this is kept as the network marked it."""
_LEAST_AREA, _LEAST_PANE = 0.02, 0.4
"""A picture's least share of the screen, and of the largest picture. Less is a thumbnail."""


def find_sector(frames: Array) -> Array:
    """A bool mask, (row, column), of the fan; the whole frame where there is none.

    Several pictures on one screen give as many parts, which do not touch.
    """
    shape = frames.shape[1:]
    if min(shape) < _LEAST_SIDE:
        return np.ones(shape, bool)
    chosen, _ = ultrasound_sample(frames)
    fans, middles = _marks(fan_input(summary([_squeezed(frames[index]) for index in chosen])))
    panes = _panes(fans, middles)
    if not panes:
        return np.ones(shape, bool)
    if len(panes) > 1:
        return resized(np.any(panes, axis=0), shape)
    fan, overlap = fit_fan(panes[0], shape)
    if fan and overlap > _GOOD_FIT:
        return fan.contains(*map(np.arange, shape))
    return resized(filled_hull(panes[0]), shape)


def _squeezed(frame: Array) -> Array:
    """A frame on the network's grid. Halving is OpenCV's quick way to average."""
    side = FAN_SIDE * (4 if max(frame.shape) > 3 * FAN_SIDE else 2)
    image = cv2.resize(frame, (side, side))
    while len(image) > FAN_SIDE:
        image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)
    return image


def _marks(image: Array) -> list[Array]:
    """Bool masks of the fans and of their middles.

    The network sees all four flips, so a flipped clip gets the flipped masks.
    """
    flips = list(product((1, -1), repeat=2))
    logits = marked("fan", np.stack([image[::down, ::across] for down, across in flips]))
    upright = [
        each[:, ::down, ::across] for each, (down, across) in zip(logits, flips, strict=True)
    ]
    return [cv2.resize(each, (_GRID, _GRID)) > 0 for each in np.mean(upright, axis=0)]


def _panes(fans: Array, middles: Array) -> list[Array]:
    """A mask for each picture: the marked parts that hold a middle, shared out by the nearest."""
    _, seeds, stats, _ = cv2.connectedComponentsWithStats((middles & fans).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    cores = [seeds == 1 + at for at in np.flatnonzero(areas > _LEAST_PANE * areas.max(initial=0))]
    _, parts = cv2.connectedComponents(fans.view(np.uint8), connectivity=4)
    fans = np.isin(parts, parts[np.any(cores, axis=0)]) if cores else fans
    if fans.mean() < _LEAST_AREA:
        return []
    if len(cores) < 2:
        return [fans]
    away = np.array(
        [cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 3) for core in cores]
    )
    nearest, second = np.sort(away, axis=0)[:2]
    return [fans & (each == nearest) & (second - nearest > 4) for each in away]
