"""Names for the array types in signatures. Axis order is always (time, row, column)."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Box = tuple[int, int, int, int]
"""(row0, col0, row1, col1), ends exclusive."""
type Spacing = tuple[float, float]
"""The size of a pixel as (row, column)."""


def spread_indices(length: int, count: int) -> Array:
    """Up to `count` indices, evenly spread over `length` items, both ends included."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(np.intp)


def bounding_box(mask: Array) -> Box | None:
    """The box round a 2-D mask's true pixels, or None where it has none."""
    rows, cols = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return None
    return int(rows[0]), int(cols[0]), int(rows[-1]) + 1, int(cols[-1]) + 1


def box_slices(box: Box) -> tuple[slice, slice]:
    """The row and column slices that cut a box from an image."""
    return slice(box[0], box[2]), slice(box[1], box[3])
