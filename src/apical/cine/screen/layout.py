"""What the fan's shape and place say of the screen: two pictures, a turn, or a resized image."""

from itertools import combinations

import cv2
import numpy as np

from apical.cine.screen.geometry import Fan, fit_fan
from apical.cine.screen.hull import resized
from apical.cine.screen.ruler import find_ruler
from apical.core.arrays import Array, Box, Spacing, spread_indices

_GRID = (256, 256)
_LEAST_FIT = 0.92
"""A sector that overlaps its fitted fan less than this is no fan, and says nothing."""
_RESIZED = 0.025
"""The least change of size that can be told from the error of the fit."""
_AGREEMENT, _EDGE_GREYS = 0.08, 3
_RULER_STEPS_MM = (2, 5, 10, 20, 50)


def has_two_pictures(sector: Array) -> bool:
    """Whether the screen holds two or more fans of like size, live or frozen."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(resized(sector, _GRID).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return int(np.count_nonzero(areas > 0.25 * areas.max(initial=0))) > 1


def fan_of(sector: Array) -> Fan | None:
    """The apex, angle and radius of a sector that is one fan."""
    fan, overlap = fit_fan(resized(sector, _GRID), sector.shape)
    return fan if overlap > _LEAST_FIT else None


def lies_on_its_side(sector: Array, pixel: Spacing) -> bool:
    """Whether the sector is a fan that points sideways."""
    fan = fan_of(sector)
    return fan is not None and fan.axis == 1


def fits_region(frames: Array, sector: Array, region: Box, spacing_mm: Spacing) -> bool:
    """False if the image was resized after the scanner stated this scale for this region.

    Resizing moves all towards or away from the top left corner, so an enlarged fan may hang out of
    its region. Three more things measure the change: where the fan ends, where its apex is, and
    the ruler's steps. Any one is often off in a sound file, so two must agree.
    """
    fan = fan_of(sector)
    if fan is None or region == (0, 0, *sector.shape):
        return True
    _, left, bottom, right = region
    sample, below = frames[spread_indices(len(frames), 8)], round(bottom * (1 + _RESIZED))
    # Where the far field is black, the fan's end is a guess. So there must be echoes to see.
    if (
        change := np.ptp(sample[:, below:], axis=0)[sector[below:]]
    ).size and change.mean() > _EDGE_GREYS:
        return False
    zooms = [(fan.bounds[2] + 0.5) / bottom] if _ends_sharply(sample, fan) else []
    if fan.axis == 0:
        zooms.append((2 * fan.apex[1] + 1) / (left + right))
    if any(abs(zoom - 1) > _RESIZED for zoom in zooms) and len(marks := find_ruler(frames, sector)):
        step_mm = float(np.hypot(*(marks[1] - marks[0]) * spacing_mm))
        zooms.append(
            min((step_mm / each for each in _RULER_STEPS_MM), key=lambda z: abs(np.log(z)))
        )
        if abs(zooms[-1] - 1) < _RESIZED / 2:
            return True
    return not any(
        abs(one - other) < _AGREEMENT
        and (min(one, other) > 1 + _RESIZED or max(one, other) < 1 - _RESIZED)
        for one, other in combinations(zooms, 2)
    )


def _ends_sharply(frames: Array, fan: Fan) -> bool:
    """Whether the scanner ends the fan where it seems to end, and its echoes do not just fade."""
    rows, cols = fan.points(np.array([[0.97], [1.03]]), np.linspace(0.2, 0.8, 24))
    places = np.rint([rows, cols]).astype(int).clip(0, np.reshape(frames.shape[1:], (2, 1, 1)) - 1)
    within, beyond = frames[:, *places].mean(0)
    return bool(np.median(within - beyond) > _EDGE_GREYS)
