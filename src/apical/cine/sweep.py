"""Tell parallel slices through a 3-D scan from a cine, by their pixels.

A 3-D scan fills a pyramid. Only the middle slice reaches the probe, so from slice to slice the
fan's tip slides away and grows blunt, while its arc hardly moves. In a cine the tip stays at the
probe, and a shaking camera leaves its shape as it is.
"""

import cv2
import numpy as np

from apical.core.arrays import Array, spread_indices

_SAMPLES, _WORKING_SIZE, _BLACK = 24, 200, 3
_LETTERING = np.ones((5, 5), np.uint8)
_SOLID = 0.85
"""The share of its convex outline that a fan must fill, or else dark tissue may hide its edge."""
_LEAST_TRAVEL = 0.04
"""Of the fan's length."""
_BLUNTER = 1.15
_BRIGHT = 20
"""What the tip uncovers must be this bright. Tissue that fades into the dark has no fixed edge."""


def sweeps_through_space(frames: Array) -> bool:
    """Whether the fan's tip slides to and fro, little by little, while its arc stays."""
    numbers = spread_indices(len(frames), _SAMPLES)
    fans = [fan for number in numbers if (fan := _fan(frames[number])) is not None]
    if len(fans) < max(8, len(numbers) / 2):
        return False
    stack = np.stack(fans)
    ways = stack, stack[:, ::-1], stack.swapaxes(1, 2), stack.swapaxes(1, 2)[:, ::-1]
    return any(map(_tip_slides, ways))


def _fan(frame: Array) -> Array | None:
    """The largest lit shape on black, if it is solid enough to be a whole fan."""
    step = -(-max(frame.shape) // _WORKING_SIZE)
    small = frame[::step, ::step]
    lit = cv2.morphologyEx((small > _BLACK).astype(np.uint8), cv2.MORPH_OPEN, _LETTERING)
    shapes, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not shapes:
        return None
    shape = max(shapes, key=cv2.contourArea)
    if cv2.contourArea(shape) <= _SOLID * cv2.contourArea(cv2.convexHull(shape)):
        return None
    return small * cv2.drawContours(np.zeros_like(lit), [shape], 0, 1, cv2.FILLED)


def _tip_slides(fans: Array) -> bool:
    """Judge the frames' fans, supposing that their tips are at the top."""
    widths = np.count_nonzero(fans, axis=2)
    tips = (widths > 0).argmax(1)
    arcs = widths.shape[1] - (widths[:, ::-1] > 0).argmax(1)
    longest = (arcs - tips).argmax()
    profile = widths[longest, tips[longest] : arcs[longest]]
    end, travel = -(-len(profile) // 6), np.ptp(tips)
    if (
        2 * profile[:end].sum() >= profile[-end:].sum()
        or travel <= max(_LEAST_TRAVEL * len(profile), 2 * np.ptp(arcs))
        or np.diff(np.sort(tips)).max() > travel / 3
    ):
        return False
    order = tips.argsort()
    uncovered = fans[order[0], : tips.max()]
    near, _, far = np.array_split([widths[at, tips[at] :][: end // 2].sum() for at in order], 3)
    blunter = np.median(far) > _BLUNTER * np.median(near)
    return bool(blunter and np.median(uncovered[uncovered > 0]) > _BRIGHT)
