"""A fan's apex, angle and radius, fitted to a mask."""

from dataclasses import dataclass, replace

import numpy as np

from apical.core.arrays import Array, bounding_box

_NARROWEST_SPREAD = 0.15
"""Sides that part by less than this for each step in depth are a linear probe's."""
_MOST_TILT, _WIDEST_TIP = np.radians(20), 0.3
_BLUNTED_TIP = 0.05
"""A mask may miss this share of the radius at a fan's tip."""


@dataclass(frozen=True)
class Fan:
    """A sector of a circle, or of an ellipse where pixels are not square. Units are pixels."""

    apex: tuple[float, float]
    """(row, column), which is off the picture if the probe is curved or the view is zoomed."""
    axis: int
    """0 if the beam runs up or down, and 1 if it runs sideways."""
    sign: int
    """1 if the beam runs towards higher rows or columns, and otherwise -1."""
    slopes: tuple[float, float]
    """The tangents of the angles that the two sides make with that direction."""
    radius: float
    squash: float
    """The arc's radius along the beam over its radius across it."""
    bounds: tuple[float, float, float, float]
    """(row0, col0, row1, col1): where the screen cuts the fan off."""

    def contains(self, rows: Array, cols: Array) -> Array:
        """(row, column): whether each point of a grid lies in the fan."""
        offsets = (rows[:, None] - self.apex[0], cols[None] - self.apex[1])
        along, across = self.sign * offsets[self.axis], offsets[1 - self.axis]
        reach = np.sqrt(np.maximum(self.radius**2 - along**2, 0)) / self.squash
        inside = across > np.maximum(self.slopes[0] * along, -reach)
        inside &= across < np.minimum(self.slopes[1] * along, reach)
        inside[(rows < self.bounds[0]) | (rows > self.bounds[2])] = False
        inside[:, (cols < self.bounds[1]) | (cols > self.bounds[3])] = False
        return inside

    def points(self, depths: Array, sweeps: Array) -> tuple[Array, Array]:
        """The rows and columns at shares of the radius, and of the way from side to side."""
        first, last = np.arctan(np.multiply(self.slopes, self.squash))
        angles, away = first + (last - first) * sweeps, self.radius * depths
        offsets = (self.sign * away * np.cos(angles), away * np.sin(angles) / self.squash)
        return self.apex[0] + offsets[self.axis], self.apex[1] + offsets[1 - self.axis]


def fit_fan(mask: Array, shape: tuple[int, ...]) -> tuple[Fan | None, float]:
    """The fan that is most like a mask, and their intersection over union.

    The mask may be a coarse one of a picture of `shape`, in whose pixels the fan is given.
    """
    box = bounding_box(mask)
    if box is None:
        return None, 0.0
    steps = np.divide(shape, mask.shape)
    grid = [
        (np.arange(side) + 0.5) * step - 0.5 for side, step in zip(mask.shape, steps, strict=True)
    ]
    bounds = np.multiply(box, np.tile(steps, 2)) - 0.5
    best: tuple[Fan | None, float] = None, 0.0
    for axis, sign in (0, 1), (0, -1), (1, 1), (1, -1):
        if fan := _pointing(mask, grid, steps, bounds, axis, sign):
            ideal = fan.contains(*grid)
            overlap = np.count_nonzero(ideal & mask) / np.count_nonzero(ideal | mask)
            best = max(best, (fan, float(overlap)), key=lambda each: each[1])
    return best


def _pointing(
    mask: Array, grid: list[Array], steps: Array, bounds: Array, axis: int, sign: int
) -> Fan | None:
    """The fan whose beam runs this way: lines through the mask's sides, and an arc at its end."""
    upright = (mask.T if axis else mask)[::sign]
    depths, places = (sign * grid[axis])[::sign], grid[1 - axis]
    rows = np.flatnonzero(upright.any(1))
    widths = upright[rows].sum(1)
    # Hardly any clip lies on its side, so only a plain tip may say that one does.
    if axis and widths[len(rows) // 12] > _WIDEST_TIP * widths.max():
        return None
    sides = []
    for way in 1, -1:
        edge = places[::way][upright[rows, ::way].argmax(1)] - way * steps[1 - axis] / 2
        # A side runs from the tip to where the fan stops widening. Both of its ends are rounded.
        corner = int(np.argmax(way * edge <= (way * edge).min() + 0.03 * np.ptp(edge)))
        straight = slice(corner // 8, corner - corner // 6)
        if corner < 6:
            return None
        sides.append(np.polyfit(depths[rows][straight], edge[straight], 1))
    (first, first_at), (last, last_at) = sides
    if last - first < _NARROWEST_SPREAD or abs(np.arctan([first, last]).mean()) > _MOST_TILT:
        return None
    top = (first_at - last_at) / (last - first)
    middle = first_at + first * top

    cols = np.flatnonzero(upright.any(0))
    cols = cols[len(cols) // 10 : len(cols) - len(cols) // 10]
    ends = depths[::-1][upright[::-1, cols].argmax(0)] + steps[axis] / 2
    along, across = ends - top, places[cols] - middle
    # Where the screen cuts the arc off, only what is left of it says how it curves.
    free = ends < depths[-1] if (ends < depths[-1]).sum() > 8 else np.ones(len(ends), bool)
    terms = np.c_[np.ones(len(cols)), -(across**2)]
    (squared, squash), *_ = np.linalg.lstsq(terms[free], along[free] ** 2)
    if squared <= 0:
        return None
    apex = (sign * top, middle)[:: 1 - 2 * axis]
    fan = Fan(
        (float(apex[0]), float(apex[1])),
        axis,
        sign,
        (float(first), float(last)),
        float(np.sqrt(squared)),
        float(np.sqrt(max(squash, 0.01))),
        tuple(bounds.tolist()),
    )
    if depths[rows[0]] - top > _BLUNTED_TIP * fan.radius:
        return fan
    tipped = bounds.copy()
    tipped[axis + 1 - sign] = apex[axis]
    return replace(fan, bounds=tuple(tipped.tolist()))
