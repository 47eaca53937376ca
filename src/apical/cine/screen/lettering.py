"""Find lettering that lies over tissue, and frames in which a slide is still fading."""

from collections.abc import Sequence
from itertools import takewhile

import cv2
import numpy as np

from apical.cine.screen.hull import resized
from apical.cine.screen.tissue import grey_levels, scattered
from apical.core.arrays import Array, bounding_box, box_slices

_SAMPLED_FRAMES = 12
_CELL = 4
"""Strokes are counted in squares of this many pixels a side."""
_IN_ANY_FRAME, _IN_MOST_FRAMES, _UNMOVING = (4.5, 18, 46), (3.0, 13, 37), (1.3, 5, 12)
"""How strong strokes must be to be lettering: times the tissue's own, at least, and at most."""
_FAINTEST_SIGNS, _TIMES_CHANCE = np.array([3, 3, 0.015, 0.03]), np.array([6, 6, 2, 2])
"""What shows a fade, at least and against ordinary frames: a change in brightness or contrast, in
greys, and a share of the slide's strokes, in their place or shaken from it."""
_SHAKE_PIXELS = 16
_LONGEST_FADE_FRAMES = 120


def find_lettering(images: Sequence[Array], tissue: Array) -> Array:
    """A bool mask of wherever lettering lies over `tissue` in any of the images, with a margin.

    The beam blurs tissue sideways, so upright strokes are far stronger in lettering, light or
    dark. Strokes that are in most images need be less strong, and those that never move still less.
    """
    sampled = np.stack(
        [_strokes(images[i]) for i in scattered(np.arange(len(images)), _SAMPLED_FRAMES)]
    )
    # The fan's own edge is as sharp as lettering, and a ruler's marks often lie along it.
    edge = cv2.morphologyEx(tissue.view(np.uint8), cv2.MORPH_GRADIENT, _cells(1, 7))
    mask = np.uint8(255) * (edge == 0)
    strengths = np.stack([_strength(each, mask) for each in sampled])
    inside = resized(tissue, strengths.shape[1:])
    usual = np.percentile(strengths[:, inside], 90) if inside.any() else 0.0
    strongest = strengths[0].copy()
    for image in images:
        cv2.max(strongest, _strength(_strokes(image), mask), strongest)
    unmoving = _strength(sampled.min(0).clip(min=0) + sampled.max(0).clip(max=0), mask)
    # Each frame's strokes are spread by a cell, for a screen that shakes.
    lasting = np.sort([cv2.dilate(each, _cells(3, 3)) for each in strengths], 0)[
        len(strengths) // 3
    ]
    found = (strongest, _IN_ANY_FRAME), (lasting, _IN_MOST_FRAMES), (unmoving, _UNMOVING)
    score = np.max(
        [each / min(max(usual * times, low), high) for each, (times, low, high) in found], 0
    )
    # Letters such as L and T have few upright strokes, and count when they are beside others.
    beside = cv2.dilate((score > 1).view(np.uint8), _cells(5, 21)).view(np.uint8) & (score > 0.7)
    words = cv2.morphologyEx(beside, cv2.MORPH_CLOSE, _cells(1, 15))
    return resized(cv2.dilate(words, _cells(3, 9)) > 0, tissue.shape)


def without_fades(images: Sequence[Array], ultrasound: Array) -> Array:
    """`ultrasound`, less the frames beside a slide in which a trace of that slide is left."""
    kept = ultrasound.copy()
    cuts = np.flatnonzero(ultrasound[1:] != ultrasound[:-1])
    if not cuts.size:
        return kept
    sampled = [images[index] for index in scattered(np.flatnonzero(ultrasound), 7)]
    usual = np.sort([_strokes(image) for image in sampled], 0)[len(sampled) // 2]
    levels = np.median([grey_levels(image) for image in sampled], 0)

    def signs(image: Array, slide: Array) -> Array:
        return np.abs(np.r_[grey_levels(image) - levels, _traces(_strokes(image) - usual, slide)])

    for cut in cuts.tolist():
        first, step = (cut, -1) if ultrasound[cut] else (cut + 1, 1)
        onward = range(first, -1 if step < 0 else len(images), step)[:_LONGEST_FADE_FRAMES]
        # Half faded, a slide's strokes can be lost in noise, so later frames are tried too.
        inward = range(first - step, -1 if step > 0 else len(images), -step)
        hidden = list(takewhile(lambda index: not ultrasound[index], inward[:8]))
        slide = max(
            (_own_strokes(images[index], usual) for index in hidden),
            key=lambda strokes: np.abs(strokes).max(),
        )
        if not slide.any():
            continue
        chance = np.sort([signs(image, slide) for image in sampled], 0)[len(sampled) // 3]
        limits = np.maximum(_FAINTEST_SIGNS, _TIMES_CHANCE * chance)
        length = 0
        for index in onward:
            if not ultrasound[index] or (signs(images[index], slide) <= limits).all():
                break
            length += 1
        # A fade lasts a little longer than it can be measured.
        kept[list(onward[: length + -(-length // 4)])] = False
    return kept


def _own_strokes(slide: Array, usual: Array) -> Array:
    """float32: those of a slide's strokes that are neither noise nor the clip's usual ones."""
    strokes = _strokes(slide)
    own = np.minimum(np.abs(strokes), np.abs(strokes - usual))
    marks = own > max(8, 0.4 * own.max(), 10 * np.median(own[::4, ::4]))
    return np.asarray(strokes * marks, np.float32)


def _traces(strokes: Array, slide: Array) -> tuple[float, float]:
    """The share of a slide's strokes that is in a frame's: in their place, and shaken from it."""
    box = bounding_box(slide != 0)
    assert box is not None
    pattern, reach = slide[box_slices(box)], _SHAKE_PIXELS
    around = np.pad(strokes, reach)[box[0] : box[2] + 2 * reach, box[1] : box[3] + 2 * reach]
    shares = (
        cv2.matchTemplate(around.astype(np.float32), pattern, cv2.TM_CCORR) / (pattern**2).sum()
    )
    return float(shares[reach, reach]), float(shares.max())


def _cells(rows: int, cols: int) -> Array:
    return np.ones((rows, cols), np.uint8)


def _strokes(image: Array) -> Array:
    """int16: how much brighter each pixel is than those two to its left and right."""
    return cv2.filter2D(image, cv2.CV_16S, np.array([[-0.5, 0, 1, 0, -0.5]], np.float32))


def _strength(strokes: Array, mask: Array) -> Array:
    """The mean size of the strokes in a mask over a short word, for each cell."""
    cells = cv2.convertScaleAbs(strokes) & mask
    cells = cv2.copyMakeBorder(
        cells, 0, -cells.shape[0] % _CELL, 0, -cells.shape[1] % _CELL, cv2.BORDER_REPLICATE
    )
    for _ in range(2):  # Halving is OpenCV's quick case.
        cells = cv2.resize(cells, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.blur(cells, (9, 2))
