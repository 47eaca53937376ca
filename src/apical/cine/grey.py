"""Pixels of any depth to 8-bit grey."""

import numpy as np

from apical.core.arrays import Array
from apical.core.errors import ApicalError


def to_uint8(frames: Array) -> Array:
    """Keep 0-255 as it is, take floats in 0-1 as shares, and stretch any other range."""
    if frames.dtype == np.uint8:
        return np.ascontiguousarray(frames)
    low, high = float(frames.min()), float(frames.max())
    if not np.isfinite([low, high]).all():
        raise ApicalError("some pixels are not finite numbers; replace them with zero")
    if frames.dtype.kind == "f" and low >= 0 and high <= 1:
        offset, scale = 0.0, 255.0
    elif low >= 0 and high <= 255:
        offset, scale = 0.0, 1.0
    else:
        offset = min(low, 0.0)
        scale = 255 / max(high - offset, 1)
    grey: Array = np.empty(frames.shape, np.uint8)
    for source, target in zip(frames, grey, strict=True):
        target[...] = np.rint((source - offset) * scale)
    return grey
