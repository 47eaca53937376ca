"""How far the mitral valve is open, and the frames at which it opens and shuts.

`leaflets` is (time, 2, point, 2): two curves of (row, column) points from hinge to tip, in either
order, NaN where a leaflet cannot be seen.
"""

from itertools import pairwise

import numpy as np

from apical.core.arrays import Array, Spacing

_SHUT_GAP, _OPEN_GAP = 0.08, 0.2
"""Gaps between the tips, over the annulus's width. A diastole must pass the second."""
_PARTED_SWING, _OPEN_SWING = 0.15, 0.3
"""The same two levels where one leaflet alone is seen: how far its tip is from its shut place."""
_SYSTOLIC_RISE = 0.1
"""An annulus that moves less than this share of its width says nothing about the beat's phase."""
_SLIGHT = 0.35
"""The share of a typical systole or diastole under which a spell is too slight to be one."""
_MOST_UNSEEN_FRAMES = 1
"""An event is not reported where more frames than this, just at the change, show no leaflet."""


def tip_opening(leaflets: Array, pixel: Spacing) -> Array:
    """(time,): the gap between the tips, in the units of `pixel`; NaN where either is unseen."""
    return _lengths((leaflets[:, 0, -1] - leaflets[:, 1, -1]) * pixel)


def valve_events(leaflets: Array, pixel: Spacing) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The first open frame of each diastole, and the first shut frame of each systole.

    A change that happened before the clip began, or while the leaflets could not be seen, is left
    out, so the two need not alternate. The half closure of mid-diastole is not a closure.
    """
    hinges, tips = leaflets[:, :, 0] * pixel, leaflets[:, :, -1] * pixel
    widths, gaps = _lengths(hinges[:, 0] - hinges[:, 1]), tip_opening(leaflets, pixel)
    width = np.median(widths[widths > 0]) if (widths > 0).any() else np.nan
    shut = gaps < _SHUT_GAP * width
    if not shut.any():
        return (), ()
    swings = _lengths(tips - hinges - np.median((tips - hinges)[shut], axis=0))
    lone_swings = np.where(np.isnan(gaps), np.fmax.reduce(swings, axis=1), np.nan)
    wide = (gaps > _OPEN_GAP * width) | (lone_swings > _OPEN_SWING * width)

    if not wide.any():
        return (), ()

    systoles = _systoles(shut, wide, _annulus_heights(hinges / width, tips / width, wide))
    parted = np.flatnonzero((gaps >= _SHUT_GAP * width) | (lone_swings > _PARTED_SWING * width))
    opened = np.flatnonzero(wide)

    def seen(frame: int, side: int) -> bool:
        """Whether the valve is seen to part just to one side of a shut frame, and then to open."""
        steps = (parted - frame) * side
        soon = (steps > 0) & (steps <= _MOST_UNSEEN_FRAMES + 1)
        return bool(soon.any() and ((opened - frame) * side > 0).any())

    return (
        tuple(int(frames[-1]) + 1 for frames in systoles if seen(frames[-1], 1)),
        tuple(int(frames[0]) for frames in systoles if seen(frames[0], -1)),
    )


def _annulus_heights(hinges: Array, tips: Array, wide: Array) -> Array:
    """(time,): how far the annulus stands towards the apex, by whichever hinges are seen."""
    square = np.nanmedian(hinges[:, 0] - hinges[:, 1], axis=0)[::-1] * (-1, 1)
    # The apex is on the side to which the leaflets open. Cubes let the wide swings decide.
    to_apex = square * np.sign(np.nansum(((tips - hinges)[wide] @ square) ** 3))
    return np.asarray(np.fmax.reduce(hinges @ to_apex, axis=1))


def _systoles(shut: Array, wide: Array, heights: Array) -> list[Array]:
    """The shut frames of each systole, given how high the annulus stands, in its own widths."""
    # One open frame alone is a slip of the tracing.
    spells = _spells(np.flatnonzero(shut), wide, 2)
    # Leaflets that touch in mid-diastole do so briefly, or while the annulus rests. A spell that
    # the clip cuts short cannot be judged that way.
    opened = np.r_[np.flatnonzero(wide), len(wide)]
    starts = np.array([frames[0] for frames in spells])
    ends = opened[opened.searchsorted([frames[-1] for frames in spells])]
    durations = ends - starts
    rises = np.array(
        [np.nanmax(heights[a:b]) - heights[a] for a, b in zip(starts, ends, strict=True)]
    )
    slight = durations < _SLIGHT * _typical(durations)
    if _typical(rises) > _SYSTOLIC_RISE:
        slight |= rises < _SLIGHT * _typical(rises)
    slight[0] &= wide[: spells[0][0]].any()
    slight[-1] &= wide[spells[-1][-1] :].any()
    spells = [frames for frames, dropped in zip(spells, slight, strict=True) if not dropped]
    if len(spells) < 2:
        return spells
    diastoles = np.array([after[0] - before[-1] - 1 for before, after in pairwise(spells)])
    return _spells(np.concatenate(spells), wide, _SLIGHT * _typical(diastoles))


def _spells(frames: Array, wide: Array, shortest_break: float) -> list[Array]:
    """Shut `frames`, split at each break that is long enough and shows the valve open."""
    opened = np.diff(np.cumsum(wide)[frames]) > 0
    return np.split(frames, np.flatnonzero(opened & (np.diff(frames) > shortest_break)) + 1)


def _typical(values: Array) -> float:
    """The upper quartile, which holds even where every other value is a false one."""
    return float(np.percentile(values, 75))


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))
