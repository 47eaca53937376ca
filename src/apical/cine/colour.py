"""Judge colour from the pixels, since headers often get it wrong."""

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
        small.append(cv2.cvtColor(_every(step, frame), cv2.COLOR_RGB2YCrCb))
    if len(small) < 2:
        return False
    pixels = np.stack(small)
    change = pixels.max(0) - pixels.min(0)
    changing = np.flatnonzero(np.maximum.reduce(cv2.split(change)) > 12)
    moving = pixels.reshape(len(pixels), -1, 3).take(changing, axis=1)
    level, chroma = moving[..., 0].astype(np.intp) // 16, moving[..., 1:].astype(np.int16)
    if not chroma.size or np.abs(chroma - 128).max() < _OFF_TINT / 2:
        return False
    tint: Array = np.empty((16, 2), np.int16)
    for axis in range(2):
        # The median chroma at each brightness, from a histogram.
        counts = np.bincount((level * 256 + chroma[..., axis]).ravel(), minlength=16 * 256)
        below = counts.reshape(16, 256).cumsum(axis=1)
        tint[:, axis] = (2 * below >= below[:, -1:]).argmax(axis=1)
    apart = np.abs(chroma - tint.take(level, axis=0))
    off_tint = np.zeros(pixels.shape[:3], np.uint8)
    off_tint.reshape(len(pixels), -1)[:, changing] = (
        np.maximum(apart[..., 0], apart[..., 1]) > _OFF_TINT
    )
    patches = sorted(cv2.erode(frame, np.ones((3, 3), np.uint8)).mean() for frame in off_tint)
    return bool(patches[-2] > _SHARE_OF_FRAME / 2 or patches[-1] > 2 * _SHARE_OF_FRAME)


def holds_ybr(frame: Array, *, labelled_ybr: bool) -> bool:
    """Whether an 8-bit frame's three channels are YBR and not RGB.

    Most of an ultrasound picture is grey or black. There RGB's channels are equal, and YBR's last
    two are 128. The label stands unless the other reading is far greyer.
    """
    pixels = _every(4, frame).astype(np.int16)
    first, second, third = pixels.reshape(-1, 3).T
    as_ybr = (np.abs(second - 128) + np.abs(third - 128)).mean() / 2
    as_rgb = (np.abs(first - second) + np.abs(third - second)).mean() / 2
    labelled, other = (as_ybr, as_rgb) if labelled_ybr else (as_rgb, as_ybr)
    return labelled_ybr != bool(labelled > 3 * other + 8)


def ybr_to_rgb(frame: Array) -> Array:
    """An 8-bit YBR frame as RGB."""
    luma, blue, red = cv2.split(frame)
    return cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB)


def _every(step: int, frame: Array) -> Array:
    """Every `step`th row and column. Averaging would blend a thin coloured trace into patches."""
    return frame[::step].take(range(0, frame.shape[1], step), axis=1)
