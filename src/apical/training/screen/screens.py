"""Examples for the fan's network: whole screens, with real tissue spread into made-up fans."""

import cv2
import numpy as np
from numpy.random import Generator

from apical.cine.screen.inputs import FAN_SIDE, fan_input, summary
from apical.core.arrays import Array
from apical.training.screen import drawing
from apical.training.screen.drawing import log_uniform, paint
from apical.training.screen.tissue import Tissue

_SIDE = 2 * FAN_SIDE
_SHAPE = (_SIDE, _SIDE)
_LAYOUTS = ((1, 1),) * 15 + ((1, 2), (1, 2), (2, 1), (2, 2), (0, 0))
"""The rows and columns of pictures on a screen."""


def fan_example(tissue: Tissue, lines: list[Array], rng: Generator) -> tuple[Array, Array, Array]:
    """An input; where its fans and their middles are; and where that counts, which is all over."""
    filmed = rng.random() < 0.2
    count = int(rng.choice([4, 6, 10] if filmed else [1, 2, 2, 3, 4, 4, 6]))
    background = rng.choice([0, 0, 0, 0, 4, 20, 80]) * rng.random()
    frames = np.full((count, *_SHAPE), background, np.uint8)
    labels = np.zeros((*_SHAPE, 2), np.uint8)
    rows, cols = _LAYOUTS[rng.integers(len(_LAYOUTS))]
    bare = rng.random() < 0.15
    margins = rng.uniform(0, (0.2, 0.25, 0.25, 0.25)) * (rng.random(4) < (0.1 if bare else 0.85))
    margins /= max(rows, cols, 1)
    top, left, bottom, right = _SIDE * (margins * (1, 1, -1, -1) + (0, 0, 1, 1))
    if not bare:
        _panels(frames, rng)
    shape_seed, gap = rng.integers(2**32), int(rng.choice([0, 0, 3, 12]))
    for row, col in np.ndindex(rows, cols):
        down, across = np.linspace(top, bottom, rows + 1), np.linspace(left, right, cols + 1)
        pane = np.s_[int(down[row]) : int(down[row + 1]), int(across[col]) : int(across[col + 1])]
        height, width = np.subtract(labels[pane].shape[:2], (gap * (rows > 1), gap * (cols > 1)))
        shape_seed = shape_seed if rng.random() < 0.8 else rng.integers(2**32)
        frozen = rng.random() < (0.3 if rows * cols > 1 else 0.03)
        beams = _echoes(tissue, count, rng, frozen=frozen)
        beams = np.maximum(beams, int(background) * (rng.random() < 0.7))
        shown = frames[:, *pane][:, :height, :width]
        _fan(shown, labels[pane], beams, np.random.default_rng(shape_seed))
    if rng.random() < 0.03:
        # A picture that was cut down to a circle round the heart.
        centre, radius = rng.uniform(0.4, 0.6, 2) * _SIDE, rng.uniform(0.35, 0.55) * _SIDE
        kept: Array = cv2.circle(
            np.zeros(_SHAPE, np.uint8), centre.astype(int).tolist(), int(radius), 255, -1
        )
        frames, labels = frames & kept, labels & kept[..., None]
    if not bare:
        _furniture(frames, lines, rng)
    if filmed:
        moves = drawing.shakes(count, _SHAPE, rng.uniform(0.3, 15), rng)
        frames = drawing.moved(frames, moves, cv2.BORDER_CONSTANT)
        labels = np.mean([cv2.warpAffine(labels, each, _SHAPE) for each in moves], 0, np.float32)
        frames = drawing.graded(frames, rng.uniform(0.6, 1), 1, rng.uniform(0, 40))
    if rng.random() < (0.7 if filmed else 0.2):
        frames = drawing.graded(frames, 1, 1, rng.uniform(0, 6))
        frames = drawing.noisy(frames, log_uniform(rng, 0.5, 6), rng)
    if rng.random() < 0.12:
        # A fade, or a camera that keeps changing its exposure.
        shares = rng.random(count) * rng.choice([0.1, 0.7]) * (rng.random(count) < 0.6)
        paint(frames, np.full(_SHAPE, 255, np.uint8), float(rng.choice([0, 128, 255])), shares)
    if rng.random() < 0.25:
        frames = drawing.compressed(frames, int(rng.integers(50, 95)))
    small = [cv2.resize(each, (FAN_SIDE,) * 2, interpolation=cv2.INTER_AREA) for each in frames]
    cells = cv2.resize(labels, (FAN_SIDE // 2,) * 2, interpolation=cv2.INTER_AREA)
    turns = rng.choice([0] * 7 + [2, 2, 2, 1, 3])
    image, cells = (np.rot90(each, turns) for each in (fan_input(summary(small)), cells))
    return image, cells.transpose(2, 0, 1) / np.float32(255), np.ones((1, *cells.shape[:2]), bool)


def _fan(frames: Array, labels: Array, beams: Array, rng: Generator) -> None:
    """Spread beams into a fan that fills the frames, and draw its labels."""
    rows, cols = frames.shape[1:]
    kind = rng.choice(["sector"] * 13 + ["curved"] * 3 + ["zoomed"] * 3 + ["linear"])
    half = np.radians(rng.uniform(18, 48) if rng.random() < 0.4 else rng.uniform(35, 46))
    above = float(rng.choice([0, 0.02, 0.1])) * rng.random()
    if kind in ("curved", "zoomed"):
        above = rng.uniform(0.05, 0.5)
    elif kind == "linear":
        above, half = 30.0, np.float64(0.02)
    radius = rows * (1 + above) * (rng.uniform(1, 1.4) if kind == "zoomed" else 1)
    # The fan's corners may lie beyond the picture.
    width = cols / 2 * rng.choice([1, rng.uniform(0.8, 1.1), rng.uniform(1, 1.9)])
    squash = radius * np.sin(half) / width
    squash = squash if kind == "linear" else np.clip(squash, 0.4, 2.2)
    tilt = rng.normal(0, 0.12) * (rng.random() < 0.15 and kind == "sector")
    down = np.arange(rows, dtype=np.float32) + np.float32(above * rows + 0.5)
    across = (np.arange(cols, dtype=np.float32) - (cols - 1) / 2) * np.float32(squash)
    across, down = np.meshgrid(across, down)
    away = cv2.magnitude(across, down)
    sweep = (np.arctan2(across, down) - np.float32(tilt)) / np.float32(half)
    start = np.float32(above * rows / np.cos(half) * (kind == "curved" or rng.random() < 0.3))
    start = np.float32(above * rows) if kind == "linear" else start
    depth = (away - start) / np.float32(radius - start)
    inside = (np.abs(sweep) < 1) & (depth < 1)

    places = (sweep + 1) * np.float32(beams.shape[2] / 2 - 0.5), depth * (beams.shape[1] - 1)
    lit = (inside & (depth >= 0)).view(np.uint8)
    for frame, each in zip(frames, beams, strict=True):
        spread = cv2.remap(each, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        np.copyto(frame, spread, where=lit.view(bool))
    labels[:rows, :cols, 0] = inside * np.uint8(255)
    middle = cv2.moments(inside.view(np.uint8))
    if middle["m00"]:
        centre = (middle["m10"] / middle["m00"], middle["m01"] / middle["m00"])
        halved = cv2.getRotationMatrix2D(centre, 0, 0.5)
        labels[:rows, :cols, 1] = cv2.warpAffine(inside * np.uint8(255), halved, (cols, rows))
    if kind != "linear" and rng.random() < 0.4:
        ink, angle = np.zeros((rows, cols), np.uint8), tilt + rng.choice([-1, 1]) * half
        tip = np.array([cols / 2 + np.sign(angle) * rng.uniform(0, 5), -above * rows])
        end = tip + radius * np.array([np.sin(angle) / squash, np.cos(angle)])
        drawing.ruler(ink, tip, end, rng.uniform(6, 16), rng, longest=1)
        paint(frames, ink, 255, rng.uniform(0.3, 1))


def _echoes(tissue: Tissue, count: int, rng: Generator, *, frozen: bool) -> Array:
    """(time, depth, angle): the tissue with another gain, fading at the sides or in the depths."""
    chosen = np.resize(rng.permutation(len(tissue.beams))[: 1 if frozen else None], count)
    beams = tissue.beams[chosen][:, :, :: rng.choice([-1, 1])]
    depth, sweep = np.linspace(0, 1, beams.shape[1])[:, None], np.linspace(-1, 1, beams.shape[2])
    gain = np.ones(beams.shape[1:], np.float32)
    if rng.random() < 0.3:
        gain *= 1 - rng.uniform(0.5, 1) * depth ** rng.uniform(1, 4)
    if rng.random() < 0.3:
        gain *= 1 - rng.uniform(0.5, 1) * (np.abs(sweep - rng.normal(0, 0.2)) ** 2).clip(0, 1)
    if rng.random() < 0.15:
        gain *= 1 - np.exp(-(((sweep - rng.uniform(-1, 1)) / rng.uniform(0.1, 0.4)) ** 4))
    if rng.random() < 0.05:
        gain *= 1 - np.exp(-(((depth - rng.uniform(0.3, 0.8)) / rng.uniform(0.04, 0.12)) ** 4))
    beams = (beams * gain).astype(np.uint8)
    if not frozen and rng.random() < 0.15:
        beams = drawing.noisy(beams, log_uniform(rng, 2, 50), rng)
    black = rng.choice([0, 0, 0, -30, 25]) * rng.random()
    return drawing.graded(beams, log_uniform(rng, 0.6, 1.6), log_uniform(rng, 0.6, 1.4), black)


def _panels(frames: Array, rng: Generator) -> None:
    """Draw banners and side panels, over which the picture is then laid."""
    for _ in range(rng.integers(4)):
        edge = np.rot90(frames, rng.choice([0, 0, 1, 2, 2, 3]), (1, 2))
        start, stop = (0, _SIDE) if rng.random() < 0.7 else np.sort(rng.integers(_SIDE, size=2))
        edge[:, : rng.integers(4, 26), start:stop] = log_uniform(rng, 10, 220)


def _furniture(frames: Array, lines: list[Array], rng: Generator) -> None:
    """Draw text, grey bars, thumbnails, rulers and traces, mostly round the edges."""
    ink = np.zeros(_SHAPE, np.uint8)
    for _ in range(rng.integers(1, 10)):
        row, col = _SIDE * (rng.beta(0.35, 0.35, 2) - (0.03, 0.08))
        at = int(len(lines) * rng.uniform(0, 0.9 if rng.random() < 0.1 else 0.5))
        for line in lines[at : at + rng.choice([1, 1, 3, 8])]:
            small: Array = cv2.resize(line, None, None, 0.4, 0.55, cv2.INTER_AREA)
            part = ink[max(0, int(row)) :, max(0, int(col)) :][: len(small), : small.shape[1]]
            part |= small[: len(part), : part.shape[1]]
            row += 1.5 * len(small)
    paint(frames, ink, rng.uniform(120, 255))
    for _ in range(rng.integers(4)):
        row, col = (0.9 * _SIDE * rng.beta(0.25, 0.25, 2)).astype(int)
        kind = rng.integers(3)
        part = frames[:, row:, col:][:, : rng.integers(30, 120), : rng.integers(3, 12)]
        if kind == 0:
            part[:] = np.linspace(255, 0, part.shape[1])[:, None]
        elif kind == 1:
            frames[:, row:, col:][:, : rng.integers(4, 14), : rng.integers(5, 50)] = rng.integers(
                256
            )
        else:
            part, step = frames[:, row:, col:], rng.integers(5, 10)
            small = frames[0, ::step, ::step][: part.shape[1], : part.shape[2]].copy()
            part[:, : len(small), : small.shape[1]] = small
    for _ in range(rng.integers(3)):
        # An ECG is drawn as the clip goes on.
        when = rng.random(len(frames)) < rng.choice([0.6, 1])
        paint(frames, drawing.mark(_SHAPE, rng), rng.uniform(100, 255), when * rng.uniform(0.3, 1))
