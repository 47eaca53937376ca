"""Motion for clips synthesised from a lone ED and ES pair."""

import cv2
import numpy as np

from apical.core.arrays import Array

_GRID = 48
_ITERATIONS = 24


def register_labels(source: Array, target: Array) -> Array:
    """A smooth field u such that `source` at x + u(x) looks like `target` at x.

    Thirion's demons on blurred soft labels. The field is (row, column, xy), on a coarse grid, in
    shares of the image's width and height.
    """
    grid = identity_map(_GRID, _GRID)
    field = np.zeros_like(grid)
    for blur in (2.5, 1.2):
        moving, fixed = (
            cv2.GaussianBlur(
                cv2.resize(labels, (_GRID, _GRID), interpolation=cv2.INTER_AREA) / np.float32(255),
                (0, 0),
                blur,
            )
            for labels in (source, target)
        )
        gradient = np.stack(np.gradient(fixed, axis=(1, 0)), axis=2)
        strength = np.square(gradient).sum((2, 3))
        for _ in range(_ITERATIONS // 2):
            gap = fixed - warp(moving, grid + field)
            force = np.einsum("rcdk,rck->rcd", gradient, gap)
            field += force / (strength + np.square(gap).sum(2) + 1e-4)[..., None]
            field = cv2.GaussianBlur(field, (0, 0), 1.3)
    return np.asarray(field / _GRID)


def draw_phases(count: int, rng: np.random.Generator) -> Array:
    """How far each frame is from the pair's first frame (0) towards its second (1).

    Direction, starting phase, speed and so the number of beats all vary, and some clips hardly
    move or do not move at all. Otherwise a model learns to expect a normal contraction.
    """
    kind = rng.random()
    if count <= 2 and kind < 0.75:
        return rng.permutation(2)[:count].astype(float)
    # A real cine has 8 to 60 frames a beat.
    step = rng.uniform(0.03, 0.55) if count <= 2 else 1 / np.exp(rng.uniform(np.log(8), np.log(60)))
    turns = rng.random() + np.arange(count) * step
    reach = rng.choice([0.0, rng.uniform(0.1, 0.6), 1.0], p=[0.08, 0.12, 0.8])
    phases = reach * np.clip(0.5 - 0.6 * np.cos(2 * np.pi * turns), 0, 1)
    return np.asarray(1 - phases if rng.random() < 0.5 else phases)


def identity_map(rows: int, cols: int) -> Array:
    """Each pixel's own (x, y)."""
    return np.stack(np.meshgrid(np.arange(cols), np.arange(rows)), axis=-1).astype(np.float32)


def warp(image: Array, coordinates: Array) -> Array:
    """An image sampled at (x, y) coordinates, black beyond its edges."""
    return cv2.remap(image, coordinates, None, cv2.INTER_LINEAR)
