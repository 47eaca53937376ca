"""What the valve's segmenters return."""

import math
import mmap
from dataclasses import dataclass, field

import numpy as np

from apical.core.arrays import Array, Box


@dataclass(frozen=True, eq=False)
class Valve:
    """The mitral leaflets in every frame."""

    mask: Array = field(repr=False)
    """bool, in the shape of the clip's frames."""
    window: Box
    """Where the leaflets move; the median window if it follows the annulus."""
    windows: Array = field(repr=False)
    """(time, 4): each frame's window."""
    leaflets: Array | None = field(default=None, repr=False)
    """(time, leaflet, point, 2): the anterior and the posterior leaflet, each as (row, column)
    from its hinge to its tip. NaN where a leaflet cannot be seen. None where the valve was
    found without the ventricle's outline, and so without its hinges."""


def blank_mask(shape: tuple[int, ...]) -> Array:
    """An all-False array that takes memory only where it is written to.

    The valve covers a few rows of each frame. `np.zeros` asks for huge pages, so that one pixel
    in each frame would fill the whole mask in.
    """
    memory = mmap.mmap(-1, math.prod(shape), access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, bool).reshape(shape)
