"""Simulate what hides a wall in a real examination: a rib's shadow, still clutter, and haze.

Training uses these to teach the network to guess a hidden wall and to say that it guessed.
Scoring uses them to check the EF interval. Sizes are shares of the ventricle's length, so they
apply to a picture of any resolution.
"""

from functools import cache

import cv2
import numpy as np

from apical.core.arrays import Array

WALL_DEGRADATIONS = ("clutter", "shadow", "haze")


def degrade(
    images: Array, cavity: Array, kind: str, rng: np.random.Generator, extent: float = 1.0
) -> Array:
    """Degrade upright float frames in place; return how far each pixel is hidden, from 0 to 1.

    `cavity` is a (row, column) mask of the ventricle, which places the degradation on its wall.
    Clutter and shadows are up to `extent` times their usual size.
    """
    rows, cols = np.nonzero(cavity)
    shape = images.shape[1:]
    if len(rows) < 20:
        return np.zeros(shape, np.float32)
    length = float(np.ptp(rows) + 1)
    tissue = float(np.percentile(images[0, ::3, ::3], 92)) + 10
    if kind == "haze":
        return _haze(images, length, tissue, rng)
    y, x = np.indices(shape, np.float32)
    row = rows[int(rng.uniform(0.03, 0.97) * len(rows))]
    # The lateral wall, on the right, lies beside the lung and is lost most often.
    col = cols[rows == row].max() if rng.random() < 0.65 else cols[rows == row].min()
    col += rng.normal(0, 0.04) * length
    if kind == "shadow" and rng.random() < 0.5:
        top, middle = rows[0] - 0.2 * length, cols.mean()
        off = np.arctan2(x - middle, np.abs(y - top) + 1) - np.arctan2(col - middle, row - top)
        away = np.abs(off) / rng.uniform(0.08, 0.25)
        away += np.maximum(row - rng.uniform(0.2, 1.2) * length - y, 0) / (0.15 * length)
    else:
        along, across = rng.uniform(0.2, 0.65) * length, rng.uniform(0.12, 0.3) * length
        slant = rng.normal(0, 0.2)
        away = np.hypot((y - row) / along, (x - col - slant * (y - row)) / across)
    if extent > 1:
        away /= rng.uniform(1, extent)
    reach = np.exp(-(np.minimum(away, 4) ** rng.uniform(2, 6))).astype(np.float32)
    strength = min(1.0, rng.uniform(0.55, 1.15))
    if kind == "shadow":
        floor = rng.uniform(0, 0.12) * tissue * (1 + 0.3 * speckle(shape, rng))
        images += strength * reach * (floor - images)
    else:
        clutter = tissue * rng.uniform(0.35, 1.0) * _texture(shape, length, rng)
        # Clutter may cover the echo beneath it, or add to it.
        images += strength * reach * (clutter - rng.uniform(0.4, 1.0) * images)
    np.clip(images, 0, 255, out=images)
    return np.clip((strength * reach - 0.4) / 0.35, 0, 1).astype(np.float32)


def fade(image: Array, rng: np.random.Generator) -> None:
    """Lose most of one float frame in place, as when the probe lifts."""
    loss = np.clip(rng.uniform(0.6, 1.2) + 0.4 * smooth_noise(image.shape, (4, 3), rng), 0, 0.98)
    clutter = image.mean() * rng.uniform(0.2, 1.0) * (1 + 0.25 * speckle(image.shape, rng))
    image += loss * (clutter - image)


def smooth_noise(shape: tuple[int, ...], cells: tuple[int, int], rng: np.random.Generator) -> Array:
    """A random field of about unit variance, which changes over `cells` rows and columns."""
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def speckle(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Fresh grain of unit variance, cut from a large sheet."""
    sheet = _speckle_sheet(max(1024, 2 * max(shape)))
    row, col = rng.integers(len(sheet) - max(shape), size=2)
    return sheet[row : row + shape[0], col : col + shape[1]]


def _haze(images: Array, length: float, tissue: float, rng: np.random.Generator) -> Array:
    shape = images.shape[1:]
    share = np.clip(rng.uniform(0.3, 0.7) + 0.12 * smooth_noise(shape, (4, 3), rng), 0, 0.9)
    level, still = tissue * rng.uniform(0.4, 0.9), _texture(shape, length, rng)
    flicker = rng.uniform(0, 0.2)
    for image in images:
        image += share * (level * (still + flicker * speckle(shape, rng)) - image)
    np.clip(images, 0, 255, out=images)
    return np.clip((share - 0.6) / 0.3, 0, 1).astype(np.float32)


def _texture(shape: tuple[int, ...], length: float, rng: np.random.Generator) -> Array:
    """Reverberation with a mean of one: grain, and streaks that lie across the beam."""
    texture = np.ones(shape, np.float32)
    for size, most in ((rng.uniform(0.008, 0.025), 0.4), (rng.uniform(0.03, 0.1), 0.25)):
        cell = max(1.0, size * length)
        cells = (int(shape[0] / cell) + 2, int(shape[1] / cell / rng.uniform(1, 3.5)) + 2)
        texture += rng.uniform(0.05, most) * smooth_noise(shape, cells, rng)
    return np.maximum(texture, 0)


@cache
def _speckle_sheet(side: int) -> Array:
    white = np.random.default_rng(0).standard_normal((side, side), np.float32)
    sheet = cv2.GaussianBlur(white, (0, 0), sigmaX=1.2, sigmaY=0.5)
    return np.asarray(sheet / sheet.std())
