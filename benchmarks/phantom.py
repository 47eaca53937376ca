"""A simulated, beating four-chamber view whose mitral leaflets are known exactly."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.core.arrays import Array, Box, bounding_box
from apical.core.clip import Clip
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM

NOISE_LEVELS = {"low": 0.04, "middle": 0.09, "high": 0.2}
"""The amplitude of clutter, where the walls' is about 0.45."""
SPACING_MM = 0.5
_SHAPE = (320, 384)
_FPS = 30


@dataclass(frozen=True, eq=False)
class Phantom:
    """A clip and its truth."""

    clip: Clip
    labels: Array
    leaflets: Array
    heart_rate_bpm: float
    opening: Array
    """In each frame, from 0 for a shut valve to 1 for a wide open one."""

    @property
    def valve_box(self) -> Box:
        """The box in which the leaflets move."""
        return bounding_box(self.leaflets.max(0)) or (0, 0, 1, 1)


@dataclass(frozen=True)
class _Heart:
    """Sizes in mm, in a frame with the ventricle's apex at the origin and its axis downwards."""

    length: float
    radius: float
    annulus: float
    wall: float
    shortening: float
    leaflet_mm: float
    leaflet_echo: float
    opening: float
    tilt: float
    apex: tuple[float, float]

    def pixels(self, points: Array, drift: float) -> Array:
        """(x, y) in mm to OpenCV's fixed-point pixels."""
        turn = np.array(
            [[np.cos(self.tilt), np.sin(self.tilt)], [-np.sin(self.tilt), np.cos(self.tilt)]]
        )
        placed = (points @ turn + self.apex + (drift, 0)) / SPACING_MM + (_SHAPE[1] / 2, 0)
        return np.asarray(np.rint(placed * 16), np.int32)


def make_phantom(
    seed: int,
    noise: str = "middle",
    *,
    frames: int = 48,
    squeeze: float = 1.0,
    drift_mm: float = 0.0,
) -> Phantom:
    """One heart for each seed. `squeeze` scales its contraction; the probe slides by `drift_mm`."""
    rng = np.random.default_rng(seed)
    lows = (76, 21, 14, 8, 0.11, 2.6, 0.35, 1.1, -0.12)
    highs = (92, 26, 17.5, 11, 0.17, 3.8, 0.75, 1.45, 0.12)
    length, radius, annulus, wall, shortening, *valve, tilt = rng.uniform(lows, highs)
    apex = (rng.uniform(-2, 6), rng.uniform(19, 25))
    heart = _Heart(
        length, radius, annulus, wall, shortening, valve[0], valve[1], valve[2], tilt, apex
    )
    rate, start = rng.uniform(60, 95), rng.random()
    rows, cols = np.indices(_SHAPE)
    across = cols - _SHAPE[1] / 2
    fan = (np.abs(np.arctan2(across, rows + 1)) < 0.68) & (np.hypot(across, rows) < _SHAPE[0] - 2)
    tissue_speckle, still_clutter = _speckle(rng), _speckle(rng)
    images, labels, leaflets, openings = [], [], [], []
    for frame in range(frames):
        phase = (start + frame / _FPS * rate / 60) % 1
        contraction = squeeze * np.interp(
            phase, (0, 0.1, 0.3, 0.38, 0.46, 0.62, 0.8, 1), (0, 0.2, 0.9, 1, 0.9, 0.3, 0.22, 0)
        )
        opening = np.interp(phase, (0.42, 0.52, 0.62, 0.74, 0.87, 0.98), (0, 1, 0.8, 0.45, 0.8, 0))
        drift = drift_mm * (frame / frames - 0.5)
        echo, label, leaflet = _draw(heart, float(contraction), float(opening), drift)
        carried = np.array([[1, 0, drift / SPACING_MM], [0, 1 - shortening * contraction, 0]])
        moved = cv2.warpAffine(tissue_speckle, carried, _SHAPE[::-1], borderMode=cv2.BORDER_REFLECT)
        signal: Array = cv2.GaussianBlur(echo, (0, 0), 1.4, sigmaY=0.8)[..., None] * (
            0.8 * moved + 0.6 * _speckle(rng)
        )
        signal += NOISE_LEVELS[noise] * (0.6 * still_clutter + 0.8 * _speckle(rng))
        envelope = cv2.GaussianBlur(np.hypot(signal[..., 0], signal[..., 1]), (0, 0), 0.8)
        images.append(np.clip(105 * np.log1p(envelope / 0.12) - 20, 1, 255).astype(np.uint8) * fan)
        labels.append(label)
        leaflets.append(leaflet)
        openings.append(opening)
    clip = Clip(np.stack(images), np.arange(frames) / _FPS, (SPACING_MM, SPACING_MM))
    return Phantom(clip, np.stack(labels), np.stack(leaflets), rate, np.array(openings))


