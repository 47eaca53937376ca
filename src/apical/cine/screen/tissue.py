"""Which frames are ultrasound, and where tissue moves in them.

Both are judged on sketches: small copies of the frames, from which a median filter has taken
lettering and most noise. A slide's sketch is blank, and stays so when the slide shakes or fades.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from apical.cine.screen.hull import disc, filled_hull
from apical.core.arrays import Array, bounding_box, box_slices, spread_indices

_SKETCH_SIDE = 128
_COMPARED_FRAMES = 32
_LEAST_LIKENESS = 0.5
_BLANK_GREYS = 6
_LEAST_CHANGE_GREYS = 1.5
_LEAST_TISSUE_SHARE = 0.02


def sketches(frames: Iterable[Array]) -> Array:
    """uint8 (time, row, column): each frame's sketch."""
    return np.stack([_sketch(frame) for frame in frames])


def scattered(indices: Array, count: int) -> Array:
    """Up to `count` of the indices, in order, spaced unevenly so as not to follow a heartbeat."""
    if len(indices) <= count:
        return indices
    places = (np.arange(count) + np.random.default_rng(0).random(count)) * len(indices) / count
    return indices[places.astype(int)]


def ultrasound_sample(frames: Array, count: int = 12) -> tuple[Array, Array]:
    """The indices and sketches of frames spread over the clip, less slides and blank frames."""
    chosen = spread_indices(len(frames), count)
    sketched = sketches(frames[index] for index in chosen)
    if len(chosen) > 3 and (kept := is_ultrasound(sketched)).sum() > 1:
        return chosen[kept], sketched[kept]
    return chosen, sketched


def live_frames(frames: Array) -> Array:
    """For each frame, whether it is ultrasound. None is, in a clip where no tissue moves."""
    sketched = sketches(frames)
    ultrasound = is_ultrasound(sketched)
    sampled = scattered(np.flatnonzero(ultrasound), _COMPARED_FRAMES)
    return ultrasound & (len(sampled) > 1 and moving_tissue(sketched[sampled]).any())


