"""What the fan's shape and place say of the screen: two pictures, a turn, or a resized image."""

from itertools import product

import numpy as np

from apical.cine.screen.hull import filled_hull, resized
from apical.cine.screen.tissue import changing, moving_tissue, thick_parts, ultrasound_sample
from apical.core.arrays import Array, Box, Spacing, bounding_box, box_slices

_TIP_DEPTH = 0.15
"""A fan's tip is this share of its depth."""
_LEAST_FIT, _CLEARLY_BETTER = 0.85, 0.04
"""The overlap of a shape with an ideal fan, and the difference that tells two ways apart."""
_OVERHANG = 0.05
"""By this share of its region's depth a fan may seem to end too early or too late."""


def has_two_pictures(frames: Array, sector: Array) -> bool:
    """Whether the screen holds two or more fans of like size, live or frozen.

    That is so if a level or upright cut leaves a fan on either side. The halves of one fan are
    not fans: side by side, their tips are off centre, and the lower half has no tip.
    """
    _, sketched = ultrasound_sample(frames)
    mean = sketched.mean(0)
    outside = mean[~resized(sector, mean.shape)]
    background = np.median(outside) if outside.size > 0.05 * mean.size else np.percentile(mean, 5)
    moving = changing(sketched)
    lit = thick_parts(moving | (np.abs(mean - background) > 2), 0.1)
    # What is lit takes in a frozen picture, and what moves leaves out panels that join the two.
    # But the moving parts of one plain fan can have any shape.
    masks = [lit] if _is_one_solid_fan(lit) else [lit, thick_parts(moving, 0.1)]
    return any(_is_fans(way, least=2) for mask in masks for way in (mask, mask[::-1]))


def lies_on_its_side(sector: Array, pixel: Spacing) -> bool:
    """Whether the sector is clearly more like a fan that points sideways than up or down."""
    box = bounding_box(sector)
    if box is None:
        return False
    extent = np.subtract(box[2:], box[:2]) * pixel
    grid = np.rint(64 * extent / extent.max()).astype(int)
    if grid.min() < 16:
        return False
    shape = filled_hull(resized(sector[box_slices(box)], tuple(grid)))
    up, left, down, right = (_fan_fit(np.rot90(shape, turns)) for turns in range(4))
    return max(left, right) > max(_LEAST_FIT, max(up, down) + _CLEARLY_BETTER)


def fits_region(frames: Array, sector: Array, region: Box) -> bool:
    """False if the image was plainly resized after the scanner placed its fan in `region`.

    Resizing moves all towards or away from the top left corner. So an enlarged fan hangs out of
    its region, and a shrunken one both ends early and lies to the left. Either of those last
    two alone is common in sound files.
    """
    chosen, sketched = ultrasound_sample(frames)
    top, left, bottom, right = region
    depth, width = bottom - top, right - left
    box = box_slices((max(top, 0), max(left, 0), bottom, right))
    tissue = resized(moving_tissue(sketched), sector.shape) & sector
    fan, moving = bounding_box(sector), bounding_box(tissue)
    if fan is None or moving is None or sector[box].size > 0.9 * sector.size:
        return True
    inside = tissue[box].sum() / tissue.sum()
    if moving[2] > bottom + _OVERHANG * depth or inside < 0.9:
        return False
    tip = sector[fan[0] : fan[0] + max(1, round(_TIP_DEPTH * (fan[2] - fan[0])))]
    to_the_left = np.nonzero(tip)[1].mean() < (left + right) / 2 - 0.025 * width
    ends_early = fan[2] < bottom - _OVERHANG * depth
    return not (to_the_left and ends_early and _ends_sharply(frames[chosen], sector, fan))


def _ends_sharply(frames: Array, sector: Array, fan: Box) -> bool:
    """Whether the fan's lower edge is where the scanner ends it, and not where echoes fade out."""
    cols = np.flatnonzero(sector[fan[2] - max(1, (fan[2] - fan[0]) // 25)])
    last = len(sector) - 1 - sector[::-1, cols].argmax(0)
    reach = max(2, len(sector) // 100)
    above, below = (
        frames[:, np.clip(last + offset, 0, len(sector) - 1), cols].mean(0)
        for offset in (-reach, reach)
    )
    return bool(np.median(above - below) > 4)


def _is_one_solid_fan(mask: Array) -> bool:
    box = bounding_box(mask)
    if box is None or mask.sum() < 0.9 * filled_hull(mask).sum():
        return False
    return _is_a_fan(mask[box_slices(box)]) or _is_a_fan(mask[box_slices(box)][::-1])


def _is_fans(mask: Array, least: int) -> bool:
    """Whether a mask is at least this many fans, tips up, in one row or column or a grid."""
    box = bounding_box(mask)
    if box is None:
        return False
    mask = mask[box_slices(box)]
    if least == 1 and _is_a_fan(mask):
        return True
    if min(mask.shape) < 12:
        return False
    whole = filled_hull(mask).sum()
    for axis in 0, 1:
        # Pictures that touch are cut where they are thinnest, as near the middle as may be.
        places = np.arange(round(0.35 * mask.shape[axis]), round(0.65 * mask.shape[axis]))
        thickness = mask.sum(1 - axis)[places] + 0.1 * np.abs(places - places.mean())
        halves = np.split(mask, [places[thickness.argmin()]], axis)
        small, large = sorted(filled_hull(half).sum() for half in halves)
        notched = small > 0.4 * large and small + large < 0.96 * whole
        if notched and all(_is_fans(half, least=1) for half in halves):
            return True
    return False


def _is_a_fan(mask: Array) -> bool:
    """Whether a mask that fills its box is compact, and widens from a tip at the top's middle."""
    rows, cols = mask.shape
    hull = filled_hull(mask)
    if not 0.5 < rows / cols < 2 or mask.sum() < 0.75 * hull.sum():
        return False
    tip = np.flatnonzero(hull[: max(1, round(_TIP_DEPTH * rows))].any(0)) / cols
    widest = np.average(np.arange(rows), weights=hull.sum(1) >= 0.9 * hull.sum(1).max())
    return bool(np.ptp(tip) < 0.65 and abs(tip.mean() - 0.5) < 0.17 and widest > 0.45 * rows)


def _fan_fit(shape: Array) -> float:
    """The best overlap, as intersection over union, of a shape with an ideal fan in its box."""
    depth, width = shape.shape
    rows, cols = np.arange(depth)[:, None] + 0.5, np.abs(np.arange(width) + 0.5 - width / 2)
    fits = []
    # The apex may be above the picture, and the picture may cut off the fan's corners.
    for above, wider in product((0, 0.1 * depth, 0.3 * depth), (1, 1.2, 1.5)):
        radius, away = depth + above, np.hypot(rows + above, cols)
        ideal = (away <= radius) & (cols <= away * min(wider * width / 2 / radius, 0.8))
        fits.append((ideal & shape).sum() / max((ideal | shape).sum(), 1))
    return float(max(fits))
