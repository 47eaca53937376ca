"""Frames with all taken out that could name a patient. Every stored picture is made from these.

A pixel is shown only if its frame is ultrasound, and it lies in the fan and clear of ink. Each of
those is judged apart from the others, so a wrong fan cannot uncover a banner.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from apical.cine.screen.fan import find_sector
from apical.cine.screen.hull import resized
from apical.cine.screen.ink import Ink, find_ink
from apical.cine.screen.tissue import moving_tissue, ultrasound_sample
from apical.core.arrays import Array, box_slices


@dataclass(frozen=True, eq=False)
class SafeFrames:
    """Call it with a frame's index for that frame, in its own shape, as it may be shown."""

    frames: Array
    shown: Array
    """255 where anything is, within the ink's box."""
    ink: Ink
    _last: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    def __call__(self, index: int) -> Array:
        frame = np.zeros(self.frames.shape[1:], np.uint8)
        if self.ink.ultrasound[index]:
            box = box_slices(self.ink.box)
            clear, inked = self._masks(int(self.ink.stretches[index]))
            image = np.bitwise_and(self.frames[index][box], clear, out=frame[box])
            col, row, width, height = cv2.boundingRect(inked)
            if width:
                near = np.s_[
                    max(row - 32, 0) : row + height + 32, max(col - 32, 0) : col + width + 32
                ]
                image[near] |= _surrounding_grey(image[near], clear[near]) & inked[near]
        return frame

    def clear_of_ink(self, mask: Array, index: int) -> Array:
        """A bool mask of a frame, less what lies under lettering."""
        stretch = int(self.ink.stretches[index])
        if not self.ink.lettering[stretch].any():
            return mask
        kept = mask.copy()
        kept[box_slices(self.ink.box)] &= self._masks(stretch)[1] == 0
        return kept

    def _masks(self, stretch: int) -> tuple[Array, Array]:
        """255 where a frame's own pixels are shown, and where the grey round about is instead."""
        if (masks := self._last.get(stretch)) is None:
            inked = resized(self.ink.lettering[stretch] | self.ink.marks, self.shown.shape)
            masks = self.shown * ~inked, self.shown * inked
            self._last.clear()
            self._last[stretch] = masks
        return masks


def safe_frames(frames: Array, sector: Array | None = None, ink: Ink | None = None) -> SafeFrames:
    """The frames as they may be shown. The sector and the ink are found, unless they are given.

    It serves any cine, so it can also remake one that an earlier release stored.
    """
    sector = find_sector(frames) if sector is None else sector
    ink = ink or find_ink(frames, sector)
    if sector.all():
        # No fan was found, so this may be a whole screen.
        sector = resized(moving_tissue(ultrasound_sample(frames)[1]), sector.shape)
    return SafeFrames(frames, sector[box_slices(ink.box)] * np.uint8(255), ink)


def _surrounding_grey(image: Array, clear: Array) -> Array:
    """At each pixel, the mean of the clear pixels round it, so that ink leaves no hole."""
    size = [max(1, side // 8) for side in image.shape[::-1]]
    total, weight = (
        cv2.blur(cv2.resize(each, size, interpolation=cv2.INTER_NEAREST), (9, 9))
        for each in (image, clear)
    )
    return cv2.resize(cv2.divide(total, weight, scale=255), image.shape[::-1])
