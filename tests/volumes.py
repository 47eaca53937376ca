"""Slices through a simulated 3-D scan, and cines that could be mistaken for them."""

import cv2
import numpy as np


def pyramid_slices(rng, frame):
    """Parallel slices through a cone or a pyramid, textured by a frame, lying any way up."""
    rows, cols = frame.shape
    half_angle, count = np.radians(rng.uniform(28, 45)), rng.integers(16, 90)
    radius, reach = rows * rng.uniform(0.8, 0.95), rng.uniform(0.2, 1)
    depth, across = np.mgrid[:rows, :cols] - np.array([rows * 0.03, cols / 2])[:, None, None]
    tissue, round_ = (
        cv2.resize(frame[rows // 3 : -rows // 4, cols // 3 : -cols // 3], (cols, rows)),
        rng.random() < 0.5,
    )
    slices = []
    for aside in (
        np.linspace(-reach * rng.uniform(0.3, 1), reach, count) * radius * np.sin(half_angle)
    ):
        off_axis = np.hypot(across, aside) if round_ else np.maximum(abs(across), abs(aside))
        inside = (off_axis < depth * np.tan(half_angle)) & (
            depth**2 + across**2 + aside**2 < radius**2
        )
        slices.append(inside * np.roll(tissue, round(aside / 4), 1).clip(8))
    return np.ascontiguousarray(np.rot90(np.array(slices, np.uint8), rng.integers(4), (1, 2)))


def disturbed(rng, frames):
    """A cine that is darkened, faded, shaken, zoomed or cut to another size, lying any way up."""
    count, rows, cols = frames.shape
    wave = np.sin(np.linspace(0, rng.uniform(2, 12), count))
    dark, fade, shake, zoom, cut = rng.random(5) < (0.6, 0.25, 0.25, 0.25, 0.2)
    floor, shift = dark * rng.uniform(0, 70), shake * rng.uniform(-0.06, 0.06, 2) * rows
    centre, swing = (cols / 2, rng.uniform(0, rows)), zoom * rng.uniform(0, 0.15)
    changed = []
    for at, frame in enumerate(frames):
        move = cv2.getRotationMatrix2D(
            centre, 0, 1 + swing * wave[at] - 0.2 * cut * (2 * at > count)
        )
        move[:, 2] += shift * wave[at]
        gain = min(1, 2 * (at + 1) / count) if fade else 1
        changed.append(
            cv2.warpAffine(cv2.addWeighted(frame, gain, frame, 0, -floor), move, (cols, rows))
        )
    return np.ascontiguousarray(np.rot90(np.array(changed), rng.integers(4), (1, 2)))