def is_ultrasound(sketched: Array) -> Array:
    """For each sketch, whether it is like the clip's typical moving picture, or is another view.

    Only frames that differ from both their neighbours have a say in what is typical, so slides
    are outvoted however long they last. Another view is a stretch that keeps moving.
    """
    everything = np.arange(len(sketched))
    if len(sketched) < 2:
        return everything >= 0
    sampled = scattered(everything, _COMPARED_FRAMES)
    middles = _middles(sketched)
    steps, patterns = _steps(middles[sampled]), _patterns(middles[sampled])
    votes = np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])
    typical = sampled[(patterns @ (votes @ patterns)).argmax()]
    pattern = _patterns(sketched[[typical], ::2, ::2])[0]
    parts = np.array_split(sketched[:, ::2, ::2], 1 + len(sketched) // 256)
    likeness = np.concatenate([_patterns(part) @ pattern for part in parts])
    dark, brightness, bright = _quantiles(middles, (0.2, 0.5, 0.8)).T
    contrast, weights = bright - dark, votes + 1e-6
    usual_contrast = np.average(contrast[sampled], 0, weights)
    blank = contrast < min(0.35 * usual_contrast, _BLANK_GREYS)
    # A picture that is merely dark still has the typical pattern.
    blank[blank] = _patterns(middles[blank]) @ _patterns(middles[[typical]])[0] < 0.7
    blank |= brightness > np.average(brightness[sampled], 0, weights) + max(60, 2 * usual_contrast)
    alike = (likeness > _LEAST_LIKENESS) & ~blank
    if alike.all() or alike.sum() < 2:
        return alike
    enough = min(0.4 * np.median(_steps(middles[scattered(everything[alike], 8)])), 1)
    for run in np.split(everything, 1 + np.flatnonzero(np.diff(alike))):
        if len(run) > 3 and not alike[run[0]]:
            other = scattered(run, 8)
            if np.median(_steps(middles[other])) > enough and moving_tissue(sketched[other]).any():
                alike[run] = ~blank[run]
    return alike


def moving_tissue(sketched: Array) -> Array:
    """A bool mask on the sketches' grid: the hull of the large parts that change, if any do."""
    # Dark blood or a shadow can part one wall from the other.
    return filled_hull(thick_parts(changing(sketched), 0.25))


def changing(sketched: Array) -> Array:
    """A bool mask on the sketches' grid of what changes by more than noise does."""
    change = grey_change(sketched[_steadiest(sketched)])
    if len(sketched) < 4:
        # Between so few frames, much tissue has the same grey by chance.
        change = cv2.dilate(change, disc(2))
    # Black bars round a filmed screen have no noise, and must not hide that the screen has.
    screen = bounding_box(change > 0.5) or (0, 0, 1, 1)
    noise, strong = np.percentile(change[box_slices(screen)], (10, 97))
    least = max(_LEAST_CHANGE_GREYS, 0.06 * strong, 1.7 * noise + 1)
    return np.asarray(change > least)


def thick_parts(mask: Array, least_share: float) -> Array:
    """A mask's thick parts with this share of the largest's area; empty if that one is small.

    Banners, colour bars and the ECG are thin, and so is what changes when they shake.
    """
    dense = cv2.medianBlur(mask.view(np.uint8), 3)
    thick = cv2.morphologyEx(dense, cv2.MORPH_OPEN, disc(max(1, round(max(mask.shape) / 32))))
    count, parts, stats, _ = cv2.connectedComponentsWithStats(thick, connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 2 or areas.max() < _LEAST_TISSUE_SHARE * mask.size:
        return np.zeros(mask.shape, bool)
    return np.asarray(np.r_[False, areas > least_share * areas.max()][parts])


def grey_change(images: Array) -> Array:
    """Each pixel's range over time, less what a fade, a camera's exposure or a cut explains."""
    flat = images.reshape(len(images), -1).astype(np.float32)
    centred = flat - flat.mean(1, keepdims=True)
    mean = centred.mean(0)
    gains = np.maximum(centred @ mean / max(float(mean @ mean), 1), 0.05)
    levelled = centred / gains[:, None]
    change = np.minimum(np.ptp(flat, axis=0), np.ptp(levelled, axis=0))
    if len(images) >= 8:
        # A caption that comes and goes makes two jumps, and tissue makes many.
        jumps = np.sort(np.abs(np.diff(flat, axis=0)), axis=0)
        change = np.minimum(change, 4 * jumps[-3])
    return change.reshape(images.shape[1:])


def grey_levels(image: Array) -> Array:
    """An image's brightness and contrast: the mean and standard deviation of its greys."""
    return np.ravel(cv2.meanStdDev(image))


def _steadiest(sketched: Array) -> Array:
    """The indices of the two thirds nearest the usual brightness and contrast: those in no fade."""
    levels = np.array([grey_levels(each) for each in sketched])
    order = np.abs(levels - np.median(levels, 0)).sum(1).argsort(kind="stable")
    return np.sort(order[: max(4, 2 * len(order) // 3)])


def _sketch(frame: Array) -> Array:
    """Pixels are picked and not averaged: averaging would smear text into bands that survive."""
    zoom = min(1, _SKETCH_SIDE / max(frame.shape))
    size = [max(1, round(side * zoom)) for side in frame.shape[::-1]]
    return cv2.medianBlur(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST_EXACT), 5)


def _patterns(sketched: Array) -> Array:
    """A unit vector for each sketch, whatever its brightness and contrast; zero if it is blank."""
    greys = np.sqrt(sketched.reshape(len(sketched), np.prod(sketched.shape[1:])), dtype=np.float32)
    greys -= greys.mean(1, keepdims=True)
    return greys / np.maximum(np.linalg.norm(greys, axis=1, keepdims=True), 1)


def _middles(sketched: Array) -> Array:
    """(time, pixel): sketches without their borders, which move when a screen is filmed."""
    top, left = np.array(sketched.shape[1:]) // 5
    return sketched[:, top : -top or None : 2, left : -left or None : 2].reshape(len(sketched), -1)


def _steps(middles: Array) -> Array:
    """In greys, how much is new from each to the next, other than by a fade or in a small part."""
    greys = (middles - _quantiles(middles, (0.5,))).astype(np.float32)
    before, after = greys[:-1], greys[1:]
    gains = (before * after).sum(1) / np.maximum((before**2).sum(1), 1)
    return _quantiles(np.abs(after - gains[:, None] * before), (0.75,))[:, 0]


def _quantiles(rows: Array, shares: tuple[float, ...]) -> Array:
    """(row, share): quantiles of each row, several times quicker than NumPy's own."""
    places = np.rint(np.multiply(shares, rows.shape[1] - 1)).astype(int)
    return np.sort(rows.astype(np.float32), axis=1)[:, places]
