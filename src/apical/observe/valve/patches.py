"""Small images that ride on the mitral annulus, and the way from them back to the clip.

In a patch the annulus lies still and level, with the apex above it and the outline's first hinge
on the left. That takes out the beat's own motion and the probe's drift, and gives every heart the
same size.
"""

import cv2
import numpy as np

from apical.cine.crop import average_down
from apical.core.arrays import Array, Spacing
from apical.observe.valve.continuity import steadied

ANNULUS_PX = 48
"""The annulus's width on a patch."""
SHAPE = (64, 72)
CENTRE = (44.0, 35.5)
"""The middle of the annulus on a patch, as (row, column)."""
_ABOVE_PX, _BELOW_PX, _HALF_WIDTH_PX = 37, 11, 27
"""The valve's window, from that middle."""


def patch_maps(outlines: Array, pixel: Spacing) -> Array:
    """For each frame, the 2x3 map from the patch's (x, y) to the clip's.

    The outlines alone say which way the heart lies. Frames without one take their neighbours' map.
    """
    hinges = steadied(outlines[:, [0, -1]] * pixel, 3)
    spans = steadied(hinges[:, 1] - hinges[:, 0], 9)
    to_apex = outlines[:, outlines.shape[1] // 2] * pixel - hinges.mean(1)
    length = np.nanmedian(np.hypot(*to_apex.T))
    width = float(np.clip(np.median(np.hypot(*spans.T)), 0.3 * length, 0.7 * length))
    slope = np.arctan2(*spans.T)
    along = np.stack([np.cos(slope), np.sin(slope)], 1)
    down = np.stack([-np.sin(slope), np.cos(slope)], 1)
    down *= -np.copysign(1, np.nanmedian((down * to_apex[:, ::-1]).sum(1)))
    linear = np.stack([along, down], 2) * max(width, min(pixel)) / ANNULUS_PX
    origin = hinges.mean(1)[:, ::-1] - linear @ CENTRE[::-1]
    return np.asarray(np.concatenate([linear, origin[..., None]], 2) / np.array(pixel)[::-1, None])


def valve_windows(maps: Array, shape: tuple[int, ...]) -> Array:
    """(time, 4): the box in which the leaflets move, within a frame of this shape."""
    centres = (maps @ (CENTRE[1], CENTRE[0] + (_BELOW_PX - _ABOVE_PX) / 2, 1))[:, ::-1]
    halves = np.linalg.norm(
        maps[:, ::-1, :2] * (_HALF_WIDTH_PX, (_ABOVE_PX + _BELOW_PX) / 2), axis=2
    )
    return _boxes(centres - halves, centres + halves, shape)


def grey_patch(frame: Array, to_clip: Array) -> Array:
    """A frame's patch, sampled at twice the size and averaged, against aliasing."""
    finer = to_clip @ np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
    size = (2 * SHAPE[1], 2 * SHAPE[0])
    return average_down(
        cv2.warpAffine(frame, finer, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    )


def label_patch(labels: Array, to_clip: Array) -> Array:
    """A label image's patch."""
    return cv2.warpAffine(
        labels, to_clip, SHAPE[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    )


def as_one_image(patches: Array) -> Array:
    """Patches one above another, so that a filter takes them all in one call.

    It mixes the top and bottom few rows of neighbours, which lie outside the valve's window.
    """
    return patches.reshape(-1, patches.shape[-1])


def mirrored(points: Array) -> Array:
    """(row, column) points on a patch, with left and right exchanged."""
    return np.asarray(points * (1, -1) + (0, SHAPE[1] - 1))


def points_in_clip(points: Array, maps: Array) -> Array:
    """(time, ..., 2) points on the patches, as (row, column) in the clip."""
    flat = points.reshape(len(maps), -1, 2)[..., ::-1]
    moved = flat @ maps[..., :2].transpose(0, 2, 1) + maps[:, None, :, 2]
    return np.asarray(moved[..., ::-1].reshape(points.shape))


def paste(soft_masks: Array, maps: Array, frames: Array, mask: Array) -> None:
    """Write patches' masks, from 0 to 255, into these `frames` of the clip's bool `mask`."""
    rects = np.array([cv2.boundingRect(each) for each in soft_masks])
    first, size = rects[:, None, 1::-1] - 1, rects[:, None, :1:-1] + 1
    corners = points_in_clip(first + size * np.array([(0, 0), (0, 1), (1, 0), (1, 1)]), maps)
    boxes = _boxes(corners.min(1), corners.max(1), mask.shape[1:])
    to_boxes = maps.copy()
    to_boxes[..., 2] -= boxes[:, 1::-1]
    for soft, to_box, frame, box in zip(soft_masks, to_boxes, frames, boxes.tolist(), strict=True):
        row0, col0, row1, col1 = box
        mask[frame, row0:row1, col0:col1] = (
            cv2.warpAffine(soft, to_box, (col1 - col0, row1 - row0)) > 127
        )


def _boxes(first: Array, last: Array, shape: tuple[int, ...]) -> Array:
    """Whole boxes between (row, column) corners, of one pixel or more, within a frame."""
    first = np.rint(first + 0.5).clip(0, np.subtract(shape, 1))
    return np.concatenate([first, np.rint(last + 0.5).clip(first + 1, shape)], 1).astype(int)
