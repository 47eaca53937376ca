"""The poses that a leaflet can take from a patch's left hinge, and how well each fits.

A pose is an arc to one of `TIPS`, with one of a few bends, from one of a few places near the
outline's hinge. The right leaflet is fitted on the mirrored patch.
"""

from functools import cache

import numpy as np

from apical.core.arrays import Array
from apical.observe.valve.evidence import Evidence
from apical.observe.valve.patches import ANNULUS_PX, CENTRE, SHAPE

POINTS = 12
ALONG = np.linspace(0, 1, POINTS)[:, None]
"""Each point's place on a leaflet, from 0 at the hinge to 1 at the tip."""
ANGLES_DEG = np.arange(-20, 101, 5, dtype=np.float32)
"""From the line across the annulus, towards the apex."""
LENGTHS_PX = np.arange(11, 39, 3, dtype=np.float32)
"""From hinge to tip, in a straight line."""
_HINGE = np.array([CENTRE[0], CENTRE[1] - ANNULUS_PX / 2 - 2.5])
"""The outline ends at the edge of the blood, and the leaflet is rooted a little beyond it."""
_TURNS = np.radians(ANGLES_DEG)
TIPS = _HINGE + np.stack([-np.sin(_TURNS), np.cos(_TURNS)], 1)[:, None] * LENGTHS_PX[:, None]
"""(angle, length, 2), as (row, column)."""

_SHIFTS_PX, _BENDS = (
    each.ravel() for each in np.meshgrid((-7, -3.5, 0, 3.5), (-0.16, -0.08, 0, 0.08, 0.16, 0.24))
)
"""The variants of a pose: its hinge's row, and how far its middle bows, over its length."""
_ROOT_POINTS = 2
"""These lie in the wall, which is bright whatever the pose, so they are not scored."""
_FULL_SUM = 255 * (POINTS - _ROOT_POINTS)
_VARIANT_COSTS = np.rint(_FULL_SUM * (0.002 * _SHIFTS_PX**2 + 2.5 * (_BENDS - 0.04) ** 2)).astype(
    np.int16
)
_SNAP_OFFSETS_PX = np.arange(-4.0, 5)


def tip_gains(evidence: Evidence) -> Array:
    """(time, angle, length): the evidence above the floor along the best pose with each tip.

    A gain of 1 is one pixel's length of leaflet at full strength. Crossing dark blood loses gain.
    """
    count = len(evidence.strength)
    by_pixel = evidence.strength.reshape(count, -1).T.astype(np.int16, order="C")
    sums = np.full((*TIPS.shape[:2], count), -_FULL_SUM, np.int16)
    for pixels, cost in zip(_scored_pixels(), _VARIANT_COSTS, strict=True):
        np.maximum(sums, by_pixel.take(pixels, 0).sum(0, dtype=np.int16) - cost, out=sums)
    means = sums.transpose(2, 0, 1).astype(np.float32, order="C") / _FULL_SUM
    return np.asarray((means - evidence.floor / 255) * LENGTHS_PX)


def best_curves(strength: Array, tips: Array) -> Array:
    """(time, point, 2): each frame's best pose with its tip, given as a flat index into `TIPS`."""
    pixels = _scored_pixels().reshape(len(_BENDS), POINTS - _ROOT_POINTS, -1)[..., tips]
    sums = strength.take(pixels + np.arange(len(tips)) * strength[0].size).sum(1, dtype=int)
    variants = (sums - _VARIANT_COSTS[:, None]).argmax(0)
    return _snapped(_arcs(TIPS.reshape(-1, 2)[tips], variants), strength)


def _arcs(tips: Array, variants: Array) -> Array:
    """(..., point, 2), for tips of shape (..., 2) and the indices of their variants."""
    hinges = _HINGE + _SHIFTS_PX[variants, None] * (1, 0)
    chords = tips - hinges
    bows = _normals(chords) * _BENDS[variants, None]
    return np.asarray(
        hinges[..., None, :] + np.c_[ALONG, 4 * ALONG * (1 - ALONG)] @ np.stack([chords, bows], -2)
    )


@cache
def _scored_pixels() -> Array:
    """(variant, point, angle, length): where each pose lies on a flattened patch."""
    arcs = _arcs(TIPS, np.arange(len(_BENDS))[:, None, None])
    return np.ascontiguousarray(_flat_pixels(arcs[..., _ROOT_POINTS:, :]).transpose(0, 3, 1, 2))


def _snapped(curves: Array, strength: Array) -> Array:
    """Curves moved sideways onto the middle of the ridge, since a leaflet is no exact arc."""
    normals = _normals(np.gradient(curves, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    across = _flat_pixels(curves[:, :, None] + normals[:, :, None] * _SNAP_OFFSETS_PX[:, None])
    values = strength.take(across + np.arange(len(curves))[:, None, None] * strength[0].size)
    weights = (values / 255) ** 2 * np.exp(-(_SNAP_OFFSETS_PX**2) / 18)
    # Neighbours pool their pull, and a point with little evidence hardly moves.
    pooling = np.exp(-0.5 * ((ALONG - ALONG.T) * (POINTS - 1)) ** 2)
    moves = (weights @ _SNAP_OFFSETS_PX @ pooling) / (weights.sum(-1) @ pooling + 0.5)
    return np.asarray(curves + normals * moves[..., None])


def _normals(vectors: Array) -> Array:
    return np.asarray(vectors[..., ::-1] * (-1, 1))


def _flat_pixels(points: Array) -> Array:
    rows, cols = (np.rint(points[..., axis]).astype(np.intp) for axis in (0, 1))
    return np.ravel_multi_index((rows, cols), SHAPE, mode="clip")
