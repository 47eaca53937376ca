"""Frames with all taken out that could name a patient. Every stored picture is made from these.

A pixel is shown only if its frame is ultrasound, and it lies in moving tissue, near the heart and
clear of lettering. Each of those is judged from the frames themselves, so a wrong sector or a
wrong heart cannot uncover the rest of the screen. Where one cannot be judged, all is black.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from apical.cine.screen.fan import fan_outline
from apical.cine.screen.hull import disc, filled_hull, hull_corners, resized
from apical.cine.screen.lettering import find_lettering, without_fades
from apical.cine.screen.tissue import is_ultrasound, moving_tissue, scattered, sketches
from apical.core.arrays import Array, Box, Spacing, bounding_box, box_slices

_SAMPLED_FRAMES = 24
_HEART_REACH = 1.45
"""The radius shown over that of the left heart, which takes in the right heart and the walls."""
_LEAST_REACH, _REACH_FROM_VALVE, _REACH_WITH_NO_HEART = 0.5, 0.65, 0.4
"""The radius shown, over the tissue's depth."""
_LETTERING_ROWS = 520
"""Screens are reduced to about this height, on which letters have their usual size."""


@dataclass(frozen=True, eq=False)
class SafeFrames:
    """Call it with a frame's index for that frame, in its own shape, as it may be shown."""

    frames: Array
    ultrasound: Array
    """For each frame, whether any of it is shown."""
    box: Box
    """Nothing outside this is shown. The two masks are of its size, and are 0 or 255."""
    clear: Array
    """Where the frame's own pixels are shown."""
    lettered: Array
    """Where the grey round about is shown in their place."""

    def __call__(self, index: int) -> Array:
        frame = np.zeros(self.frames.shape[1:], np.uint8)
        if self.ultrasound[index]:
            image = frame[box_slices(self.box)]
            np.bitwise_and(self.frames[index][box_slices(self.box)], self.clear, out=image)
            if part := self._round_lettering:
                image[part] |= (
                    _surrounding_grey(image[part], self.clear[part]) & self.lettered[part]
                )
        return frame

    @cached_property
    def _round_lettering(self) -> tuple[slice, slice] | None:
        box = bounding_box(self.lettered)
        return box and box_slices(_widened(box, 32, self.clear.shape))


def safe_frames(
    frames: Array,
    heart: Array | Callable[[int], Array] | None,
    sector: Array | None = None,
    pixel: Spacing = (1.0, 1.0),
    *,
    valve_only: bool = False,
) -> SafeFrames:
    """The frames as they may be shown.

    `heart` is a mask of where the heart was found, or gives one for a frame's index. Without one,
    only the middle of the tissue is shown. `sector` can only take away from what is shown.
    `valve_only` says that the mask is of the mitral valve, from which the apex is far.
    """
    shape = frames.shape[1:]
    nothing = SafeFrames(frames, np.zeros(len(frames), bool), (0, 0, 0, 0), *np.zeros((2, 0, 0)))
    sketched = sketches(frames)
    ultrasound = is_ultrasound(sketched)
    sampled = scattered(np.flatnonzero(ultrasound), _SAMPLED_FRAMES)
    if len(sampled) < 2 or not (tissue := moving_tissue(sketched[sampled])).any():
        return nothing
    least_reach = _REACH_FROM_VALVE if valve_only else _LEAST_REACH
    near = _near_the_heart(tissue, _usual_heart(heart, sampled, tissue.shape), pixel, least_reach)
    shown = resized(near, shape)
    if sector is not None:
        shown &= fan_outline(sector)
    shown = cv2.erode(shown.view(np.uint8), np.ones((3, 2 * (max(shape) // 200) + 1))).view(bool)
    box = bounding_box(shown)
    if box is None:
        return nothing

    # The margin lets a word that only pokes in be found as a word.
    box = _widened(box, max(shape) // 20, shape)
    shown = shown[box_slices(box)]
    images = _reduced(frames, box)
    # Twice, since fading frames cloud the first idea of what is usual.
    ultrasound = without_fades(images, without_fades(images, ultrasound))
    if not ultrasound.any():
        return nothing
    kept = [images[index] for index in np.flatnonzero(ultrasound)]
    lettering = resized(find_lettering(kept, resized(shown, kept[0].shape)), shown.shape)
    if sector is not None:
        # The holes in a sector are lettering too.
        lettering |= ~sector[box_slices(box)]
    clear, lettered = (np.uint8(255) * (shown & each) for each in (~lettering, lettering))
    return SafeFrames(frames, ultrasound, box, clear, lettered)


def _usual_heart(
    heart: Array | Callable[[int], Array] | None, sampled: Array, shape: tuple[int, ...]
) -> Array:
    """On a grid of `shape`, where the heart is in more than the odd frame of those that have it."""
    given = [] if heart is None else map(heart, sampled) if callable(heart) else [heart]
    masks = [small for mask in given if (small := resized(mask != 0, shape)).any()]
    return np.asarray(sum(masks, np.zeros(shape)) > 0.15 * len(masks))


def _near_the_heart(tissue: Array, heart: Array, pixel: Spacing, least_reach: float) -> Array:
    """The part of the tissue that lies in a circle round the heart."""
    scale = np.array(pixel[::-1], np.float32)
    depth = float(np.ptp(hull_corners(tissue) * scale, axis=0).min())
    # A heart that lies mostly off the moving tissue is something else that the network outlined.
    if (heart & tissue).sum() > 0.6 * heart.sum():
        centre, radius = cv2.minEnclosingCircle(hull_corners(heart).astype(np.float32) * scale)
        radius = max(_HEART_REACH * radius, least_reach * depth)
        # The apex hardly moves, so the heart may reach a little past what does.
        reach = max(1, max(tissue.shape) // 12)
        walls = cv2.dilate(heart.view(np.uint8), disc(reach // 3)).view(bool)
        tissue = filled_hull(
            tissue | walls & cv2.dilate(tissue.view(np.uint8), disc(reach)).view(bool)
        )
    else:
        centre = (np.argwhere(tissue).mean(0)[::-1] * scale).tolist()
        radius = _REACH_WITH_NO_HEART * depth
    rows, cols = np.arange(len(tissue))[:, None], np.arange(tissue.shape[1])
    return tissue & (np.hypot(cols * scale[0] - centre[0], rows * scale[1] - centre[1]) <= radius)


def _widened(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    """A box with a margin, as far as the image reaches."""
    return tuple(np.clip(np.add(box, [-margin, -margin, margin, margin]), 0, shape * 2).tolist())


def _reduced(frames: Array, box: Box) -> list[Array]:
    """The box of each frame, halved until letters have their usual size."""
    images, rows = [frame[box_slices(box)] for frame in frames], min(frames.shape[1:])
    while rows > 1.5 * _LETTERING_ROWS and min(images[0].shape) > 1:
        images = [cv2.resize(each, (each.shape[1] // 2, len(each) // 2)) for each in images]
        rows //= 2
    return images


def _surrounding_grey(image: Array, clear: Array) -> Array:
    """At each pixel, the mean of the clear pixels round it, so that lettering leaves no hole."""
    size = [max(1, side // 8) for side in image.shape[::-1]]
    total, weight = (
        cv2.blur(cv2.resize(each, size, interpolation=cv2.INTER_NEAREST), (9, 9))
        for each in (image, clear)
    )
    return cv2.resize(cv2.divide(total, weight, scale=255), image.shape[::-1])
