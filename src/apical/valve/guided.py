"""The leaflets, found in a window that rides on the annulus of the ventricle's outline.

Each frame is resampled so that the annulus lies still and level. That takes out the beat's own
motion and the probe's drift, and gives every heart the same size.
"""

import cv2
import numpy as np

from apical.core.arrays import Array, Spacing
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.labels import ATRIUM, CAVITY
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve
from apical.sector.crop import average_down
from apical.valve.continuity import keep_continuous, steadied, stretches
from apical.valve.decompose import perona_malik
from apical.valve.rnmf import rnmf
from apical.valve.window import as_matrix, median_window

_ANNULUS = 48
"""The annulus's width on the patch, in pixels; the lengths below are in the same pixels."""
_SIZE, _CENTRE = (64, 72), (44.0, 35.5)
_ABOVE, _BELOW, _HALF_WIDTH = 37, 11, 27
_WALL_MARGIN, _LEAFLET_WIDTH = 4.0, 13
_STRETCH_FRAMES = 100


def guided_valve(clip: Clip, anatomy: Segmentation, outlines: Array) -> Valve:
    """Segment the leaflets, given the ventricle's labels and its traced outlines."""
    if np.isnan(outlines).all():
        raise ApicalError("the anatomy has no ventricle to guide by; call segment_valve(clip)")
    maps = _patch_maps(outlines, clip.pixel_size, anatomy.apex_down)
    windows = _windows(maps, clip.frames.shape[1:])
    mask = np.zeros(clip.frames.shape, bool)
    for part in stretches(len(maps), _STRETCH_FRAMES):
        patches = np.stack(
            [_patch(*each) for each in zip(clip.frames[part], maps[part], strict=True)]
        )
        labels = np.stack(
            [
                cv2.warpAffine(
                    frame, to_clip, _SIZE[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
                )
                for frame, to_clip in zip(anatomy.labels[part], maps[part], strict=True)
            ]
        )
        leaflets = _leaflets(patches.astype(np.float32), labels)
        for each in zip(leaflets, maps[part], windows[part], mask[part], strict=True):
            _paste(*each)
    return Valve(mask, median_window(windows), windows)


def _leaflets(patches: Array, labels: Array) -> Array:
    """Soft masks, from 0 to 255: thin, bright, moving ridges in the blood."""
    blood = _blood_pool(labels)
    if not blood.any():
        return np.zeros(patches.shape, np.uint8)
    images = np.stack([cv2.GaussianBlur(patch, (0, 0), 0.8) for patch in patches])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_LEAFLET_WIDTH,) * 2)
    ridges: Array = (
        np.stack([cv2.morphologyEx(image, cv2.MORPH_TOPHAT, disc) for image in images]) * blood
    )
    contrast = max(float(np.percentile(ridges[blood][::7], 98)), 4.0)
    ridges = ridges / contrast

    # Clutter stays put and so is low-rank. The shut valve does too, but only on the annulus.
    moving = rnmf(as_matrix(ridges[:, ::2, ::2]), 1, 0.3, tolerance=1e-2).S.T
    moving = moving.reshape(len(ridges), _SIZE[0] // 2, -1).repeat(2, 1).repeat(2, 2)
    on_annulus = np.abs(np.arange(_SIZE[0]) - _CENTRE[0] + 3)[:, None] < _BELOW
    seeds = (ridges > 0.7) & ((moving > 0.1) | on_annulus)

    # A blurred edge lies at half of the nearby peak.
    peaks = np.stack([cv2.dilate(ridge, np.ones((7, 7), np.uint8)) for ridge in ridges])
    bodies = (ridges > 0.55 * peaks) & (ridges > 0.42)
    kept = keep_continuous(bodies, _ANNULUS // 4, seeds)
    return (perona_malik(kept).clip(0, 1) * 255).astype(np.uint8)


def _blood_pool(labels: Array) -> Array:
    """Where a leaflet can be: in the window, and off the walls but for the hinges."""
    rows, cols = np.indices(_SIZE) - np.reshape(_CENTRE, (2, 1, 1))
    window = (rows > -_ABOVE) & (rows < _BELOW) & (np.abs(cols) < _HALF_WIDTH)
    reach = np.hypot(rows, np.abs(cols) - _ANNULUS / 2)
    margin = _WALL_MARGIN * np.clip(np.abs(rows) / 16, 0.25, 1)
    chambers = ((labels == CAVITY) | (labels == ATRIUM)).view(np.uint8)
    depth = np.stack([cv2.distanceTransform(frame, cv2.DIST_L2, 3) for frame in chambers])
    return np.asarray((depth > margin) & window & (reach < 0.8 * _ANNULUS))


def _patch_maps(outlines: Array, pixel: Spacing, apex_down: bool) -> Array:
    """For each frame, the 2x3 map from the patch's (x, y) to the clip's."""
    hinges = steadied(outlines[:, [0, -1]] * pixel, 3)
    spans = steadied(hinges[:, 1] - hinges[:, 0], 9)
    length = np.nanmedian(
        np.hypot(*((outlines[:, outlines.shape[1] // 2] * pixel) - hinges.mean(1)).T)
    )
    width = float(np.clip(np.median(np.hypot(*spans.T)), 0.3 * length, 0.7 * length))
    slope = np.arctan2(spans[:, 0], np.abs(spans[:, 1])) * np.sign(spans[:, 1])
    side = np.copysign(1, np.median(spans[:, 1]))
    along = np.stack([np.cos(slope), np.sin(slope)], 1) * side
    down = np.stack([-np.sin(slope), np.cos(slope)], 1) * (-1 if apex_down else 1)
    linear = np.stack([along, down], 2) * max(width, min(pixel)) / _ANNULUS
    origin = hinges.mean(1)[:, ::-1] - linear @ _CENTRE[::-1]
    return np.asarray(np.concatenate([linear, origin[..., None]], 2) / np.array(pixel)[::-1, None])


def _windows(maps: Array, shape: tuple[int, ...]) -> Array:
    centres = (maps @ (_CENTRE[1], _CENTRE[0] + (_BELOW - _ABOVE) / 2, 1))[:, ::-1]
    halves = np.hypot(maps[..., 0], maps[..., 1])[:, ::-1] * ((_ABOVE + _BELOW) / 2, _HALF_WIDTH)
    first = np.rint(centres + 0.5 - halves).clip(0, np.subtract(shape, 1))
    return np.concatenate(
        [first, np.rint(centres + 0.5 + halves).clip(first + 1, shape)], 1
    ).astype(int)


def _patch(frame: Array, to_clip: Array) -> Array:
    """Sampled at twice the size and averaged, against aliasing."""
    finer = to_clip @ np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
    size = (2 * _SIZE[1], 2 * _SIZE[0])
    return average_down(
        cv2.warpAffine(frame, finer, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    )


def _paste(leaflets: Array, to_clip: Array, window: Array, mask: Array) -> None:
    row0, col0, row1, col1 = window
    to_window = to_clip - [[0, 0, col0], [0, 0, row0]]
    mask[row0:row1, col0:col1] = (
        cv2.warpAffine(leaflets, to_window, (col1 - col0, row1 - row0)) > 115
    )