def _draw(
    heart: _Heart, contraction: float, opening: float, drift: float
) -> tuple[Array, Array, Array]:
    """One frame's echo strength, labels and mitral leaflets."""
    length = heart.length * (1 - heart.shortening * contraction)
    radius, half = heart.radius * (1 - 0.27 * contraction), heart.annulus * (1 - 0.08 * contraction)
    wall, roof = heart.wall * (1 + 0.3 * contraction), heart.length + 40
    depth = np.linspace(0, 1, 30) ** 2
    profile = np.sqrt(1 - np.minimum(1 - depth / 0.55, 1).clip(0) ** 2)
    width = profile * (radius + (half - radius) * (depth - 0.55).clip(0) ** 2 / 0.45**2)

    def ventricle(grow: float, shift: float = 0, top: float = 0, scale: float = 1) -> Array:
        x = scale * width + grow * np.sqrt(profile)
        y = top - grow + depth * (length - top + grow)
        return np.r_[np.c_[shift - x, y][::-1], np.c_[shift + x, y]]

    def atrium(grow: float, shift: float = 0) -> Array:
        turn = np.linspace(-0.5, np.pi + 0.5, 30)
        y = length + (roof + grow - length) * (np.sin(turn) + np.sin(0.5)) / (1 + np.sin(0.5))
        return np.c_[shift + (half + grow) * np.cos(turn) / np.cos(0.5), y]

    echo, label = np.full(_SHAPE, 0.22, np.float32), np.zeros(_SHAPE, np.uint8)
    right = -2 * half - 0.9 * wall
    for points, strength, structure in (
        (ventricle(wall + 3), 0.8, 0),
        (ventricle(5, right, 24, 0.8), 0.5, 0),
        (atrium(5, right), 0.55, 0),
        (atrium(5), 0.6, 0),
        (ventricle(0, right, 24, 0.8), 0.01, 0),
        (atrium(-2, right), 0.01, 0),
        (ventricle(wall), 0.42, MYOCARDIUM),
        (atrium(0), 0.01, ATRIUM),
        (ventricle(0), 0.01, CAVITY),
    ):
        cv2.fillPoly(echo, [heart.pixels(points, drift)], strength, shift=4)
        cv2.fillPoly(label, [heart.pixels(points, drift)], structure, shift=4)

    def valve(centre: float, reach: float, thickness_mm: float, swing: float) -> Array:
        mask = np.zeros(_SHAPE, np.uint8)
        for side, share in ((-1, 1.22), (1, 0.85)):
            angles = (
                swing * heart.opening
                + (1 - swing) * np.linspace(-0.1, 0.45, 8)
                + swing * np.linspace(-0.25, 0.1, 8)
            )
            steps = np.c_[-side * np.cos(angles), -np.sin(angles)] * share * reach / 8
            points = np.r_[[(0, 0)], steps].cumsum(0) + np.array([centre + side * reach, length])
            thickness = round(thickness_mm / SPACING_MM) - 1
            cv2.polylines(mask, [heart.pixels(points, drift)], False, 1, thickness, shift=4)
        return mask > 0

    blood = echo < 0.02
    echo[valve(right, 0.85 * half, 0.8 * heart.leaflet_mm, min(1, 1.1 * opening))] = (
        0.8 * heart.leaflet_echo
    )
    mitral = valve(0, half, heart.leaflet_mm, opening) & blood
    echo[mitral] = heart.leaflet_echo
    return echo, label, mitral


def _speckle(rng: np.random.Generator) -> Array:
    """A complex Gaussian field, as two channels, with a beam wider than it is long."""
    field = cv2.GaussianBlur(rng.standard_normal((*_SHAPE, 2), np.float32), (0, 0), 1.6, sigmaY=0.7)
    return np.asarray(field / field.std())
