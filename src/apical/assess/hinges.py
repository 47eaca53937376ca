"""The ventricle, the atrium and the leaflets meet at the two hinges, which a person may move."""

from dataclasses import replace

import numpy as np

from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure.outline import crosses_itself, rasterise

ENDS = [0, -1]
"""The hinges' places in either chamber's outline."""
_MOST_SHARED, _GRID = 0.04, 128
_LEAFLET_SLACK = 0.06
"""How far a leaflet may lie from its place, as a share of the annulus. Leaflets are scored so."""


def carried(outline: Array, moves: Array) -> Array:
    """An outline whose hinges have made these two moves. Each wall follows, up to the far end."""
    along = np.linspace(0, 1, len(outline))
    shares = np.column_stack([1 - 2 * along, 2 * along - 1]).clip(min=0)
    return np.asarray(outline + shares @ moves)


def lie_apart(ventricle: Array, atrium: Array) -> bool:
    """Whether the atrium is a simple shape that shares no more than a seam with the ventricle."""
    zoom = _GRID / max(np.ptp(atrium, axis=0).max(), 1e-6)
    own, other = (
        rasterise((each - atrium.min(0)) * zoom, (_GRID, _GRID)) for each in (atrium, ventricle)
    )
    return bool((own & other).sum() < _MOST_SHARED * own.sum()) and not crosses_itself(atrium)


def without_stale_leaflets(
    seen: Observation, tracing: Tracing, corrections: Corrections
) -> tuple[Tracing, tuple[int, ...]]:
    """The tracing with no leaflets in the frames whose hinges were moved, and those frames.

    Leaflets are traced from the hinges through the pixels, which are no longer at hand.
    """
    if tracing.leaflets is None or seen.outlines is None:
        return tracing, ()
    stale = []
    for frame, points in sorted(corrections.outlines.items()):
        hinges = seen.outlines[frame, ENDS] * seen.pixel
        moved = np.hypot(*(points[ENDS] * seen.pixel - hinges).T).max()
        if moved > _LEAFLET_SLACK * np.hypot(*(hinges[0] - hinges[1])):
            stale.append(frame)
    if not stale:
        return tracing, ()
    leaflets = tracing.leaflets.copy()
    leaflets[stale] = np.nan
    return replace(tracing, leaflets=leaflets), tuple(stale)
