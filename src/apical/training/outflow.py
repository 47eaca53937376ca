"""Turn a labelled four- or two-chamber frame into one that shows the aortic outflow.

Real three-chamber views are scarce. These stand in for them, with the three things that set the
view apart: the wall by the anterior leaflet stands off to make room for the outflow tract, an
aortic root lies beside the atrium, and there is tissue where a right atrium would be.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.training.appearance import hinges_of
from apical.training.datasets.degrade import smooth_noise
from apical.training.deformation import identity_map


@dataclass(frozen=True, eq=False)
class _Base:
    """Coordinates in widths of the annulus: `out` from one hinge, away from the other; `down`."""

    hinge: Array
    outwards: Array
    downwards: Array
    out: Array
    down: Array

    def at(self, out: Array, down: Array) -> Array:
        """The (x, y) of such coordinates."""
        places = self.hinge + out[..., None] * self.outwards + down[..., None] * self.downwards
        return np.asarray(places, np.float32)


def beyond_the_fan(frame: Array, inside: Array, rng: np.random.Generator) -> Array:
    """A float frame with made-up tissue outside the fan, so that it can be moved under that."""
    grain = smooth_noise(frame.shape, (len(frame) // 3, len(frame) // 9), rng)
    patches = smooth_noise(frame.shape, (12, 12), rng)
    level = np.float32(np.percentile(frame[::4, ::4][inside[::4, ::4] > 0], rng.uniform(30, 75)))
    within = cv2.blur(cv2.erode(inside, np.ones((9, 9), np.uint8)), (7, 7)) / np.float32(255)
    return frame * within + (1 - within) * level * (1 + 0.15 * grain + 0.2 * patches)


def redrawn(
    frame: Array, labels: Array, side: int, outflow: bool, rng: np.random.Generator
) -> Array | None:
    """A float frame with an outflow at its left (`side` 0) or right hinge; None with no hinges.

    Without `outflow`, the same brushes retouch the frame and leave its anatomy alone, so that a
    network cannot tell the two by the brushwork.
    """
    hinges = hinges_of(labels, len(frame) / len(labels))
    if hinges is None:
        return None
    cavity, atrium = (
        cv2.resize(labels[..., k - 1], frame.shape[::-1]) / np.float32(255)
        for k in (CAVITY, ATRIUM)
    )
    base = _base(hinges[side], hinges[1 - side], cavity)
    blood = np.percentile(frame[cavity > 0.5], rng.uniform(15, 60)) * _grain(frame, rng)
    # The tissue beyond the far wall of the atrium, mirrored, has the right grain for its depth.
    tissue = _moved(frame, base.at(-1.1 - 0.5 * np.abs(base.out), base.down - 0.2))
    level = np.percentile(frame[np.hypot(base.out + 0.5, base.down) < 1.5], rng.uniform(65, 95))
    tissue = level * (tissue + 15) / (cv2.blur(tissue, (25, 25)) + 15)
    tissue *= 1 + 0.15 * smooth_noise(frame.shape, (14, 14), rng)
    ragged = 0.07 * smooth_noise(frame.shape, (16, 16), rng)

    if not outflow:
        frame = _blend(
            frame, tissue, _ramp(-1.25 - base.out + ragged, 0.15) * _ramp(base.down + 0.3, 0.2), rng
        )
        frame = _blend(
            frame, tissue, _ramp(0.12 - np.hypot(base.out - 0.12, base.down * 0.3) + ragged), rng
        )
        return _blend(
            frame,
            blood,
            cv2.blur(np.maximum(cavity, atrium), (7, 7)) ** 4 * _ramp(base.out + 0.5),
            rng,
        )

    bore = rng.uniform(0.45, 0.85)
    # The wall leaves the hinge, and the cavity beside it is stretched to follow.
    gap = (
        bore
        * rng.uniform(0.3, 1.0)
        * np.exp(-np.square(np.minimum(base.down, 0) / rng.uniform(0.8, 2)))
    )
    gap *= _ramp(rng.uniform(-0.1, 0.3) - base.down, 0.15) * np.clip(
        (base.out + 0.45) / (gap + 0.3), 0, 1
    )
    lift = rng.uniform(0, 0.5) * np.clip(base.out, 0, 2)
    frame = _moved(frame, base.at(base.out - gap, base.down + lift * _ramp(base.down + 1.5, 0.6)))
    if rng.random() < 0.85:
        roof = rng.uniform(-0.25, 0.25) - rng.uniform(0, 0.8) * base.out
        beside = _ramp(base.out + ragged) * _ramp(base.down - roof + ragged, 0.15) * (1 - atrium)
        frame = _blend(
            frame, tissue, beside * np.exp(-np.square(base.down / rng.uniform(1.2, 4))), rng
        )

    turn = rng.uniform(0.25, 1.0)
    along = (base.out - 0.3 * bore) * np.sin(turn) + base.down * np.cos(turn)
    across = np.abs((base.out - 0.3 * bore) * np.cos(turn) - base.down * np.sin(turn) - 0.25 * bore)
    valve, end = rng.uniform(0, 0.3), rng.uniform(0.6, 1.8)
    inside = (
        bore / 2 * (1 + 0.2 * np.exp(-np.square((along - valve - 0.3) / 0.3))) - across + ragged
    )
    walls = _ramp(inside + rng.uniform(0.1, 0.25)) * _ramp(along + 0.05) * _ramp(end + 0.2 - along)
    frame = _blend(frame, tissue, walls * (1 - np.maximum(cavity, atrium)), rng)
    lumen = _ramp(inside) * _ramp(along + 0.5) * _ramp(end - along, 0.15) * (1 - atrium)
    frame = _blend(frame, blood, lumen, rng)
    cusps = lumen * np.exp(-np.square((along - valve + ragged) / rng.uniform(0.04, 0.1)))
    return _blend(frame, tissue, cusps * (rng.random() < 0.7), rng)


def _base(near: Array, far: Array, cavity: Array) -> _Base:
    width = float(np.hypot(*(near - far)))
    down = (near + far) / 2 - np.argwhere(cavity > 0.5).mean(0)[::-1]
    down /= np.hypot(*down) + 1e-6
    out = down[::-1] * (1, -1) * np.sign(near[0] - far[0])
    offsets = (identity_map(*cavity.shape) - near.astype(np.float32)) / np.float32(width)
    along = (cv2.transform(offsets, each[None]) for each in (out, down))
    return _Base(near, width * out, width * down, *along)


def _moved(frame: Array, places: Array) -> Array:
    return cv2.remap(frame, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _ramp(values: Array, width: float = 0.06) -> Array:
    """A soft step from 0 to 1 where `values` pass zero."""
    return np.clip(0.5 + values / (2 * width), 0, 1)


def _blend(frame: Array, paint: Array, mask: Array, rng: np.random.Generator) -> Array:
    return (frame + rng.uniform(0.7, 1) * mask * (paint - frame)).astype(np.float32)


def _grain(frame: Array, rng: np.random.Generator) -> Array:
    cells = (len(frame) // 3, len(frame) // 7)
    return 1 + rng.uniform(0.08, 0.2) * smooth_noise(frame.shape, cells, rng)
