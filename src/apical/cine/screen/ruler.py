"""Find the marks of the depth ruler. Only their positions are kept, never the pixels round them."""

import cv2
import numpy as np

from apical.cine.screen.tissue import ultrasound_sample
from apical.core.arrays import Array, spread_indices

_FEWEST_MARKS, _MOST_MARKS = 6, 50
"""Fewer may be in step by chance, and more are a dotted line."""
_MOST_DOTS, _LINES_TRIED = 120, 8
_PLAIN_GREYS, _FAINT_GREYS = 35, 8
"""How far above its surroundings a mark must be to start a ruler, and to be part of one."""
_SLACK_PIXELS, _LEAST_SPACING_PIXELS = 1.6, 4.5


def find_ruler(frames: Array, sector: Array) -> Array:
    """(mark, 2): every mark of a stretch of the ruler, as (row, column) from the top; or none.

    The ruler is the longest steep, evenly spaced row of small still marks that is not in the
    middle of the sector. Neighbours in the result are neighbours on the screen, whether long or
    short: a mark that a numeral or the fan hides is put back, and so are faint ones between.
    """
    raised = _still_marks(frames)
    side = _side(raised)
    middle = cv2.erode(sector.view(np.uint8), np.ones((1, 6 * side + 1), np.uint8))
    # A sector that is the whole screen says nothing of where the fan is.
    dots = _dots(raised * (middle == 0) if sector.mean() < 0.9 else raised, side)
    rulers = [_evenly_spaced(line) for line in _lines(dots, side)]
    marks, _ = max(rulers, key=lambda ruler: ruler[1], default=(dots[:0], 0))
    if len(marks) < _FEWEST_MARKS or np.ptp(marks[:, 0]) < 0.2 * len(raised):
        return marks[:0]
    return _with_faint_marks(marks, raised, side)


def long_marks(frames: Array, marks: Array) -> Array:
    """For each of `find_ruler`'s marks, whether it is plainly of a larger kind, at even steps."""
    if not len(marks):
        return np.zeros(0, bool)
    raised = _still_marks(frames).astype(np.float32)
    side = _side(raised)
    window = (2 * side + 1, int(min(side, np.diff(marks[:, 0]).mean())) | 1)
    sizes = np.array([cv2.getRectSubPix(raised, window, (x, y)).sum() for y, x in marks.tolist()])
    numbers = np.arange(len(marks))
    for every in 2, 4, 5, 10:
        for first in range(every):
            chosen = numbers % every == first
            # One of the others may be large by chance, as where the focus is marked.
            if chosen.sum() > 2 and sizes[chosen].min() > 1.3 * np.sort(sizes[~chosen])[-2]:
                return np.asarray(chosen)
    return np.zeros(len(marks), bool)


