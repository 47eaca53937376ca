"""Find the ultrasound fan among banners, text, rulers and the ECG."""

import cv2
import numpy as np

from apical.cine.screen.hull import disc, filled_hull, resized
from apical.cine.screen.tissue import grey_change, moving_tissue, ultrasound_sample
from apical.core.arrays import Array, bounding_box, box_slices

_WORKING_SIZE = 256
_FRAMES_TO_TRUST_MOTION = 4
_BOX_LIKE, _SCREEN_LIKE = 0.88, 0.7
"""A shape that fills these shares of its bounding box, or of the frame, may be a whole screen."""
_LEAST_BACKGROUND = 0.2


def find_sector(frames: Array) -> Array:
    """A bool mask, (row, column), of the fan; the whole frame where nothing stands out.

    Tissue differs from the background, whatever grey that is, and is neither flat like a banner
    nor thin like text. In a cine it also changes with time. The fan is the convex hull of that.
    """
    shape = frames.shape[1:]
    step = max(1, round(max(shape) / _WORKING_SIZE))
    size = (max(1, shape[1] // step), max(1, shape[0] // step))
    chosen, sketched = ultrasound_sample(frames)
    small = np.stack([_shrunk(frames[index], step, size) for index in chosen])
    brightest, darkest = small.max(axis=0), small.min(axis=0)
    background = _background_grey(brightest, darkest)
    lit = (brightest > background + 1) | (darkest.astype(int) < background - 1)
    graphics = _graphics(frames[chosen[0]], frames[chosen[len(chosen) // 2]], step, size)
    lit &= ~graphics

    body = None
    if len(chosen) >= _FRAMES_TO_TRUST_MOTION:
        body = _largest_body(lit & _moving(brightest, darkest), enough=0.05)
    if body is None:
        body = _largest_body(lit & ~_flat(brightest, darkest), enough=0.02)
    if body is None:
        return np.ones(shape, bool)
    fan = filled_hull(body)
    if len(chosen) == 1:
        return resized(fan, shape)
    return resized(_without_noisy_background(fan, small, sketched, graphics), shape) & ~resized(
        graphics, shape
    )


def fan_outline(sector: Array) -> Array:
    """The sector without the holes and notches that lettering leaves in it."""
    return filled_hull(sector)


def _without_noisy_background(fan: Array, small: Array, sketched: Array, graphics: Array) -> Array:
    """The fan within a "fan" that is really a whole screen, on which noise or a fade moves all.

    Much of a screen has one grey once time is averaged out. A picture that was cropped to its
    tissue has no such grey, and is kept whole.
    """
    box = bounding_box(fan)
    if box is None or (fan[box_slices(box)].mean() < _BOX_LIKE and fan.mean() < _SCREEN_LIKE):
        return fan
    mean = cv2.blur(small.mean(0, dtype=np.float32), (3, 3))
    counts = np.convolve(
        np.bincount(np.rint(mean[fan]).astype(int), minlength=3), (1, 1, 1), "same"
    )
    plain = fan & (np.abs(mean - counts.argmax()) <= 1.5)
    if plain.sum() < _LEAST_BACKGROUND * fan.sum():
        return fan
    change = cv2.blur(grey_change(small), (3, 3))
    noise = np.median(change[plain])
    lit = np.abs(mean - np.median(mean[plain])) > 1 + 0.25 * noise
    # On a screen that shakes, lettering and banners change too, but far from what tissue does.
    tissue = moving_tissue(sketched).view(np.uint8)
    if tissue.mean() > 0.6 * fan.mean():
        return fan
    if tissue.any():
        lit &= resized(cv2.dilate(tissue, disc(max(tissue.shape) // 16)).view(bool), lit.shape)
    body = _largest_body(lit & (change > 1 + 1.3 * noise) & ~graphics, enough=0.05)
    return fan if body is None else filled_hull(body)


def _graphics(first: Array, later: Array, step: int, size: tuple[int, int]) -> Array:
    """Burned-in lettering: strokes far brighter than both their sides, which do not change.

    The beam blurs tissue, so nothing in it is as sharp. On a coarse grid tissue can be, and there
    the rule is not applied.
    """
    if max(first.shape) < 300:
        return np.zeros(size[::-1], bool)
    across, down = np.ones((1, 5), np.uint8), np.ones((5, 1), np.uint8)
    stroke = cv2.min(*(cv2.morphologyEx(each, cv2.MORPH_TOPHAT, across) for each in (first, later)))
    edge = cv2.morphologyEx(first, cv2.MORPH_GRADIENT, down[:3])
    sharp = (cv2.min(stroke, edge) > 0.55 * int(first.max())) & (cv2.absdiff(first, later) < 12)
    found = _shrunk(sharp.view(np.uint8) * np.uint8(255), step, size) > 0
    return np.asarray(cv2.dilate(found.view(np.uint8), np.ones((5, 5), np.uint8)) > 0)


def _shrunk(frame: Array, step: int, size: tuple[int, int]) -> Array:
    """Block means. What does not divide is trimmed from both sides, to keep flips symmetric."""
    top, left = (frame.shape[0] - size[1] * step) // 2, (frame.shape[1] - size[0] * step) // 2
    whole_blocks = frame[max(top, 0) :, max(left, 0) :][: size[1] * step, : size[0] * step]
    return cv2.resize(whole_blocks, size, interpolation=cv2.INTER_AREA)


def _background_grey(brightest: Array, darkest: Array) -> int:
    """The commonest grey of the flat, still pixels, or black in an image that is all tissue."""
    still = brightest[_flat(brightest, darkest) & (brightest < 250)]
    counts = np.bincount(still, minlength=1)
    return int(counts.argmax()) if counts.max() > 0.03 * brightest.size else 0


def _flat(brightest: Array, darkest: Array) -> Array:
    kernel = np.ones((3, 3), np.uint8)
    return np.asarray(cv2.dilate(brightest, kernel) - cv2.erode(darkest, kernel) <= 1)


def _moving(brightest: Array, darkest: Array) -> Array:
    """Where grey changes by more than a video codec makes static text flicker."""
    change = brightest - darkest
    contrast = int(brightest.max()) - int(darkest.min())
    return np.asarray(change > max(1, 0.008 * contrast))


def _largest_body(mask: Array, *, enough: float) -> Array | None:
    """The largest thick part of a mask, with the thick parts that lie in or against its hull."""
    kernel = disc(max(1, round(max(mask.shape) / 80)))
    dense = cv2.medianBlur(mask.astype(np.uint8), 3)
    thick = cv2.morphologyEx(dense, cv2.MORPH_OPEN, kernel)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(thick, connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 2 or areas.max() < enough * mask.size:
        return None
    body = parts == 1 + areas.argmax()
    touching = np.unique(parts[filled_hull(body)])
    solid = stats[:, cv2.CC_STAT_AREA] > 0.25 * areas.max()
    wide = stats[:, cv2.CC_STAT_WIDTH] > 4 * stats[:, cv2.CC_STAT_HEIGHT]
    kept = np.union1d(touching, np.flatnonzero(solid & ~wide))
    core = np.isin(parts, kept[kept > 0]).astype(np.uint8)
    # Opening blunted the fan's tip and corners; give them back.
    return cv2.bitwise_and(cv2.dilate(core, kernel), dense) > 0
