"""Use the leaflets' continuity in time, which the paper leaves as future work."""

from itertools import pairwise

import cv2
import numpy as np

from apical.core.arrays import Array


def keep_continuous(masks: Array, reach: int) -> Array:
    """Keep each patch that has a neighbour within `reach` a frame before or after.

    Speckle flashes for one frame, and a leaflet is always somewhere near where it was.
    """
    kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
    near = np.stack([cv2.dilate(frame, kernel) for frame in masks.astype(np.uint8)]) > 0
    supported = np.full(masks.shape, len(masks) < 3)
    supported[1:] |= near[:-1]
    supported[:-1] |= near[1:]
    kept = np.empty(masks.shape, bool)
    for mask, anchors, out in zip(masks.astype(np.uint8), masks & supported, kept, strict=True):
        count, parts = cv2.connectedComponents(mask)
        anchored = np.bincount(parts[anchors], minlength=count) > 2
        out[:] = anchored[parts]
    return kept


def steadied(track: Array, width: int) -> Array:
    """A track of shape (time, ...) under a running median and mean; NaN gaps are bridged."""
    flat, time = track.reshape(len(track), -1), np.arange(len(track))
    known = np.isfinite(flat).all(1)
    filled = np.stack([np.interp(time, time[known], each[known]) for each in flat.T], axis=1)
    for reduce in (np.median, np.mean) if len(track) > 2 * width else ():
        padded = np.pad(filled, ((width // 2,) * 2, (0, 0)), "edge")
        filled = reduce(np.lib.stride_tricks.sliding_window_view(padded, width, axis=0), axis=-1)
    return filled.reshape(track.shape)


def stretches(count: int, length: int) -> list[slice]:
    """Even runs of about `length` frames, short enough that the probe hardly drifts in one."""
    edges = np.linspace(0, count, max(1, round(count / length)) + 1).round().astype(int)
    return [slice(int(start), int(end)) for start, end in pairwise(edges)]