def _side(image: Array) -> int:
    """The size in pixels that a mark's thickness stays below."""
    return max(5, len(image) // 40) | 1


def _still_marks(frames: Array) -> Array:
    """How far each small thing that does not change stands above its surroundings, in greys."""
    chosen, _ = ultrasound_sample(frames, 16)
    sample = frames[chosen[spread_indices(len(chosen), 6)]]
    still = sample.min(0)
    raised = cv2.morphologyEx(still, cv2.MORPH_TOPHAT, np.ones((_side(still),) * 2, np.uint8))
    # Tissue that hardly moves is full of specks, of which some would be in step by chance.
    step = max(2, _side(still) // 3)
    coarse = cv2.medianBlur(raised[::step, ::step].copy(), 5)
    texture = cv2.resize(cv2.dilate(coarse, np.ones((3, 3), np.uint8)), still.shape[::-1])
    return np.asarray(raised * ((sample.max(0) - still < raised // 2) & (texture <= raised // 6)))


def _dots(raised: Array, side: int) -> Array:
    """(dot, 2): the centres of what is small and, unlike a letter, has nothing on both sides."""
    ink = (raised > _PLAIN_GREYS).view(np.uint8)
    _, _, stats, centres = cv2.connectedComponentsWithStats(ink)
    dots = []
    for (left, top, width, height, area), centre in zip(
        stats[1:].tolist(), centres[1:], strict=True
    ):
        solid = height <= 0.6 * side and area >= 0.6 * width * height
        if width > 2 * side or height > side or not (solid or area <= 1.6 * max(width, height)):
            continue
        rows = ink[max(top - 1, 0) : top + height + 1]
        before, after = rows[:, max(left - side, 0) : left], rows[:, left + width :][:, :side]
        if not (before.any() and after.any()):
            around = ink[
                max(top - side, 0) : top + height + side, max(left - side, 0) : left + width + side
            ]
            dots.append((cv2.countNonZero(around) - area, *centre[::-1]))
    # On a busy screen, those with least else round them are kept.
    return np.reshape(sorted(dots)[:_MOST_DOTS], (-1, 3))[:, 1:]


def _lines(dots: Array, side: int) -> list[Array]:
    """The dots on each of the steep lines that hold most, in order from the top."""
    dots = dots[dots[:, 0].argsort()]
    first, last = np.triu_indices(len(dots), 1)
    down, across = (dots[last] - dots[first]).T
    steep = (down > 4 * side) & (np.abs(across) < 1.4 * down)
    normals = (np.c_[-across, down] / np.hypot(down, across).clip(1)[:, None])[steep]
    away = np.abs(normals @ dots.T - (normals * dots[first[steep]]).sum(1, keepdims=True))
    # Long and short dashes have their centres a little to either side of the line.
    near = away <= 0.6 * side
    lines: list[Array] = []
    closeness = (near * (1 - away / side)).sum(1)
    while len(lines) < _LINES_TRIED and closeness.any():
        line = near[closeness.argmax()]
        closeness[(near & line).sum(1) > 0.8 * near.sum(1)] = 0
        lines.append(dots[line])
    return [line for line in lines if len(line) >= _FEWEST_MARKS]


def _evenly_spaced(dots: Array) -> tuple[Array, int]:
    """The even row of marks that most of these dots are part of, and how many of them are."""
    rows, best = dots[:, 0], (dots[:0], 0)
    gaps = np.diff(rows)
    for start, gap in zip(rows[:-1], gaps, strict=True):
        alike = gaps[np.abs(gaps - gap) <= _SLACK_PIXELS]
        if gap < _LEAST_SPACING_PIXELS or len(alike) < 3:
            continue
        origin, step = start, alike.mean()
        for slack in 0.25 * step, _SLACK_PIXELS, _SLACK_PIXELS:
            numbers = np.rint((rows - origin) / step)
            on = np.abs(rows - origin - numbers * step) <= slack
            if len(set(numbers[on])) < 2:
                break
            step, origin = np.polyfit(numbers[on], rows[on], 1)
        found = np.unique(numbers[on])
        # A dot far beyond the ruler's end can be in step by chance.
        found = max(np.split(found, 1 + np.flatnonzero(np.diff(found) > 3)), key=len)
        if len(found) <= max(best[1], _FEWEST_MARKS - 1):
            continue
        every = np.arange(found[0], found[-1] + 1)
        between = (numbers >= found[0]) & (numbers <= found[-1])
        if len(found) < 0.7 * max(len(every), between.sum()) or len(every) > _MOST_MARKS:
            continue
        numbers, cols = numbers[on & between], dots[on & between, 1]
        line = np.polyfit(numbers, cols, 1)
        best = np.c_[origin + step * every, np.polyval(line, every)], len(found)
    return best


def _with_faint_marks(marks: Array, raised: Array, side: int) -> Array:
    """The marks with any finer ones between them; none where it is unclear whether there are."""
    widened = cv2.dilate(raised, np.ones((1, side // 2 | 1), np.uint8))
    gaps, spacing = len(marks) - 1, marks[1, 0] - marks[0, 0]

    def greys(points: Array, reach: float) -> Array:
        """The greatest grey along the ruler, within `reach` rows of each point."""
        along = np.linspace(-reach, reach, 3)[:, None, None] * (marks[1] - marks[0]) / spacing
        places = np.rint(points + along).astype(int).clip(0, np.subtract(raised.shape, 1))
        return np.asarray(widened[places[..., 0], places[..., 1]].max(0), int)

    unclear = False
    for parts in 10, 5, 4, 3, 2:
        if spacing / parts < _LEAST_SPACING_PIXELS:
            continue
        finer = np.linspace(marks[0], marks[-1], gaps * parts + 1)
        troughs = greys((finer[1:] + finer[:-1]) / 2, 0)
        peaks = greys(finer[:-1], 0.7) - np.minimum(troughs, np.roll(troughs, 1))
        share = (peaks > _FAINT_GREYS).reshape(gaps, parts)[:, 1:].mean(0).min()
        if share >= 0.6:
            return finer
        unclear |= bool(share > 0.35)
    return marks[:0] if unclear else marks
