"""What scanners and people draw on a screen, and what recording does to it.

Ink is a uint8 image of how opaque it is. Frames are uint8 (time, row, column).
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from apical.core.arrays import Array


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number between the two, as likely to be in any doubling as in another."""
    return float(low * (high / low) ** rng.random())


def placed(
    line: Array, shape: tuple[int, ...], centre: Array, degrees: float, stretch: tuple[float, float]
) -> tuple[Array, Array]:
    """A line of text with its middle at (x, y): its ink, and the box that it fills."""
    rows, cols = line.shape
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * stretch
    shift = np.rint(centre - turn @ (cols / 2, rows / 2))
    ink = cv2.warpAffine(line, np.c_[turn, shift], shape[::-1])
    corners = np.array([(-1, -1), (cols, -1), (cols, rows), (-1, rows)]) @ turn.T + shift
    box = cv2.fillConvexPoly(np.zeros(shape, np.uint8), np.rint(corners).astype(np.int32), 255)
    return ink, box


def mark(shape: tuple[int, ...], rng: Generator) -> Array:
    """The ink of a ruler, an ECG trace, a caliper, a traced outline, a box or a probe's marker."""
    ink = np.zeros(shape, np.uint8)
    start, end = rng.uniform(-0.2, 1.2, (2, 2)) * shape[::-1]
    style = (int(rng.choice([1, 1, 1, 2])), int(rng.choice([cv2.LINE_8, cv2.LINE_AA])))
    kind = rng.integers(6)
    if kind == 0:
        ruler(ink, start, end, rng.uniform(7, 40), rng)
    elif kind == 1:
        cols = np.arange(0, shape[1], 2)
        phase = (cols + rng.uniform(0, 200)) % rng.uniform(40, 200)
        waves = np.exp(-(((phase - 8) / 2) ** 2)) + 0.25 * np.exp(-(((phase - 30) / 7) ** 2))
        rows = start[1] - rng.uniform(-25, 45) * waves + rng.normal(0, rng.random(), len(cols))
        cv2.polylines(ink, [np.c_[cols, rows].astype(np.int32)], False, 255, *style)
    elif kind == 2:
        ruler(ink, start, end, rng.uniform(3, 8), rng, longest=1)
        for point in np.rint([start, end]).astype(int).tolist():
            cv2.drawMarker(ink, point, 255, int(rng.integers(2)), int(rng.integers(6, 14)), *style)
    elif kind == 3:
        axes = rng.uniform(20, 120, 2).astype(int).tolist()
        curve = cv2.ellipse2Poly(
            start.astype(int).tolist(), axes, int(rng.integers(180)), 0, 360, 5
        )
        dashes = np.asarray(curve)[:72].reshape(-1, 1, 2) if rng.random() < 0.5 else None
        shapes = [np.asarray(curve)] if dashes is None else [each[[0, 0]] for each in dashes]
        cv2.polylines(ink, shapes, False, 255, style[0] + (dashes is not None), style[1])
    elif kind == 4:
        cv2.rectangle(ink, start.astype(int).tolist(), end.astype(int).tolist(), 255, *style)
    else:
        cv2.circle(ink, start.astype(int).tolist(), int(rng.integers(2, 6)), 255, -1, style[1])
    return ink


def ruler(
    ink: Array, start: Array, end: Array, spacing: float, rng: Generator, longest: int = 7
) -> None:
    """Draw evenly spaced dots or dashes from one (x, y) to another."""
    points = np.linspace(start, end, 2 + int(np.hypot(*(end - start)) / spacing))
    width, height = int(rng.integers(longest + 1)) // int(rng.integers(1, 3)), int(rng.integers(3))
    for col, row in np.rint(points).astype(int).tolist():
        cv2.rectangle(ink, (col, row), (col + width, row + min(height, longest)), 255, -1)


def paint(frames: Array, ink: Array, grey: float, opacity: float | Array = 1.0) -> None:
    """Lay ink over frames, in place. `opacity` may be one for each frame."""
    col, row, width, height = cv2.boundingRect(ink)
    part = np.s_[..., row : row + height, col : col + width]
    share = ink[part] * np.reshape(np.divide(opacity, 255), (-1, 1, 1)).astype(np.float32)
    frames[part] = frames[part] * (1 - share) + (np.float32(grey) * share + np.float32(0.5))


def shakes(count: int, shape: tuple[int, ...], reach: float, rng: Generator) -> list[Array]:
    """For each frame, the affine map by which a hand that films the screen moves it."""
    times = np.linspace(-0.5, 0.5, count)[:, None]
    sway = np.sin(rng.uniform(0, 10, 3) * times + rng.uniform(0, 7, 3))
    sway += rng.normal(0, 0.3 * rng.random(), sway.shape)
    sway -= sway[count // 2]
    tilt, moves = rng.normal(0, 3), []
    for across, down, roll in sway.tolist():
        move = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), tilt + 0.5 * roll, 1)
        move[:, 2] += reach * across, reach * down
        moves.append(move)
    return moves


def moved(frames: Sequence[Array] | Array, moves: list[Array], border: int) -> Array:
    """Each frame under its own affine map."""
    return np.stack(
        [
            cv2.warpAffine(frame, move, frame.shape[::-1], borderMode=border)
            for frame, move in zip(frames, moves, strict=True)
        ]
    )


def graded(frames: Array, gain: float, gamma: float = 1.0, black: float = 0.0) -> Array:
    """Frames on another grey scale. A negative `black` cuts the faintest echoes off."""
    table = (255 * gain * (np.arange(256) / 255) ** gamma + black).clip(0, 255).astype(np.uint8)
    return cv2.LUT(_strip(frames), table).reshape(frames.shape)


def noisy(frames: Array, greys: float, rng: Generator) -> Array:
    """Frames with white noise whose standard deviation is `greys`."""
    start = rng.integers(len(_noise()) - frames.size)
    noise = _noise()[start : start + frames.size].reshape(-1, frames.shape[2])
    weight = greys / 32
    return cv2.addWeighted(_strip(frames), 1, noise, weight, -128 * weight).reshape(frames.shape)


def blurred(frames: Array, sigma: float) -> Array:
    """Frames out of focus."""
    return np.stack([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in frames])


def compressed(frames: Array, quality: int) -> Array:
    """Frames after JPEG. Their sides must be multiples of eight."""
    _, stored = cv2.imencode(".jpg", _strip(frames), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE)).reshape(frames.shape)


def _strip(frames: Array) -> Array:
    return frames.reshape(-1, frames.shape[2])


@cache
def _noise() -> Array:
    return np.random.default_rng(0).normal(128.5, 32, 2**21).clip(0, 255).astype(np.uint8)
