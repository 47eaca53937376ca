"""Tell colour Doppler from tinted B-mode, which headers often cannot."""

from collections.abc import Iterable

import cv2
import numpy as np

from apical.core.arrays import Array

COLOUR_SAMPLES = 8
_WORKING_SIZE = 200
_OFF_TINT = 32
_SHARE_OF_FRAME = 0.002


def shows_colour_flow(rgb_frames: Iterable[Array]) -> bool:
    """Whether a few frames hold patches of colour that come and go.

    In B-mode, tinted or not, brightness fixes the colour. Flow breaks that rule over areas, which
    a thin ECG trace does not, and it changes, which a logo or a colour bar does not.
    """
    small = []
    for frame in rgb_frames:
        step = max(1, max(frame.shape) // _WORKING_SIZE)
        small.append(cv2.cvtColor(np.ascontiguousarray(frame[::step, ::step]), cv2.COLOR_RGB2YCrCb))
    if len(small) < 2:
        return False
    pixels = np.stack(small)
    changing = (pixels.max(0) - pixels.min(0)).max(-1) > 12
    moving = pixels[:, changing]
    level, chroma = moving[..., 0] // 16, moving[..., 1:].astype(np.int16)
    if not chroma.size or np.abs(chroma - 128).max() < _OFF_TINT / 2:
        return False
    tint: Array = np.full((16, 2), 128, np.int16)
    for each in np.flatnonzero(np.bincount(level.ravel())):
        tint[each] = np.median(chroma[level == each], axis=0)
    off_tint = np.zeros(pixels.shape[:3], np.uint8)
    off_tint[:, changing] = np.abs(chroma - tint[level.astype(np.intp)]).max(-1) > _OFF_TINT
    patches = sorted(cv2.erode(frame, np.ones((3, 3), np.uint8)).mean() for frame in off_tint)
    return bool(patches[-2] > _SHARE_OF_FRAME / 2 or patches[-1] > 2 * _SHARE_OF_FRAME)
