"""Trace the cavity's wall, from one hinge point round the apex to the other.

An outline is (POINTS, 2): (row, column) in the clip's pixels, starting at the septal hinge. It is
closed by the straight line across the annulus. A frame with no outline is all NaN.
"""

from dataclasses import replace

import cv2
import numpy as np

from apical.cine.crop import Crop
from apical.cine.scores import labels_from_scores
from apical.core.arrays import Array, Spacing, bounding_box, box_slices
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.core.segmentation import Segmentation
from apical.core.turning import turned_anatomy

POINTS = 65
_FINENESS = 3
_FEWEST_PIXELS = 12
_SWAPPED = np.array([0, ATRIUM, 0, CAVITY], np.uint8)


def trace_clip(anatomy: Segmentation, pixel: Spacing, *, atrium: bool = False) -> Array:
    """Every frame's outline: from the network's scores, finer than a pixel, where they exist.

    With `atrium`, the outline runs from hinge to hinge round the atrium instead.
    """
    if anatomy.on_its_side:
        return trace_clip(turned_anatomy(anatomy), pixel[::-1], atrium=atrium)[..., ::-1]
    evidence, (rows, cols) = anatomy.evidence, anatomy.labels.shape[1:]
    crop = Crop(
        evidence.box if evidence else (0, 0, rows, cols), anatomy.apex_down, anatomy.mirrored
    )
    if evidence:
        rows, cols = (size * (1 if atrium else _FINENESS) for size in evidence.scores.shape[2:])
        frames = (labels_from_scores(scores, rows, cols) for scores in evidence.scores)
    else:
        frames = (labels for labels in crop.upright(anatomy.labels))
    if atrium:
        # Upside down and with the labels swapped, an atrium is traced as a ventricle is.
        frames = (_SWAPPED[labels[::-1]] for labels in frames)
        crop = replace(crop, apex_down=not crop.apex_down)
    row0, col0, row1, col1 = crop.box
    fine_pixel = ((row1 - row0) / rows * pixel[0], (col1 - col0) / cols * pixel[1])
    return crop.to_clip(np.stack([trace(labels, fine_pixel) for labels in frames]), rows, cols)


def trace(labels: Array, pixel: Spacing) -> Array:
    """The outline in one upright label image."""
    cavity = labels == CAVITY
    box = bounding_box(cavity)
    if box is None:
        return np.full((POINTS, 2), np.nan)
    corner = np.maximum(np.subtract(box[:2], 2), 0)
    near = box_slices((corner[0], corner[1], box[2] + 2, box[3] + 2))
    mask = np.ascontiguousarray(cavity[near]).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len)
    if len(contour) < _FEWEST_PIXELS:
        return np.full((POINTS, 2), np.nan)
    border = contour[::-1, 0, ::-1]
    points = _edge_of_pixels(border, cv2.contourArea(contour))
    start, end = _wall_span(labels[near], border, points * pixel)
    wall = points[np.arange(start, end + 1) % len(points)]
    return np.asarray(resample(wall, pixel) + corner)


def resample(wall: Array, pixel: Spacing) -> Array:
    """`POINTS` points, evenly spaced along a line of any number."""
    along = np.r_[0, np.hypot(*(np.diff(wall, axis=0) * pixel).T).cumsum()]
    places = np.linspace(0, along[-1], POINTS)
    return np.stack([np.interp(places, along, axis) for axis in wall.T], axis=1)


def rasterise(outline: Array, shape: tuple[int, ...]) -> Array:
    """The pixels whose centres lie inside a closed polygon of (row, column) points."""
    start, end = outline, np.roll(outline, -1, axis=0)
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((start[:, 0] <= rows) != (end[:, 0] <= rows))
    start, end = start[edge], end[edge]
    col = start[:, 1] + (row - start[:, 0]) * (end[:, 1] - start[:, 1]) / (end[:, 0] - start[:, 0])
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.add.at(crossings, (row, np.ceil(col).clip(0, shape[1]).astype(int)), 1)
    return np.asarray(crossings.cumsum(1, dtype=np.uint8)[:, :-1] % 2 == 1)


def crosses_itself(outline: Array) -> bool:
    """Whether two edges of an outline's wall cross each other."""
    starts, steps = outline[:-1], np.diff(outline, axis=0)

    def sides(points: Array) -> Array:
        away = points[None] - starts[:, None]
        return np.asarray(steps[:, None, 0] * away[..., 1] - steps[:, None, 1] * away[..., 0])

    straddles = sides(starts) * sides(outline[1:]) < -1e-9
    return bool((straddles & straddles.T).any())


def _edge_of_pixels(border: Array, area: float) -> Array:
    """Border pixels' centres, smoothed and moved out until they enclose the pixels' whole area."""
    wrapped = np.concatenate([border[-2:], border, border[:2]]).astype(float)
    points = (wrapped[1:-3] + 2 * wrapped[2:-2] + wrapped[3:-1]) / 4
    tangents = wrapped[4:] - wrapped[:-4]
    normals = tangents[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*tangents.T), 1e-6)[:, None]
    ahead = np.concatenate([points[1:], points[:1]])
    enclosed = abs((points[:, 0] * ahead[:, 1] - points[:, 1] * ahead[:, 0]).sum()) / 2
    pixel_count = area + len(border) / 2 + 1  # Pick's theorem.
    perimeter = np.hypot(*(ahead - points).T).sum()
    return np.asarray(points + normals * (pixel_count - enclosed) / (perimeter + np.pi / 2))


def _wall_span(labels: Array, border: Array, points: Array) -> tuple[int, int]:
    """Where, along the clockwise border, the wall starts and ends.

    The annulus is where the cavity meets the atrium; with no atrium, where it has no myocardium.
    With neither, both hinges are put where the long axis leaves the lower end.
    """

    def beside(label: int, reach: int) -> Array:
        grown = cv2.dilate(
            (labels == label).view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)
        )
        return np.asarray(grown[border[:, 0], border[:, 1]] > 0)

    annulus = beside(ATRIUM, 1)
    if annulus.sum() < 3:
        walled = beside(MYOCARDIUM, 2)
        lower = points[:, 0] > points[:, 0].mean()
        annulus = ~walled & lower & (walled.mean() > 0.4)
    touching = np.flatnonzero(annulus)
    if len(touching) < 3:
        centred = points - points.mean(0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, 1]
        base = int(
            (centred @ axis / (np.hypot(*centred.T) + 1e-9) * np.copysign(1, axis[0])).argmax()
        )
        return base, base + len(points)
    gaps = np.diff(touching, append=touching[0] + len(points))
    start = int(touching[gaps.argmax()])
    return start, start + int(gaps.max())
