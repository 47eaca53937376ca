"""Find the lettering and the other marks that are drawn over a clip's fan, in every frame."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from apical.cine.screen.hull import resized
from apical.cine.screen.inputs import INK_ROWS, ink_input, summary
from apical.cine.screen.networks import marked
from apical.cine.screen.tissue import live_frames
from apical.core.arrays import Array, Box, bounding_box, box_slices
from apical.core.clip import Clip

_STRETCH_FRAMES, _FEW_FRAMES = 16, 2
_FEWEST_ROWS, _MOST_COLS = 288, 560
_CELL, _MULTIPLE = 4, 16
"""The network answers for squares of the first side, in pictures whose sides the second divides."""
_SURE, _POSSIBLE = 2.5, -1.5
"""Logits. What may be lettering counts where it joins what surely is."""
_LEAST_CHANGE = 12
"""In cells: about two small letters."""
_SHAKEN_GREYS, _SHAKEN_SHARE = 5, 0.15
_FOUND: WeakKeyDictionary[Clip, tuple[Array, Ink]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Ink:
    """What is drawn in a box of the frames. The masks are bool, on a coarse grid over that box."""

    box: Box
    ultrasound: Array
    """For each frame, whether it is moving ultrasound. Ink is looked for in no others."""
    stretches: Array
    """For each frame, the index of the stretch of frames that it is in."""
    lettering: Array
    """(stretch, row, column): whole lines of text, with a margin."""
    marks: Array
    """(row, column): the rulers, traces and calipers that stay."""

    def covers(self, points: Array) -> Array:
        """Whether lettering lies over each of (time, ..., 2) points, given as (row, column)."""
        size = np.subtract(self.box[2:], self.box[:2])
        shares = (np.nan_to_num(points, nan=-1) + 0.5 - self.box[:2]) / size
        cells = (shares.clip(0, 0.999) * self.marks.shape).astype(int)
        stretches = self.stretches.reshape(-1, *[1] * (points.ndim - 2))
        inside = ((shares >= 0) & (shares < 1)).all(-1)
        return inside & self.lettering[stretches, cells[..., 0], cells[..., 1]]

    def without_margin(self) -> Ink:
        """The lettering alone. The margin is blanked for safety, and hid nothing from a network."""
        return replace(self, lettering=np.array([~_grown(~each, 1) for each in self.lettering]))

    def unlettered(self, curves: Array) -> Array:
        """(time, curve, point, 2) curves, with NaN for those that lettering covers a third of."""
        return np.where((self.covers(curves).mean(-1) > 1 / 3)[..., None, None], np.nan, curves)


def ink_of(clip: Clip, sector: Array) -> Ink:
    """`find_ink` for a clip. Measuring and drawing both ask, and the network runs only once."""
    if clip not in _FOUND or _FOUND[clip][0] is not sector:
        _FOUND[clip] = sector, find_ink(clip.frames, sector)
    return _FOUND[clip][1]


def find_ink(frames: Array, sector: Array) -> Ink:
    """The ink in and round a sector.

    The network sees a summary of each stretch of frames, and one of the whole clip. A summary
    smears what moves, so where lettering or the whole screen does, it also sees every few frames.
    """
    box = _widened(bounding_box(sector) or (0, 0, len(sector), sector.shape[1]), sector.shape)
    boxed = frames[:, *box_slices(box)]
    size = _working_size(*boxed.shape[1:])
    inside = resized(sector[box_slices(box)], (size[1] // _CELL, size[0] // _CELL))
    ultrasound = live_frames(frames)
    among = np.flatnonzero(ultrasound) if ultrasound.any() else np.arange(1)
    parts = _split(among, min(_STRETCH_FRAMES, -(-len(among) // 2)))
    found, means, shaken = np.zeros((len(parts), *inside.shape), bool), [], []
    for part, lines in zip(parts, found, strict=True):
        summarised = _shrunk(summary([boxed[index] for index in part]), size)
        lines |= _lines(summarised)
        means.append(summarised[..., 1].copy())
        shaken.append(_shakes(summarised, inside))
    # Faint ink that stays is plainest over the whole clip, less any passing captions.
    areas = found[:, inside].sum(1)
    plain = np.flatnonzero(areas <= 2 * areas.min() + _LEAST_CHANGE)
    lettering, marks = _logits(summary([means[at] for at in plain]))
    steady = _joined(lettering) | (found[plain].mean(0) > 0.5)

    # What is in one stretch and nowhere near in the next has come, gone or moved.
    near = np.array([_grown(each, 2) for each in found])
    changed = (found[1:] & ~near[:-1] | found[:-1] & ~near[1:])[:, inside].sum(1) > _LEAST_CHANGE
    for at in np.flatnonzero(np.r_[changed, False] | np.r_[False, changed] | shaken):
        for few in _split(parts[at], _FEW_FRAMES):
            found[at] |= _lines(_shrunk(summary([boxed[index] for index in few]), size))
    # A fade lasts longer than it can be seen, so each stretch takes in its neighbours' lettering.
    beside = np.pad(found, ((1, 1), (0, 0), (0, 0)))
    stretches = np.searchsorted([part[-1] for part in parts[:-1]], np.arange(len(frames)))
    return Ink(box, ultrasound, stretches, steady | found | beside[2:] | beside[:-2], marks > _SURE)


def _working_size(rows: int, cols: int) -> list[int]:
    """The (width, height) at which a box is looked at: about that of its stored picture."""
    zoom = min(np.clip(rows, _FEWEST_ROWS, INK_ROWS) / rows, _MOST_COLS / cols)
    return [_MULTIPLE * max(2, round(zoom * side / _MULTIPLE)) for side in (cols, rows)]


def _split(indices: Array, longest: int) -> list[Array]:
    return np.array_split(indices, -(-len(indices) // longest))


def _shakes(summarised: Array, inside: Array) -> bool:
    """Whether much changes outside the fan, as it does on a screen that is filmed."""
    cells = summarised[::_CELL, ::_CELL][~_grown(inside, 1)]
    changing = np.count_nonzero(cells[:, 2] - cells[:, 3] > _SHAKEN_GREYS)
    return bool(changing > _SHAKEN_SHARE * max(len(cells), inside.size / 10))


def _lines(summarised: Array) -> Array:
    return _joined(_logits(summarised)[0])


def _logits(summarised: Array) -> Array:
    """(2, row, column): for lettering, and for other marks."""
    return marked("ink", ink_input(summarised)[None])[0]


def _joined(logits: Array) -> Array:
    """A bool mask of lettering, too blunt for its own shape to be read."""
    count, numbered = cv2.connectedComponents((logits > _POSSIBLE).view(np.uint8))
    parts = np.asarray(numbered, np.intp)
    sure = np.bincount(parts[logits > _SURE], minlength=count) > 2
    return _grown(sure[parts], 1)


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)).view(bool)


def _shrunk(image: Array, size: list[int]) -> Array:
    while len(image) >= 1.9 * size[1] and min(image.shape[:2]) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, len(image) // 2))
    return cv2.resize(image, size)


def _widened(box: Box, shape: tuple[int, ...]) -> Box:
    """A box with a margin, in which a word that only pokes into the fan is seen to be a word."""
    margin = (box[2] - box[0]) // 24
    return tuple(np.clip(np.add(box, [-margin, -margin, margin, margin]), 0, shape * 2).tolist())
