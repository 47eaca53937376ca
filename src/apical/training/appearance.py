"""Make one scanner's images look like those of others."""

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.training.datasets.degrade import smooth_noise, speckle


def restyle(images: Array, angles: Array, rng: np.random.Generator) -> Array:
    """A clip under another gain, grey map, focus and codec, with haze, shadows and overlays.

    `images` is float32 in 0-255 and `angles` is each pixel's angle from the probe's axis.
    """
    shape = images.shape[1:]
    if rng.random() < 0.6:
        images *= np.exp(smooth_noise(shape, (5, 3), rng) * np.float32(rng.uniform(0.05, 0.3)))
    if rng.random() < 0.2:
        haze = np.maximum(smooth_noise(shape, (6, 4), rng), 0) * np.float32(rng.uniform(10, 40))
        images += haze * (1 + 0.3 * speckle(shape, rng))
    if rng.random() < 0.2:
        beam = ((angles - rng.uniform(-0.5, 0.5)) / rng.uniform(0.03, 0.14)) ** 2
        images *= (1 - rng.uniform(0.3, 0.85) * np.exp(-beam)).astype(np.float32)
    grain = np.float32(rng.uniform(0.03, 0.22) if rng.random() < 0.5 else 0)
    blur = rng.uniform(0.4, 1.5) if rng.random() < 0.4 else 0
    sharpen = blur and rng.random() < 0.3
    quality = int(rng.integers(15, 70)) if rng.random() < 0.15 else 0
    table = _grey_map(images[0], rng)
    styled = np.empty(images.shape, np.uint8)
    for index, image in enumerate(images):
        if grain:
            image = image * (1 + grain * speckle(shape, rng))
        if blur:
            soft = cv2.GaussianBlur(image, (5, 5), blur)
            image = 2 * image - soft if sharpen else soft
        styled[index] = cv2.LUT(cv2.convertScaleAbs(np.maximum(image, 0)), table)
        if quality:
            encoded = cv2.imencode(".jpg", styled[index], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            styled[index] = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    if rng.random() < 0.12:
        _draw_overlays(styled, rng)
    return styled


def hinges_of(labels: Array, scale: float) -> Array | None:
    """The left and the right hinge in soft labels, as (x, y) on an image `scale` times larger."""
    cavity, atrium = labels[..., CAVITY - 1] > 127, labels[..., ATRIUM - 1] > 127
    rows, cols = np.nonzero(cavity[:-2] & atrium[2:])
    if len(cols) < 6:
        return None
    return np.array([(cols[i], rows[i] + 1.5) for i in (cols.argmin(), cols.argmax())]) * scale


def open_valve(image: Array, labels: Array, rng: np.random.Generator) -> None:
    """Open the mitral valve, which ED and ES frames always show shut."""
    scale, cavity = len(image) / len(labels), labels[..., CAVITY - 1] > 127
    if (hinges := hinges_of(labels, scale)) is None:
        return
    span = hinges[1] - hinges[0]
    width = float(np.hypot(*span))
    gap: Array = np.zeros(image.shape, np.float32)
    centre = tuple(hinges[0] + span / 2)
    tilt = float(np.degrees(np.arctan2(span[1], span[0])))
    cv2.ellipse(gap, (centre, (0.8 * width, 0.75 * width), tilt), 1.0, -1)
    gap = cv2.GaussianBlur(gap, (9, 9), 2)
    blood = np.percentile(image[:: int(scale), :: int(scale)][cavity], 30)
    tissue = np.percentile(image[gap > 0.02], 95)
    image += gap * (blood * (1 + 0.15 * speckle(image.shape, rng)) - image)
    leaflets = np.zeros(image.shape, np.float32)
    for hinge, inward, length in zip(hinges, (1, -1), (0.7, 0.45), strict=True):
        turn = rng.uniform(0.5, 1.5) + np.array([0, rng.normal(0, 0.3)])
        steps = np.outer(np.cos(turn), inward * span) + np.outer(np.sin(turn), (span[1], -span[0]))
        points = hinge + np.cumsum([(0, 0), *steps], axis=0) * length * rng.uniform(0.35, 0.6)
        cv2.polylines(leaflets, [points.astype(np.int32)], False, 1.0, int(rng.integers(1, 5)))
    leaflets = cv2.GaussianBlur(leaflets, (5, 5), 1.1) * rng.uniform(0.5, 1.1)
    image += leaflets * (tissue * (1 + 0.2 * speckle(image.shape, rng)) - image)


def _grey_map(image: Array, rng: np.random.Generator) -> Array:
    """A random look-up table: gamma, and the clipped blacks and whites of a narrow range."""
    lit = np.sort(image[::6, ::6], axis=None)
    lit = lit[min(np.searchsorted(lit, 1), len(lit) - 1) :]
    black = lit[int(len(lit) * rng.uniform(0, 0.4))] if rng.random() < 0.45 else 0
    white = lit[int(len(lit) * rng.uniform(0.85, 0.999))] if rng.random() < 0.25 else 255
    grey = np.clip((np.arange(256) - black) / max(white - black, 30), 0, 1)
    return np.rint(255 * grey ** np.exp(rng.uniform(-0.4, 0.7))).astype(np.uint8)


def _draw_overlays(images: Array, rng: np.random.Generator) -> None:
    """Burned-in text and an ECG trace that cross the sector."""
    rows, cols = images.shape[1:]
    overlay = np.zeros((rows, cols), np.uint8)
    text = "".join(rng.choice(list("AHMTxz0123456789 ."), 7))
    place = (int(rng.integers(-20, cols)), int(rng.integers(rows)))
    cv2.putText(overlay, text, place, cv2.FONT_HERSHEY_PLAIN, rng.uniform(0.5, 0.8), 255)
    x = np.arange(0, cols, 2)
    y = rng.uniform(0.7, 1.0) * rows + rng.normal(0, 0.7, len(x)) - 14 * (rng.random(len(x)) < 0.04)
    cv2.polylines(overlay, [np.stack([x, y], axis=1).astype(np.int32)], False, 170)
    np.maximum(images, overlay, out=images)
